"""Have a step's read come after a barrier, so that its work runs once: XLA201 and XLA202."""

from __future__ import annotations

import ast
from dataclasses import replace

from xlalint.analysis.facts import Facts, Read
from xlalint.findings import Fix
from xlalint.fix import flow
from xlalint.fix.document import Document, find, find_statement
from xlalint.fix.edits import insert_before, replace_with_name
from xlalint.fix.footprint import standing_for
from xlalint.fix.nodes import LOOPS, callee_name
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix, best_of
from xlalint.fix.safety import Action, steps
from xlalint.fix.work import is_traced_by
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes.barriers import add_barrier
from xlalint.runtimes.torch_xla.fixes.closures import as_step_closure
from xlalint.runtimes.torch_xla.fixes.imports import is_barrier
from xlalint.runtimes.torch_xla.fixes.writer import XlaWriter

_SIMPLE_STATEMENTS = (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign)
_TANGLED = "the tensor cannot be taken out of the expression that reads it"


def defer_read(facts: Facts, read: Read) -> Fix:
    step = read.place.step
    if step is None:
        raise NoFix("only a read in a step loop is fixed")
    if read.operand is None or read.operand.statement is not read.place.site.statement:
        raise NoFix(_TANGLED)
    # A barrier now and then would only hide that each step needs one: XLA304.
    is_rare = step.loop.inner_training or not read.place.in_every(step)
    needs_step_barrier = is_rare and not step.loop.has_barrier
    if needs_step_barrier and not step.loop.trains:
        raise NoFix("its loop needs a barrier in each step first")
    document, operand = find(read.operand)
    if not isinstance(operand, ast.expr):
        raise NoFix(_TANGLED)
    point = Point(facts, document, document.statement(operand), Side.BEFORE)

    def with_barrier() -> Fix:
        if _own_loop(document, point.statement) is not find_statement(step.loop.site)[1]:
            raise NoFix("the read is not in the step loop itself")
        fix = _barrier_first(point, operand, read)
        return _together(fix, add_barrier(facts, step.loop)) if needs_step_barrier else fix

    def with_closure() -> Fix:
        return as_step_closure(point, operand)

    # In the middle of a step a barrier would split its graph, so there a closure is better.
    if steps.cuts_training_step(point, replaces_read=True):
        return best_of(with_closure, with_barrier)
    return best_of(with_barrier, with_closure)


def _together(at_read: Fix, in_each_step: Fix) -> Fix:
    return replace(
        standing_for(at_read, (at_read, in_each_step)),
        message=f"{at_read.message}, and one to each step",
        safe=at_read.safe and in_each_step.safe,
        edits=tuple(dict.fromkeys(at_read.edits + in_each_step.edits)),
        reason=at_read.reason or in_each_step.reason,
    )


def _own_loop(document: Document, statement: ast.stmt) -> ast.stmt | None:
    scope = document.scope(statement)
    loops = (outer for outer in document.ancestors(statement) if isinstance(outer, LOOPS))
    loop = next(loops, None)
    return loop if loop and document.scope(loop) is scope else None


def _barrier_first(point: Point, operand: ast.expr, read: Read) -> Fix:
    document, statement = point.document, point.statement
    if isinstance(statement, LOOPS) or document.is_in_inner_scope(operand):
        raise NoFix(_TANGLED)
    computed_here = is_traced_by(read.place.site, filter(None, [read.pending]))
    if isinstance(operand, ast.Name) or (_looks_stored(operand) and not computed_here):
        if is_barrier(document, document.neighbour(statement, -1)):
            raise NoFix("a barrier is there already")
        writer = XlaWriter(point)
        edits = insert_before(document, statement, writer.code(writer.barrier()))
    else:
        # The barrier has to come after the operand is traced, so that gets a statement of its own.
        if not _can_go_first(document, operand):
            raise NoFix(_TANGLED)
        writer = XlaWriter(replace(point, side=Side.WITHIN))
        name = writer.new_variable("value")
        code = writer.code(writer.barrier())
        code = replace(code, before=(f"{name} = {document.text(operand)}",))
        edits = [
            *insert_before(document, statement, code),
            replace_with_name(document, operand, name),
        ]
    return writer.fix("add a barrier before the read", edits, Action.ADD_BARRIER_TO_READ)


def _can_go_first(document: Document, operand: ast.expr) -> bool:
    statement = document.statement(operand)
    return (
        isinstance(statement, _SIMPLE_STATEMENTS)
        and not isinstance(operand, ast.NamedExpr)
        and operand.lineno == operand.end_lineno
        and not flow.is_conditional(document, operand)
        and not _calls_before(document, statement, operand)
    )


def _looks_stored(node: ast.expr) -> bool:
    """A property may still compute it."""
    if isinstance(node, ast.Call):
        return callee_name(node) == wording.DETACH and _looks_stored(node.func)
    if isinstance(node, ast.List | ast.Tuple):
        return all(map(_looks_stored, node.elts))
    if isinstance(node, ast.Attribute | ast.Subscript):
        return _looks_stored(node.value)
    return isinstance(node, ast.Name)


def _calls_before(document: Document, statement: ast.stmt, operand: ast.expr) -> bool:
    """Whether moving the operand to the front would put it ahead of another call."""
    return any(
        isinstance(node, ast.Call | ast.NamedExpr)
        and document.end(node) <= document.start(operand)
        and callee_name(node) not in wording.SCALAR_CALLS
        for node in ast.walk(statement)
    )
