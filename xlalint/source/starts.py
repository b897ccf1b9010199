"""Where a file's statements start. It is all that positions need of the standard library's tree."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

# The fields that hold statements, in both kinds of tree.
CLAUSES = ("body", "handlers", "orelse", "finalbody", "cases")

# Rows and byte offsets, in the order of the text: by the number of the function's body that was
# left out, and under None for the rest of the file.
Starts = dict[int | None, list[tuple[int, int]]]


def statement_starts(module: ast.Module, left_out: Mapping[int, int]) -> Starts:
    """`left_out` has the numbers of those bodies, by the row of their `def`."""
    starts: Starts = {}

    def within(node: ast.AST) -> Iterator[tuple[int, int]]:
        for name in CLAUSES:
            for child in getattr(node, name, ()):
                if isinstance(child, ast.stmt):
                    yield child.lineno, child.col_offset
                if isinstance(child, ast.FunctionDef) and child.lineno in left_out:
                    starts[left_out[child.lineno]] = list(within(child))
                elif hasattr(child, "body") or isinstance(child, ast.Match):
                    yield from within(child)

    starts[None] = list(within(module))
    return starts
