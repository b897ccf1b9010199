"""Follow findings through edits, to tell which were fixed and which are new."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from xlalint.findings import Edit, Finding, Level, Span
from xlalint.rule import Role

# These are about a timer's start, and cannot be judged while its work never runs or is not awaited.
_HIDDEN_BY_A_WRONG_TIMER = ("XLA104", "XLA105")
# A timer that goes from one of these to another still stops too early.
_WRONG_STOP = ("XLA101", "XLA102", "XLA103")


class Row(NamedTuple):
    path: Path
    cell: int | None
    number: int

    @classmethod
    def of(cls, span: Span) -> Row:
        return cls(span.path, span.cell, span.start.row)


@dataclass(frozen=True)
class Tracked:
    """A finding of some earlier text, and where its code is now."""

    origin: Finding  # as it was first reported
    span: Span | None  # None once its line has been removed
    timer_start: Span | None
    generation: int  # 0 for the user's own text, 1 for what fixing those uncovered, and so on

    @classmethod
    def of(cls, finding: Finding, generation: int) -> Tracked:
        return cls(finding, finding.span, finding._probes.get(Role.START.value), generation)

    @property
    def key(self) -> tuple[str, Row] | None:
        return (_fault(self.origin), Row.of(self.span)) if self.span else None

    def after(self, edits: Sequence[Edit]) -> Tracked:
        return replace(
            self, span=_moved(self.span, edits), timer_start=_moved(self.timer_start, edits)
        )


def key_of(finding: Finding) -> tuple[str, Row]:
    """A line has at most one finding of each code."""
    return _fault(finding), Row.of(finding.span)


def _fault(finding: Finding) -> str:
    code = _WRONG_STOP[0] if finding.code in _WRONG_STOP else finding.code
    return f"{code} on {finding._runtime}"


def is_harmless(new: Finding, earlier: Sequence[Tracked]) -> bool:
    """Whether a finding that came with a fix is a note, or a fault that the old one had hidden."""
    if new.level is Level.NOTE:
        return True
    # A line has the findings of one runtime only, so those of the next appear once they are fixed.
    row = Row.of(new.span)
    others = (one for one in earlier if one.origin._runtime != new._runtime)
    if any(row == Row.of(at) for one in others for at in (one.span, one.timer_start) if at):
        return True
    return new.code in _HIDDEN_BY_A_WRONG_TIMER and any(
        one.timer_start and Row.of(one.timer_start) == row and one.key != key_of(new)
        for one in earlier
    )


def _moved(span: Span | None, edits: Sequence[Edit]) -> Span | None:
    """Only the row of its start is kept up to date."""
    if span is None:
        return None
    rows = 0
    for edit in edits:
        where = edit.span
        if (where.path, where.cell) != (span.path, span.cell):
            continue
        if where.start.row <= span.start.row < where.end.row:
            return None
        if where.end <= span.start:
            rows += edit.content.count("\n") - (where.end.row - where.start.row)
    return replace(span, start=replace(span.start, row=span.start.row + rows))
