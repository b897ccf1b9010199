"""Remove a needless barrier, or add a missing one: XLA301 to XLA304."""

from __future__ import annotations

import ast
from dataclasses import replace

from xlalint.analysis.facts import Barrier, Facts, Loop
from xlalint.findings import Edit, Fix
from xlalint.fix.document import Document, find
from xlalint.fix.edits import (
    comment_above,
    remove_statement,
    replace_node,
)
from xlalint.fix.loops import in_each_pass
from xlalint.fix.nodes import LOOPS, callee_name
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import Action, assessed
from xlalint.models import guesses
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes import guards
from xlalint.runtimes.torch_xla.fixes.imports import is_barrier, real_target
from xlalint.runtimes.torch_xla.fixes.writer import XlaWriter

_NOT_ON_ITS_OWN = "the barrier is not a statement of its own"


def remove_barrier(facts: Facts, barrier: Barrier, previous: Barrier | None, doubt: str) -> Fix:
    document, call = find(barrier.place.site)
    if not isinstance(call, ast.Call):
        raise NoFix(_NOT_ON_ITS_OWN)
    statement = document.statement(call)
    point = Point(facts, document, statement, Side.BEFORE)
    doubts = [doubt, _doubt_about_previous(point, barrier, previous)]
    if _is_in_a_helper(barrier, previous, document, call):
        doubts.append("other programs may call this function and need the barrier")
    if not real_target(document, call.func):
        doubts.append(f"`{ast.unparse(call.func)}` may do more than make a barrier")
    if callee_name(call) == wording.OPTIMIZER_STEP:
        message = f"remove `{wording.OPTIMIZER_BARRIER_KEYWORD}=True`"
        edit = _without_barrier_argument(document, call)
    elif isinstance(statement, ast.Expr) and statement.value is call and not barrier.place.implicit:
        message = "remove the barrier"
        whole = _with_its_guard(point)
        edit = remove_statement(document, whole)
        if _has_own_comment(point, whole):
            doubts.append("the comment above it would be left behind")
    else:
        raise NoFix(_NOT_ON_ITS_OWN)
    return assessed(message, [edit], point, Action.REMOVE_BARRIER, doubts)


def _doubt_about_previous(point: Point, barrier: Barrier, previous: Barrier | None) -> str:
    """The barrier that makes it needless may be skipped on a path that was not walked."""
    if previous is None:
        return ""
    if previous.place.on_some_ranks:
        raise NoFix("some ranks miss the barrier before it")
    moments = [one for one in point.moments if one.place.calls == barrier.place.calls]
    if any(point.is_preceded_by(previous.place, moment, _with_its_work) for moment in moments):
        return ""
    return "the barrier before it may not run on every path"


def _with_its_work(document: Document, barrier: ast.stmt) -> list[ast.stmt]:
    """A barrier, and the device tests and loops around it, which skip it only with the work."""
    outer = document.parent(barrier)
    if isinstance(outer, ast.If):
        is_harmless = guards.is_device_test(outer.test)
    else:
        is_harmless = isinstance(outer, LOOPS) and not any(
            isinstance(node, ast.Break | ast.Continue) for node in ast.walk(outer)
        )
    if isinstance(outer, (ast.If, *LOOPS)) and is_harmless and barrier in outer.body:
        return [barrier, *_with_its_work(document, outer)]
    return [barrier]


def _is_in_a_helper(
    barrier: Barrier, previous: Barrier | None, document: Document, call: ast.Call
) -> bool:
    """Whether it is needless only for its callers here. Those in other programs may need it."""
    place = barrier.place
    if previous:
        return place.shared_depth(previous.place) < len(place.calls)
    if not place.step or place.step.loop.site.file is not place.site.file:
        return bool(place.calls)
    return document.scope(find(place.step.loop.site)[1]) is not document.scope(call)


def _has_own_comment(point: Point, statement: ast.stmt) -> bool:
    """One that speaks of the barrier, or has nothing else to introduce."""
    comment = comment_above(point.document, statement)
    is_last = point.document.neighbour(statement, 1) is None
    return bool(comment) and (is_last or guesses.speaks_of_barrier(point, comment))


def _with_its_guard(point: Point) -> ast.stmt:
    """The test for XLA that holds nothing but this statement, or else the statement."""
    document, statement = point.document, point.statement
    guard = document.parent(statement)
    if (
        isinstance(guard, ast.If)
        and guard.body == [statement]
        and not guard.orelse
        and document.text(guard).startswith("if")
        and guards.is_xla_test(point, guard.test)
        and len(document.block(guard)) > 1
        and not any(isinstance(node, ast.NamedExpr) for node in ast.walk(guard.test))
        and "#" not in ast.unparse(guard.test)
    ):
        return guard
    return statement


def _without_barrier_argument(document: Document, call: ast.Call) -> Edit:
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    keyword = {each.arg: each for each in call.keywords}.get(wording.OPTIMIZER_BARRIER_KEYWORD)
    argument = keyword or next(iter(call.args[1:2]), None)
    value = keyword.value if keyword else argument
    if argument is None or not isinstance(value, ast.Constant):
        raise NoFix("the caller decides whether it makes a barrier")
    index = arguments.index(argument)
    gap = (
        document.between(document.end(arguments[index - 1]), document.start(argument))
        if index
        else ""
    )
    if gap.strip() != "," or (not keyword and len(call.args) > 2):
        return replace_node(document, value, "False")
    return Edit(replace(document.span(argument), start=document.span(arguments[index - 1]).end), "")


def add_barrier(facts: Facts, loop: Loop) -> Fix:
    point = in_each_pass(facts, loop)
    if is_barrier(point.document, point.statement):
        raise NoFix("a barrier is there already")
    writer = XlaWriter(point)
    return writer.fix("add a barrier to each step", point.insert(writer.code(writer.barrier())))
