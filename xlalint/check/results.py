"""What one entry file's analysis concluded, and how the conclusions of several combine."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xlalint.coverage import Examined
from xlalint.findings import Finding, Label, Position, Span
from xlalint.fix.agreement import Users, with_agreed_fix
from xlalint.rule import tool_finding
from xlalint.source.model import Source, SourceError


class RuleLine(NamedTuple):
    """A statement, as far as one rule is concerned."""

    code: str
    path: Path
    row: int


class Candidate(NamedTuple):
    finding: Finding
    line: RuleLine
    outranks: tuple[str, ...] = ()
    runtime: int = 0  # its place in the list of runtimes


@dataclass
class EntryResult:
    """Its findings may lie in any file that the entry calls into."""

    candidates: list[Candidate] = field(default_factory=list)
    vetoed: set[RuleLine] = field(default_factory=set)
    notes: list[Label] = field(default_factory=list)
    examined: list[Examined] = field(default_factory=list)
    uses_device: bool = False

    def within(self, path: Path) -> EntryResult:
        """The part that lies in one file."""
        return self._by_file.get(path) or EntryResult(uses_device=self.uses_device)

    @functools.cached_property
    def _by_file(self) -> dict[Path, EntryResult]:
        parts = defaultdict[Path, EntryResult](lambda: EntryResult(uses_device=self.uses_device))
        for candidate in self.candidates:
            parts[candidate.finding.span.path].candidates.append(candidate)
        for line in self.vetoed:
            parts[line.path].vetoed.add(line)
        for note in self.notes:
            parts[note.span.path].notes.append(note)
        for one in self.examined:
            parts[one.span.path].examined.append(one)
        return dict(parts)


def findings_in(path: Path, entries: Iterable[EntryResult], users: Users) -> list[Finding]:
    """One finding for each code and line. The first entry to make it gives its evidence."""
    entries = list(entries)
    vetoed = {line for result in entries for line in result.vetoed}
    lines: dict[tuple[int | None, int], list[Candidate]] = {}
    for result in entries:
        for candidate in result.candidates:
            span = candidate.finding.span
            if span.path == path and candidate.line not in vetoed:
                lines.setdefault((span.cell, span.start.row), []).append(candidate)
    standing: dict[tuple[str, int | None, int], list[Candidate]] = {}
    for line, candidates in lines.items():
        first_runtime = min(one.runtime for one in candidates)
        for one in candidates:
            if one.runtime == first_runtime:
                standing.setdefault((one.finding.code, *line), []).append(one)
    outranked = {(code, *key[1:]) for key, same in standing.items() for code in same[0].outranks}
    return [
        with_agreed_fix([candidate.finding for candidate in same], users)
        for key, same in standing.items()
        if key not in outranked
    ]


def error_finding(path: Path, error: SourceError, source: Source | None = None) -> Finding:
    start = error.position
    end = Position(start.row, start.column + 1)
    span = source.span(start, end) if source else Span(path, start, end)
    return tool_finding(error.code, error.message, span)
