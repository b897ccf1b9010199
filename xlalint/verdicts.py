"""What one entry file's analysis concluded, and how the conclusions of several combine."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xlalint.findings import Finding, Label
from xlalint.fix.agreement import Users, with_agreed_fix


class Line(NamedTuple):
    """A statement, as far as one rule is concerned."""

    code: str
    path: Path
    row: int


class Charge(NamedTuple):
    finding: Finding
    line: Line
    outranks: tuple[str, ...] = ()


@dataclass
class Verdicts:
    """Its findings may lie in any file that the entry calls into."""

    charges: list[Charge] = field(default_factory=list)
    acquitted: set[Line] = field(default_factory=set)
    silences: list[Label] = field(default_factory=list)
    uses_xla: bool = False


def findings_in(path: Path, entries: Iterable[Verdicts], users: Users) -> list[Finding]:
    """One finding for each code and line. The first entry to make it gives its evidence."""
    entries = list(entries)
    standing: dict[tuple[str, int | None, int], list[Charge]] = {}
    for verdicts in entries:
        for charge in verdicts.charges:
            span = charge.finding.span
            if span.path == path and not any(charge.line in one.acquitted for one in entries):
                standing.setdefault((charge.finding.code, span.cell, span.start.row), []).append(
                    charge
                )
    outranked = {(code, *key[1:]) for key, same in standing.items() for code in same[0].outranks}
    return [
        with_agreed_fix([charge.finding for charge in same], users)
        for key, same in standing.items()
        if key not in outranked
    ]
