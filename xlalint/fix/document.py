"""A file's syntax with positions, for the questions that a fix has about its surroundings.

This is the standard library's tree: its positions are free, and LibCST's are slow.
"""

from __future__ import annotations

import ast
import bisect
import functools
from collections.abc import Hashable, Iterator
from typing import Any

from xlalint.findings import Position, Span
from xlalint.fix.nodes import COMPREHENSIONS, FUNCTIONS, SCOPES, Node
from xlalint.fix.refusal import NoFix
from xlalint.source.answers import once_per_file
from xlalint.source.positions import statement_start, text_range
from xlalint.source.tree import ParsedFile, Site

_BLOCKS = ("body", "orelse", "finalbody")


class Document:
    def __init__(self, file: ParsedFile) -> None:
        self.source = file.source
        self._lines = file.source.text.split("\n")
        self.tree = file.python_tree or ast.Module([], [])  # in which no node will be found
        self.answers: dict[Hashable, Any] = {}
        self.nodes = list(ast.walk(self.tree))
        self._parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self._scopes: dict[ast.AST, ast.AST] = {}

    def node_at(self, start: Position, end: Position) -> Node:
        """The innermost expression or statement around a range of the text."""
        found: ast.AST = self.tree
        while inner := next(self._around(found, start, end), None):
            found = inner
        if not isinstance(found, Node):
            raise NoFix("the file has syntax that is newer than this Python")
        return found

    @functools.cached_property
    def statements(self) -> dict[Position, ast.stmt]:
        """By where they start."""
        return {self.start(node): node for node in self.nodes if isinstance(node, ast.stmt)}

    @functools.cached_property
    def names(self) -> dict[str, list[ast.Name]]:
        """Each place where a name is read, set or deleted."""
        found: dict[str, list[ast.Name]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Name):
                found.setdefault(node.id, []).append(node)
        return found

    @functools.cached_property
    def functions(self) -> dict[str, list[ast.stmt]]:
        """By their last name."""
        found: dict[str, list[ast.stmt]] = {}
        for node in self.nodes:
            if isinstance(node, FUNCTIONS):
                found.setdefault(node.name, []).append(node)
        return found

    @functools.cached_property
    def star_imports(self) -> list[ast.ImportFrom]:
        imports = (node for node in self.nodes if isinstance(node, ast.ImportFrom))
        return [each for each in imports if each.names[0].name == "*"]

    def describe(self, node: Node, seen_from: Document) -> str:
        """`line 3`, `line 3 of cell 2` or `line 3 of train.py`."""
        span = self.span(node)
        cell = f" of cell {span.cell}" if span.cell else ""
        file = "" if self is seen_from else f" of {span.path.name}"
        return f"line {span.start.row}{cell}{file}"

    def _around(self, node: ast.AST, start: Position, end: Position) -> Iterator[Node]:
        for child in _children_from(node, start.row):
            # Before Python 3.12, each part of an f-string has the position of the whole.
            is_part = isinstance(node, ast.JoinedStr | ast.FormattedValue) and (
                child is not getattr(node, "value", None)
            )
            if is_part or not isinstance(child, Node):
                yield from self._around(child, start, end)
                continue
            decorators = getattr(child, "decorator_list", None)
            first = Position(decorators[0].lineno, 1) if decorators else self.start(child)
            if first <= start and end <= self.end(child):
                yield child

    def start(self, node: Node | ast.keyword) -> Position:
        return self._position(node.lineno, node.col_offset)

    def end(self, node: Node | ast.keyword) -> Position:
        return self._position(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def _position(self, row: int, offset: int) -> Position:
        before = self._lines[row - 1].encode(errors="replace")[:offset]
        return Position(row, len(before.decode(errors="replace")) + 1)

    def span(self, node: Node | ast.keyword) -> Span:
        """In the file's own positions, which differ from the text's in a notebook."""
        return self.source.span(self.start(node), self.end(node))

    def text(self, node: Node) -> str:
        return self.between(self.start(node), self.end(node))

    def between(self, start: Position, end: Position) -> str:
        lines = self._lines[start.row - 1 : end.row]
        lines[-1] = lines[-1][: end.column - 1]
        return "\n".join(lines)[start.column - 1 :]

    def parent(self, node: ast.AST) -> ast.AST:
        return self._parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def is_within(self, node: ast.AST, outer: ast.AST) -> bool:
        return node is outer or outer in self.ancestors(node)

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(each for each in (node, *self.ancestors(node)) if isinstance(each, ast.stmt))

    def enclosing_parts(self, node: ast.expr) -> list[ast.AST]:
        """The nodes around an expression, as far as its statement."""
        statement = self.statement(node)
        return [outer for outer in self.ancestors(node) if self.is_within(outer, statement)]

    def is_in_inner_scope(self, node: ast.expr) -> bool:
        """Whether it is in a lambda or a comprehension, and so may run later or many times."""
        scopes = (ast.Lambda, *COMPREHENSIONS)
        return any(isinstance(outer, scopes) for outer in self.enclosing_parts(node))

    def scope(self, node: ast.AST) -> ast.AST:
        if node not in self._scopes:
            outers = self.ancestors(node)
            self._scopes[node] = next(each for each in outers if isinstance(each, SCOPES))
        return self._scopes[node]

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The tree's own list."""
        return self._places[statement][0]

    def index(self, statement: ast.stmt) -> int:
        """In its block."""
        return self._places[statement][1]

    @functools.cached_property
    def _places(self) -> dict[ast.stmt, tuple[list[ast.stmt], int]]:
        fields = (getattr(node, name, None) for node in self.nodes for name in _BLOCKS)
        blocks = (field for field in fields if isinstance(field, list))
        return {each: (block, index) for block in blocks for index, each in enumerate(block)}

    def neighbour(self, statement: ast.stmt, offset: int) -> ast.stmt | None:
        """The statement before or after, in the same block and the same notebook cell."""
        block = self.block(statement)
        index = self.index(statement) + offset
        if 0 <= index < len(block) and self.span(block[index]).cell == self.span(statement).cell:
            return block[index]
        return None

    def fresh_name(self, stem: str) -> str:
        names = (stem if number == 1 else f"{stem}_{number}" for number in range(1, 1000))
        return next(name for name in names if name not in self.identifiers)

    @functools.cached_property
    def identifiers(self) -> set[str]:
        return {name for node in self.nodes for name in _identifiers(node)}

    @functools.cached_property
    def _bindings(self) -> dict[tuple[ast.AST, str], list[ast.AST]]:
        """For each scope and name, the nodes that bind it there."""
        found: dict[tuple[ast.AST, str], list[ast.AST]] = {}
        for node in self.nodes:
            if not isinstance(getattr(node, "ctx", None), ast.Load):
                for name in _identifiers(node):
                    found.setdefault((self.scope(node), name), []).append(node)
        for (scope, name), binders in list(found.items()):
            if scope is not self.tree and any(isinstance(one, ast.Global) for one in binders):
                others = (one for one in binders if not isinstance(one, ast.Global))
                found.setdefault((self.tree, name), []).extend(others)
        return found

    def binders(self, name: str, at: ast.AST) -> list[ast.AST]:
        """The nodes that bind a name, as it is seen from a node."""
        return self.binders_in(self.owner(name, at), name)

    def binders_in(self, scope: ast.AST, name: str) -> list[ast.AST]:
        return self._bindings.get((scope, name), [])

    def owner(self, name: str, at: ast.AST) -> ast.AST:
        """The scope in which a name is looked up from a node."""
        return self.tree if at is self.tree else self.owner_from(self.scope(at), name)

    def owner_from(self, inner: ast.AST, name: str) -> ast.AST:
        """The same, from any node of a scope."""
        scopes = (each for each in (inner, *self.ancestors(inner)) if isinstance(each, SCOPES))
        for depth, scope in enumerate(scopes):
            binders = self._bindings.get((scope, name), ())
            if any(isinstance(binder, ast.Global) for binder in binders):
                break
            if binders and not (depth and isinstance(scope, ast.ClassDef)):
                return scope
        return self.tree


def _children_from(node: ast.AST, row: int) -> Iterator[ast.AST]:
    """Without the statements that end above a row."""
    for _, field in ast.iter_fields(node):
        children = field if isinstance(field, list) else [field]
        first = 0
        if children and isinstance(children[0], ast.stmt):
            first = bisect.bisect_left(children, row, key=lambda child: child.end_lineno)
        yield from (child for child in children[first:] if isinstance(child, ast.AST))


def _identifiers(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.Global):
        return node.names
    if isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
        return [node.name] if node.name else []
    return []


@once_per_file
def document_of(file: ParsedFile) -> Document:
    return Document(file)


def find(site: Site) -> tuple[Document, Node]:
    if site.file.is_sketch:
        raise NoFix("it happens inside a library")
    document = document_of(site.file)
    return document, document.node_at(*text_range(site))


def find_statement(site: Site) -> tuple[Document, ast.stmt]:
    """Much cheaper than `find`."""
    document, start = document_of(site.file), statement_start(site)
    if start not in document.statements:
        raise NoFix("the file has syntax that is newer than this Python")
    return document, document.statements[start]
