"""Keep a timed result alive until a barrier launches it: XLA106."""

from __future__ import annotations

import ast

from xlalint.analysis.facts import Drop, Facts, Timer
from xlalint.findings import Edit, Fix
from xlalint.fix import timers
from xlalint.fix.document import Document, find_statement
from xlalint.fix.edits import insert_after, insert_before, surround
from xlalint.fix.nodes import LOOPS, WITHS, callee_name, magic_marker
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import Action
from xlalint.fix.work import is_traced_by
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes.imports import is_barrier
from xlalint.runtimes.torch_xla.fixes.writer import XlaWriter


def keep_result(facts: Facts, timer: Timer, drop: Drop) -> Fix:
    site = drop.place.site
    if drop.place.implicit and timers.is_run_by_a_library(timer):
        return timers.wait_at_stop(facts, timer)
    document, statement = find_statement(site)
    if isinstance(statement, ast.Expr) and _barrier_follows(document, statement):
        writer = XlaWriter(Point(facts, document, statement, Side.AFTER), beside_call=True)
        return writer.fix("keep the result", _assigned(writer), Action.KEEP_RESULT)
    # If the work was not made here, this overwrites or deletes what an earlier statement made.
    made_here = is_traced_by(site, drop.work)
    if is_barrier(document, document.neighbour(statement, 1 if made_here else -1)):
        raise NoFix("a barrier is there already")
    writer = XlaWriter(Point(facts, document, statement, Side.AFTER if made_here else Side.BEFORE))
    barrier = writer.code(writer.barrier())
    if not made_here and not isinstance(statement, LOOPS):
        edits = insert_before(document, statement, barrier)
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        edits = insert_after(document, statement, barrier)
    elif isinstance(statement, ast.Expr) and not _hides_the_result(statement):
        edits = _assigned(writer) + insert_after(document, statement, barrier)
    else:
        raise NoFix("no barrier fits between where the result is made and where it is dropped")
    return writer.fix("launch the result while it is alive", edits)


def _assigned(writer: XlaWriter) -> list[Edit]:
    point = writer.point
    return surround(point.document, point.statement, f"{writer.new_variable('result')} = ", "")


def _hides_the_result(statement: ast.Expr) -> bool:
    """As `print(model(x).shape)` does: its value is not the tensor."""
    is_shape = isinstance(statement.value, ast.Attribute)
    return (
        is_shape
        or callee_name(statement) in wording.CALLS_WITHOUT_TENSOR_RESULT
        or bool(magic_marker(statement))
    )


def _barrier_follows(document: Document, statement: ast.Expr) -> bool:
    if _hides_the_result(statement):
        return False
    following, parent = document.neighbour(statement, 1), document.parent(statement)
    if following is None and isinstance(parent, WITHS):
        return any(
            callee_name(item.context_expr) in wording.BARRIER_BLOCKS for item in parent.items
        )
    return is_barrier(document, following)
