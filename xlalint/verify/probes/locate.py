"""Find the node of a syntax tree that a place stands for."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .protocol import AstSpan

Offset = tuple[int, int]
LOOPS = (ast.For, ast.AsyncFor, ast.While)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def start_of(node: ast.expr | ast.stmt) -> Offset:
    """A decorated definition starts at the `@` of its first decorator."""
    if decorators := getattr(node, "decorator_list", None):
        return (decorators[0].lineno, node.col_offset)
    return (node.lineno, node.col_offset)


def end_of(node: ast.expr | ast.stmt) -> Offset:
    return (node.end_lineno or node.lineno, node.end_col_offset or 0)


def contains(node: ast.expr | ast.stmt, place: AstSpan) -> bool:
    return start_of(node) <= place.start and place.end <= end_of(node)


def _children(node: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    """The nearest expressions and statements below a node, through those that are neither."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.expr, ast.stmt)) and not isinstance(child, ast.FormattedValue):
            yield child
        elif not isinstance(child, ast.pattern):
            yield from _children(child)


def ancestry(tree: ast.AST, place: AstSpan) -> list[ast.expr | ast.stmt]:
    """The nodes around a place, from the outermost to the innermost."""
    chain: list[ast.expr | ast.stmt] = []
    node = tree
    while True:
        # Before Python 3.12, each part of an f-string has the position of the whole.
        parts = (ast.Constant, ast.JoinedStr) if isinstance(node, ast.JoinedStr) else ()
        inner = [c for c in _children(node) if contains(c, place) and not isinstance(c, parts)]
        if not inner:
            return chain
        node = inner[0]
        chain.append(node)


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and any(
        isinstance(part, ast.Constant) and part.value == "__main__" for part in ast.walk(node.test)
    )
