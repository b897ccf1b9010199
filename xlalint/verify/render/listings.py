"""The lines of code, output and diffs that the page shows."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from xlalint.apply.splice import CannotEdit, splice
from xlalint.findings import Finding, Fix, Label, Span
from xlalint.source.paths import display_path
from xlalint.source.text import SourceError
from xlalint.verify.plan.sources import Sources

_CONTEXT_LINES = 2
_GAP = "⋮"
_DIFF_STYLES = {"+": "added", "-": "removed", "@": "muted"}


class ListedLine(NamedTuple):
    text: str
    style: str = ""
    margin: str = ""
    notes: Sequence[str] = ()


class Listing(NamedTuple):
    lines: Sequence[ListedLine]
    caption: str = ""


def code(finding: Finding, sources: Sources) -> Iterator[Listing]:
    """One for each file or cell that the finding has a label in."""
    files: dict[tuple[Path, int | None], list[Label]] = {}
    for label in (Label(finding.span, finding.label), *finding.related):
        files.setdefault((label.span.path, label.span.cell), []).append(label)
    for labels in files.values():
        lines, listed, previous = _lines(labels[0].span, sources), [], 0
        near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        rows = {label.span.start.row + offset for label in labels for offset in near}
        for row in sorted(row for row in rows if 0 < row <= len(lines)):
            if previous and row > previous + 1:
                listed.append(ListedLine("", "muted", _GAP))
            here = [label for label in labels if label.span.start.row == row]
            style = "flagged" if any(label.span == finding.span for label in here) else ""
            notes = [label.text for label in here if label.text]
            listed.append(ListedLine(lines[row - 1], style, str(row), notes))
            previous = row
        yield Listing(listed, _caption(labels[0].span))


def diffs(fix: Fix, sources: Sources) -> Iterator[Listing]:
    for key in dict.fromkeys((edit.span.path, edit.span.cell) for edit in fix.edits):
        edits = [edit for edit in fix.edits if (edit.span.path, edit.span.cell) == key]
        before = _lines(edits[0].span, sources)
        try:
            after = splice("\n".join(before), edits).split("\n")
        except CannotEdit:
            continue
        changes = list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:]
        listed = [
            ListedLine(_GAP if line.startswith("@") else line, _DIFF_STYLES.get(line[:1], ""))
            for line in changes
        ]
        yield Listing(listed, _caption(edits[0].span))


def output(text: str) -> Listing:
    return Listing([ListedLine(line) for line in text.split("\n")])


def _lines(span: Span, sources: Sources) -> list[str]:
    try:
        return sources.source(span.path).lines(span.cell)
    except SourceError:
        return []


def _caption(span: Span) -> str:
    return display_path(span.path) + ("" if span.cell is None else f", cell {span.cell}")
