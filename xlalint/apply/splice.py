"""Apply edits to a file's bytes, and keep every byte outside them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from xlalint.apply.notebook import replace_sources
from xlalint.findings import Edit, Position
from xlalint.source.encoding import LINE_END, document_encoding, python_encoding
from xlalint.source.parse import check_syntax
from xlalint.source.text import SourceError, decode_source, is_notebook


class CannotEdit(Exception):
    """The edits would damage the file. The message says how."""


def apply_edits(path: Path, data: bytes, edits: Sequence[Edit]) -> bytes:
    """Raises CannotEdit unless the result parses as well as the original does."""
    try:
        edited = _edit_bytes(path, data, edits)
        source = decode_source(path, edited)
        check_syntax(source)
    except SourceError as error:
        raise CannotEdit(f"the result would not be valid ({error.message})") from None
    except UnicodeError:
        raise CannotEdit("the file's encoding cannot hold the new text") from None
    if source.problems and len(source.problems) > len(decode_source(path, data).problems):
        raise CannotEdit("the cell would not be valid")
    if any(source.is_cell_magic(edit.span.cell, row) for edit in edits for row in _pushed(edit)):
        raise CannotEdit("a cell magic must stay on the cell's first line")
    return edited


def splice(text: str, edits: Sequence[Edit]) -> str:
    """New lines end as the line that they are put at does. Raises CannotEdit on an overlap."""
    ends = list(LINE_END.finditer(text))
    starts = [0, *(end.end() for end in ends)]
    stops = [*(end.start() for end in ends), len(text)]

    def offset(position: Position) -> int:
        if position.row > len(starts):
            return len(text)
        return min(starts[position.row - 1] + position.column - 1, stops[position.row - 1])

    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.span.start, edit.span.end)):
        start, end = offset(edit.span.start), offset(edit.span.end)
        if start < done or end < start:
            raise CannotEdit("its edits overlap")
        content = edit.content
        if edit.span.start.row > len(starts) and starts[-1] < len(text) and content:
            content = "\n" + content.removesuffix("\n")  # a line after one that has no line end
        line_end = ends[min(edit.span.start.row, len(ends)) - 1][0] if ends else "\n"
        pieces += [text[done:start], content.replace("\n", line_end)]
        done = end
    return "".join([*pieces, text[done:]])


def _edit_bytes(path: Path, data: bytes, edits: Sequence[Edit]) -> bytes:
    encoding = document_encoding(data) if is_notebook(path) else python_encoding(data)
    text = data.decode(encoding)
    if text.encode(encoding) != data:
        raise CannotEdit(f"writing it as {encoding} would change other bytes too")
    edited = _edit_notebook(text, edits) if is_notebook(path) else splice(text, edits)
    return edited.encode(encoding)


def _edit_notebook(text: str, edits: Sequence[Edit]) -> str:
    def edit_cell(cell: int, source: str) -> str:
        return splice(source, [edit for edit in edits if edit.span.cell == cell])

    return replace_sources(text, {edit.span.cell or 0 for edit in edits}, edit_cell)


def _pushed(edit: Edit) -> list[int]:
    """The row to which an edit at the top of a cell moves the cell's first line."""
    added = edit.content.count("\n")
    return [1 + added] if added and edit.span.end == Position(1, 1) else []
