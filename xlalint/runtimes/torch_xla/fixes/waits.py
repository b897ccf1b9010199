"""Complete the barrier or the wait that a timer already has."""

from __future__ import annotations

import ast
from dataclasses import replace

from xlalint.findings import Edit, Fix, Position
from xlalint.fix.document import Document
from xlalint.fix.edits import insert_after, insert_before
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import Action
from xlalint.fix.timers import ALREADY_THERE
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes import guards
from xlalint.runtimes.torch_xla.fixes.imports import called_target, is_barrier, real_target
from xlalint.runtimes.torch_xla.fixes.writer import XlaWriter


def complete_wait(message: str, point: Point, doubts: list[str]) -> Fix | None:
    document, previous = point.document, _last_on_xla(point)
    if not isinstance(previous, ast.Expr) or not isinstance(previous.value, ast.Call):
        return None
    visits = point.program.visits
    if len(visits(document, previous)) < len(visits(document, point.statement)):
        return None  # some caller turns that branch off, and still has work on the device
    is_real = bool(real_target(document, previous.value.func))
    if is_barrier(document, previous):
        writer = XlaWriter(replace(point, statement=previous))
        writer.doubts += doubts
        edits = insert_after(document, previous, writer.code(writer.wait()))
        if is_real:  # a stub may take no argument
            edits += _made_to_wait(document, previous.value)
        return writer.fix(message, edits, Action.ADD_WAIT)
    if is_real and called_target(document, previous) == wording.WAIT:
        if is_barrier(document, document.neighbour(previous, -1)):
            raise NoFix(ALREADY_THERE)
        writer = XlaWriter(replace(point, statement=previous, side=Side.BEFORE), beside_call=True)
        edits = insert_before(document, previous, writer.code(writer.barrier(wait=True)))
        return writer.fix(message, edits)
    return None


def _last_on_xla(point: Point) -> ast.stmt | None:
    """The statement itself, or the end of its branch for XLA."""
    statement: ast.stmt | None = point.statement
    while isinstance(statement, ast.If):
        if guards.is_xla_test(point, statement.test):
            return statement.body[-1]
        statement = statement.orelse[0] if len(statement.orelse) == 1 else None
        if not isinstance(statement, ast.If):
            return None
    return statement


def _made_to_wait(document: Document, barrier: ast.Call) -> list[Edit]:
    if not document.text(barrier).endswith("()"):
        return []
    span = document.span(barrier)
    inside = Position(span.end.row, span.end.column - 1)
    return [Edit(replace(span, start=inside, end=inside), wording.WAITING_ARGUMENT)]
