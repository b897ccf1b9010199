"""Parse a file without the bodies of its functions, and each body when it is first walked.

Most functions that a program imports are never called, and LibCST's parse is the largest cost of a
run, in time and in memory. After an edit, only the parts that differ are parsed again.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from xlalint.source.bodies import PLACEHOLDER, Bodies
from xlalint.source.limits import check_fit_for_libcst
from xlalint.source.model import Source, SourceError
from xlalint.source.parse import parse, parse_ast, parse_with_libcst
from xlalint.source.starts import statement_starts
from xlalint.source.tree import ParsedFile

_FEWEST_LINES = 4


def parse_lazily(source: Source, before_edit: ParsedFile | None = None) -> ParsedFile:
    """Raises SourceError."""
    try:
        module = parse_ast(source.text)
    except SourceError:
        return ParsedFile(source, parse(source))
    check_fit_for_libcst(source.text)
    if PLACEHOLDER in source.text:
        return ParsedFile(
            source, parse_with_libcst(source.text), starts=statement_starts(module, {})
        )
    bodies = _take_out_bodies(source.text, module)
    if before_edit:
        bodies.take_over(before_edit.bodies)
    if before_edit and before_edit.bodies.rest == bodies.rest:
        tree = before_edit.tree
    else:
        tree = parse_with_libcst(bodies.rest or "")
    return ParsedFile(source, tree, bodies, statement_starts(module, bodies.numbers))


def _take_out_bodies(text: str, module: ast.Module) -> Bodies:
    bodies, lines = Bodies(), text.split("\n")
    for function in reversed(list(_outer_functions(module))):
        first, last = function.body[0], function.end_lineno or 0
        indent = lines[first.lineno - 1][: first.col_offset]
        starts_its_line = (
            indent and not indent.strip(" \t") and not getattr(first, "decorator_list", None)
        )
        if (
            starts_its_line
            and last - first.lineno >= _FEWEST_LINES
            and not lines[last - 1].endswith("\\")
        ):
            body = "\n".join(lines[first.lineno - 1 : last]) + "\n"
            lines[first.lineno - 1 : last] = [indent + bodies.add(function.lineno, body)]
    bodies.rest = "\n".join(lines)
    return bodies


def _outer_functions(node: ast.Module | ast.ClassDef) -> Iterator[ast.FunctionDef]:
    for statement in node.body:
        if isinstance(statement, ast.FunctionDef):
            yield statement
        elif isinstance(statement, ast.ClassDef):
            yield from _outer_functions(statement)
