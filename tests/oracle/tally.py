"""Count the verdicts on many programs, and keep those on which xlalint is wrong."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tests.oracle.judging import Judged, has_one_path

_KINDS = ("true", "false", "due", "missed")


@dataclass
class Tally:
    programs: Counter[str] = field(default_factory=Counter)
    counts: dict[str, Counter[str]] = field(default_factory=lambda: {k: Counter() for k in _KINDS})
    disagreements: list[str] = field(default_factory=list)
    examples: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, source: str, judged: list[Judged] | None) -> None:
        if judged is None:
            self.programs["not judged, since torch_xla itself fails"] += 1
            return
        self.programs["with one path" if has_one_path(source) else "with branches"] += 1
        for kind, code, row in judged:
            self.counts[kind][code] += 1
            if kind in ("false", "missed"):
                self.disagreements.append(f"{name}:{row}: {kind} {code}")
                lines = [f"# {name}", *source.splitlines()]
                lines[row] += f"  # {kind} {code}"
                self.examples.setdefault(f"{kind} {code}", []).append("\n".join(lines) + "\n")

    def report(self, examples: int) -> str:
        kinds = sorted(self.examples)
        lines = [one for kind in kinds for one in sorted(self.examples[kind], key=len)[:examples]]
        lines += [f"{count} programs, {kind}" for kind, count in sorted(self.programs.items())]
        lines.append("code  " + "".join(f"{kind:>8}" for kind in _KINDS))
        for code in sorted({code for column in self.counts.values() for code in column}):
            lines.append(code + "".join(f"{column[code]:>8}" for column in self.counts.values()))
        lines.append("all   " + "".join(f"{one.total():>8}" for one in self.counts.values()))
        return "\n".join(lines)

    def write(self, file: Path) -> None:
        file.write_text(json.dumps(self.counts | {"disagreements": self.disagreements}))
