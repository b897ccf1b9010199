"""Name a finding's place in a way that survives moved lines and reformatting."""

from __future__ import annotations

import ast
import bisect
import contextlib
import copy
import functools
import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from xlalint.findings import Span
from xlalint.source.parse import parse_ast
from xlalint.source.text import Source, SourceError

# What formatters, and `ast.unparse` from one Python to the next, write differently.
_LAYOUT = re.compile(r"""[\s(),'"\\]""")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


@dataclass(frozen=True, order=True)
class Anchor:
    scope: str  # the dotted name of the enclosing function or class
    statement: str  # a digest
    neighbours: str  # a digest of the statements around it, which tells copies apart


@dataclass(frozen=True)
class _Statement:
    start: tuple[int, int]  # the row, and the column in UTF-8 bytes
    scope: str
    node: ast.stmt


def anchor_finder(source: Callable[[Path], Source | None]) -> Callable[[Span], Anchor]:
    """Keeps the tree of one file at a time, so ask about a file's spans together."""
    anchors = functools.lru_cache(maxsize=1)(lambda path: _Anchors(source(path)))
    return lambda span: anchors(span.path).at(span)


def scope_finder(source: Callable[[Path], Source | None]) -> Callable[[Span], str]:
    """The same for an anchor's scope alone, which needs no digest."""
    anchors = functools.lru_cache(maxsize=1)(lambda path: _Anchors(source(path)))
    return lambda span: anchors(span.path).scope_at(span)


class _Anchors:
    """The anchors of one file."""

    def __init__(self, source: Source | None) -> None:
        self._source = source
        self._statements: list[_Statement] = []
        text = source.text if source else ""
        self._lines = text.split("\n")
        # With newer syntax, or none, `at` falls back on the line's text.
        with contextlib.suppress(SourceError, RecursionError):
            self._statements = sorted(_statements(parse_ast(text)), key=lambda each: each.start)

    def at(self, span: Span) -> Anchor:
        if self._source is None:
            return Anchor("", _digest(""), _digest(""))
        lines = self._source.lines(span.cell)
        line = lines[span.start.row - 1] if span.start.row <= len(lines) else ""
        index = self._index(self._source, span)
        if index < 0 or line[span.start.column - 1 :].startswith("#"):
            return Anchor("", _digest(line), _digest(""))
        before = self._statements[max(index - 2, 0) : index]
        after = self._statements[index + 1 : index + 2]
        statement = self._statements[index]
        neighbours = "".join(_head(each.node) for each in before + after)
        return Anchor(statement.scope, _digest(_head(statement.node)), _digest(neighbours))

    def scope_at(self, span: Span) -> str:
        index = self._index(self._source, span) if self._source else -1
        return self._statements[index].scope if index >= 0 else ""

    def _index(self, source: Source, span: Span) -> int:
        if not self._statements:
            return -1
        start, _ = source.position(span)
        line = self._lines[start.row - 1] if start.row <= len(self._lines) else ""
        offset = len(line[: start.column - 1].encode("utf-8", "replace"))
        place = (start.row, offset)
        return bisect.bisect_right(self._statements, place, key=lambda each: each.start) - 1


def _statements(tree: ast.AST) -> Iterator[_Statement]:
    pending = [(tree, "")]
    while pending:
        node, scope = pending.pop()
        if isinstance(node, ast.stmt):
            decorators = getattr(node, "decorator_list", ())
            start = (decorators[0].lineno, 0) if decorators else (node.lineno, node.col_offset)
            yield _Statement(start, scope, node)
        if isinstance(node, _SCOPES):
            scope = f"{scope}.{node.name}" if scope else node.name
        pending += ((child, scope) for block in _BLOCKS for child in getattr(node, block, ()))


def _head(statement: ast.stmt) -> str:
    """A statement's text without the blocks inside it."""
    head = copy.copy(statement)
    for block in _BLOCKS:
        if hasattr(head, block):
            setattr(head, block, [])
    try:
        return ast.unparse(head)
    except (ValueError, RecursionError):
        return type(head).__name__


def _digest(text: str) -> str:
    return hashlib.sha256(_LAYOUT.sub("", text).encode("utf-8", "replace")).hexdigest()[:16]
