"""Where a call goes so that each pass of a loop makes it."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from xlalint.analysis.facts import Facts, Loop
from xlalint.fix.document import find
from xlalint.fix.nodes import LOOPS
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix


def in_each_pass(facts: Facts, loop: Loop) -> Point:
    document, node = find(loop.site)
    if not isinstance(node, LOOPS):
        raise NoFix("the loop is inside an expression")
    # Only the top of the body is then on every path to the next step.
    if _has_continue(node.body) or isinstance(node.body[-1], ast.Return | ast.Break | ast.Raise):
        return Point(facts, document, node.body[0], Side.BEFORE)
    return Point(facts, document, node.body[-1], Side.AFTER)


def _has_continue(nodes: Iterable[ast.AST]) -> bool:
    """Of an inner loop, only the `else` can continue the outer one."""
    return any(
        isinstance(node, ast.Continue)
        or _has_continue(node.orelse if isinstance(node, LOOPS) else ast.iter_child_nodes(node))
        for node in nodes
        if not isinstance(node, ast.expr)
    )
