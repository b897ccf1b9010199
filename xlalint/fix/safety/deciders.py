"""Find the tests and loops that decide how often a piece of code is reached."""

from __future__ import annotations

import ast
import functools
import itertools
import operator
from collections.abc import Iterator

from xlalint.fix import flow
from xlalint.fix.document import Document
from xlalint.fix.nodes import COMPREHENSIONS, LOOPS, Node, callee_name
from xlalint.source.answers import once_per_file

_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")


def deciders(document: Document, node: Node, *, inclusive: bool = False) -> list[Node]:
    """The tests and loops of its function that decide how often a node is reached.

    With `inclusive`, how often its end is.
    """
    found = list(_around(document, node))
    loops = [each for each in found if isinstance(each, LOOPS)]
    end = document.end(node) if inclusive else document.start(node)
    for jump in _jumps(document).get(document.scope(node), ()):
        own_loop = next((each for each in _around(document, jump) if isinstance(each, LOOPS)), None)
        is_earlier = document.start(jump) < end
        if isinstance(jump, ast.Break | ast.Continue):
            matters = own_loop in loops and (is_earlier or isinstance(jump, ast.Break))
        else:
            matters = is_earlier or any(document.is_within(jump, loop) for loop in loops)
        if matters:
            found += _around(document, jump)
    return list(dict.fromkeys(found))


def _around(document: Document, node: ast.AST) -> Iterator[Node]:
    scope, inner = document.scope(node), node
    for outer in document.ancestors(node):
        if outer is scope:
            return
        if isinstance(outer, ast.If | ast.IfExp):
            if inner is not outer.test:
                yield outer.test
        elif isinstance(outer, ast.BoolOp):
            yield from itertools.takewhile(functools.partial(operator.is_not, inner), outer.values)
        elif isinstance(outer, ast.ExceptHandler):
            if not _is_for_imports(outer):
                yield outer.body[0]  # no statement is the same on every rank
        elif isinstance(outer, ast.Match):
            yield outer.subject
        elif isinstance(outer, COMPREHENSIONS):
            yield from (part for each in outer.generators for part in (each.iter, *each.ifs))
        elif isinstance(outer, LOOPS) and inner is not getattr(outer, "iter", None):
            yield outer
        inner = outer


def _is_for_imports(handler: ast.ExceptHandler) -> bool:
    return any(name in ast.unparse(handler.type or handler) for name in _IMPORT_ERRORS)


def catcher(document: Document, node: ast.AST) -> ast.stmt | None:
    """The `try` or `with suppress(...)` that goes on after an error which has skipped the node."""
    inner = node
    for outer in document.ancestors(node):
        if isinstance(outer, ast.Try) and inner in (*outer.body, *outer.orelse):
            if not all(flow.gives_up(one.body) or _is_for_imports(one) for one in outer.handlers):
                return outer
        elif isinstance(outer, ast.With) and any(
            callee_name(item.context_expr) == "suppress" for item in outer.items
        ):
            return outer
        inner = outer
    return None


@once_per_file
def _jumps(document: Document) -> dict[ast.AST, list[ast.stmt]]:
    """For each scope, the statements that skip others. An error that is not caught ends the job."""
    found: dict[ast.AST, list[ast.stmt]] = {}
    for node in document.statements.values():
        is_caught = isinstance(node, ast.Raise) and any(
            isinstance(outer, ast.Try) and outer.handlers for outer in document.ancestors(node)
        )
        if (
            isinstance(node, ast.Return | ast.Break | ast.Continue)
            or is_caught
            or flow.is_exit(node)
        ):
            found.setdefault(document.scope(node), []).append(node)
    return found
