"""Rows and columns of sites.

LibCST's positions cost three times as much as its parse, so they are computed for one statement at
a time. The statement's row comes from `starts.py`, whose statements come in the same order.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from xlalint.findings import Position, Span
from xlalint.source.answers import once_per_file
from xlalint.source.bodies import placeholder_number
from xlalint.source.starts import CLAUSES
from xlalint.source.tree import ParsedFile, Site

_Ranges = Mapping[cst.CSTNode, CodeRange]
_NO_BODY = cst.SimpleStatementSuite([cst.Pass()])


def span_of(site: Site) -> Span:
    """A compound statement's span is its head, without the colon."""
    return site.file.source.span(*text_range(site))


def text_range(site: Site) -> tuple[Position, Position]:
    """Where a site lies in `Source.text`."""
    return _locator(site.file).locate(site.statement, site.node)


def statement_start(site: Site) -> Position | None:
    """Where its statement starts in `Source.text`, if the standard library could parse that."""
    return _locator(site.file).start(site.statement)


def statement_row(site: Site) -> int:
    """The row in `Source.text` of the site's statement: much cheaper than its span."""
    return _locator(site.file).row(site.statement)


class _Locator:
    def __init__(self, file: ParsedFile) -> None:
        self._tree = file.tree
        self._lines = file.source.text.split("\n")
        self._bodies = file.bodies
        # With syntax that is newer than the running Python, LibCST has to place the whole file.
        self._unpaired = dict(file.starts)
        self._starts: dict[cst.CSTNode, tuple[int, int]] = {}
        self._ranges: dict[cst.CSTNode, _Ranges] = {}

    def start(self, statement: cst.CSTNode) -> Position | None:
        if statement not in self._starts:
            for number in self._unpaired.keys() & {None, *self._bodies.parsed}:
                part = self._tree if number is None else self._bodies.parsed[number]
                pairs = zip(_cst_statements(part), self._unpaired.pop(number), strict=True)
                self._starts.update(pairs)
        if statement not in self._starts:
            return None
        row, offset = self._starts[statement]
        before = self._lines[row - 1].encode(errors="replace")[:offset]
        return Position(row, len(before.decode(errors="replace")) + 1)

    def row(self, statement: cst.CSTNode) -> int:
        return (self.start(statement) or self.locate(statement, statement)[0]).row

    def locate(self, statement: cst.CSTNode, node: cst.CSTNode) -> tuple[Position, Position]:
        start = self.start(statement)
        if start is None:
            if self._tree not in self._ranges:
                self._ranges[self._tree] = _resolve(self._tree)
            found = _extent(self._ranges[self._tree], statement, node)
            return (
                Position(found.start.line, found.start.column + 1),
                Position(found.end.line, found.end.column + 1),
            )
        if statement not in self._ranges:
            self._ranges[statement] = self._resolve_alone(statement, start)
        ranges = self._ranges[statement]
        origin, found = ranges[statement].start, _extent(ranges, statement, node)

        def place(line: int, column: int) -> Position:
            if line == origin.line:
                return Position(start.row, start.column + column - origin.column)
            return Position(start.row + line - origin.line, column + 1)

        return place(found.start.line, found.start.column), place(found.end.line, found.end.column)

    def _resolve_alone(self, statement: cst.CSTNode, start: Position) -> _Ranges:
        """Lay out one statement at its own indentation, which its later lines depend on."""
        head = _without_body(statement)
        line = cst.SimpleStatementLine([head]) if isinstance(head, cst.BaseSmallStatement) else head
        assert isinstance(line, cst.BaseCompoundStatement | cst.SimpleStatementLine)
        text = self._lines[start.row - 1]
        if indent := text[: len(text) - len(text.lstrip(" \t"))]:
            line = cst.If(cst.Name("_"), cst.IndentedBlock([line], indent=indent))
        ranges = dict(_resolve(cst.Module([line])))
        ranges[statement] = ranges[head]
        return ranges


@once_per_file
def _locator(file: ParsedFile) -> _Locator:
    return _Locator(file)


class _UnbatchedWrapper(MetadataWrapper):
    def visit_batched(self, *_: object, **__: object) -> cst.CSTNode:
        """Positions need no such visit, yet LibCST would spend as long on it as on them."""
        return self.module


def _resolve(tree: cst.Module) -> _Ranges:
    return _UnbatchedWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)


def _without_body(statement: cst.CSTNode) -> cst.CSTNode:
    if isinstance(statement, cst.If | cst.For | cst.While):
        return statement.with_changes(body=_NO_BODY, orelse=None)
    if isinstance(statement, cst.With | cst.FunctionDef | cst.ClassDef):
        return statement.with_changes(body=_NO_BODY)
    return statement


def _extent(ranges: _Ranges, statement: cst.CSTNode, node: cst.CSTNode) -> CodeRange:
    # Before Python 3.12, the parts of some f-strings have no position of their own.
    if node not in ranges:
        node = statement
    last: cst.CSTNode = node
    if isinstance(node, cst.For):
        last = node.iter
    elif isinstance(node, cst.If | cst.While):
        last = node.test
    elif isinstance(node, cst.With):
        last = node.items[-1]
    elif isinstance(node, cst.FunctionDef | cst.ClassDef):
        last = node.name
    if last is not node and (closing := getattr(last, "rpar", None)):
        last = closing[-1]
    return CodeRange(ranges[node].start, ranges[last].end)


def _clauses(node: object) -> Iterator[object]:
    for name in CLAUSES:
        clause = getattr(node, name, None)
        yield from clause if isinstance(clause, Sequence) else filter(None, [clause])


def _cst_statements(node: object) -> Iterator[cst.CSTNode]:
    for child in _clauses(node):
        if isinstance(child, cst.BaseSmallStatement):
            yield child
            continue
        if isinstance(child, cst.BaseCompoundStatement):
            yield child
        if placeholder_number(child) is None:
            yield from _cst_statements(child)
