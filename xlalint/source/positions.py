"""Rows and columns of sites.

LibCST's positions cost three times as much as its parse, so they are computed for one statement at
a time. The statement's row comes from `ast`, whose statements come in the same order.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from xlalint.findings import Position, Span
from xlalint.source.answers import once_per_file
from xlalint.source.bodies import placeholder_number
from xlalint.source.tree import ParsedFile, Site

_Ranges = Mapping[cst.CSTNode, CodeRange]
_CLAUSES = ("body", "handlers", "orelse", "finalbody", "cases")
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
        self._left_out: dict[int, ast.stmt] = {}  # functions whose bodies have no rows yet
        self._starts: dict[cst.CSTNode, Position] = {}
        self._ranges: dict[cst.CSTNode, _Ranges] = {}
        # With syntax that is newer than the running Python, LibCST has to place the whole file.
        if file.python_tree:
            self._pair(self._tree, file.python_tree)

    def _pair(self, ours: cst.CSTNode, theirs: ast.AST) -> None:
        pairs = zip(_cst_statements(ours), self._ast_statements(theirs), strict=True)
        self._starts.update((statement, self._start_of(node)) for statement, node in pairs)

    def _ast_statements(self, node: object) -> Iterator[ast.stmt]:
        for child in _clauses(node):
            if isinstance(child, ast.stmt):
                yield child
            if isinstance(child, ast.FunctionDef) and child.lineno in self._bodies.numbers:
                self._left_out[self._bodies.numbers[child.lineno]] = child
            else:
                yield from self._ast_statements(child)

    def start(self, statement: cst.CSTNode) -> Position | None:
        if statement not in self._starts:
            for number in self._left_out.keys() & self._bodies.parsed.keys():
                self._pair(self._bodies.parsed[number], self._left_out.pop(number))
        return self._starts.get(statement)

    def _start_of(self, node: ast.stmt) -> Position:
        before = self._lines[node.lineno - 1].encode(errors="replace")[: node.col_offset]
        return Position(node.lineno, len(before.decode(errors="replace")) + 1)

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


def _resolve(tree: cst.Module) -> _Ranges:
    return MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)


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
    for name in _CLAUSES:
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
