"""Suppress findings by writing comments."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path

from xlalint.apply.draft import Draft
from xlalint.apply.splice import CannotEdit, apply_edits
from xlalint.findings import Edit, Finding, Position, Span
from xlalint.policy.suppressions import CellRow, Suppressions, read_suppressions
from xlalint.source.text import Source, SourceError, decode_source


def add_noqa(
    findings: Sequence[Finding], draft: Draft, reason: str
) -> tuple[int, list[tuple[Finding, str]]]:
    """`findings` are sorted. Returns how many were suppressed, and the others with the cause."""
    refusals = [
        (finding, "a comment is not the remedy") for finding in findings if _is_tools_own(finding)
    ]
    added = 0
    ours = itertools.filterfalse(_is_tools_own, findings)
    for path, group in itertools.groupby(ours, key=lambda finding: finding.span.path):
        own = list(group)
        try:
            draft.write(path, _with_comments(path, draft.read(path), own, " ".join(reason.split())))
            added += len(own)
        except (CannotEdit, SourceError) as error:
            refusals += ((finding, str(error)) for finding in own)
    return added, refusals


def _is_tools_own(finding: Finding) -> bool:
    return finding.code.startswith("XLA0")


def _with_comments(path: Path, data: bytes, findings: Sequence[Finding], reason: str) -> bytes:
    source = decode_source(path, data)
    suppressions = read_suppressions(source)
    codes: dict[CellRow, set[str]] = {}
    for finding in findings:
        line = (finding.span.cell, suppressions.comment_row(finding.span))
        codes.setdefault(line, set()).add(finding.code)
    edits = [
        _comment(source, suppressions, line, ", ".join(sorted(codes[line])), reason)
        for line in codes
    ]
    return apply_edits(path, data, edits)


def _comment(
    source: Source, suppressions: Suppressions, line: CellRow, codes: str, reason: str
) -> Edit:
    cell, row = line

    def insert(place: Position, content: str) -> Edit:
        return Edit(Span(source.path, place, place, cell), content)

    for existing in suppressions.by_line.get(line, ()):
        if existing.codes_end and not existing.is_noqa and not reason:
            return insert(existing.codes_end, f", {codes}")
    # Not the `noqa` spelling: ruff deletes the codes in it that it does not know.
    comment = f"# xlalint: ignore[{codes}] {reason}".rstrip()
    if source.is_cell_magic(cell, row):
        return insert(Position(row + 1, 1), f"{comment}\n")
    return insert(Position(row, len(source.lines(cell)[row - 1].rstrip()) + 1), f"  {comment}")
