"""Launch and wait before a timer's clock is read: XLA101 to XLA104."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xlalint.analysis.facts import Endpoint, Facts, Op, Timer
from xlalint.findings import Edit, Fix, Position
from xlalint.fix import guards
from xlalint.fix.document import Document, find
from xlalint.fix.edits import insert_above, insert_after, insert_before, surround
from xlalint.fix.imports import called_target, is_barrier, real_target
from xlalint.fix.library_timers import wait_in_magic, wait_in_timed_callable
from xlalint.fix.nodes import FUNCTIONS, WITHS, Node, magic_marker, own_nodes
from xlalint.fix.points import Point, Side
from xlalint.fix.program import program_of
from xlalint.fix.refusal import NoFix, best_of, unless_impossible
from xlalint.fix.safety import Action
from xlalint.fix.spelling import Speller
from xlalint.fix.work import is_traced_by
from xlalint.models import spellings
from xlalint.source.tree import Site

_ALREADY_THERE = "the launch and the wait are there already, on some path"


def fix_stop(facts: Facts, timer: Timer) -> Fix:
    message = "launch and wait before the timer stops"
    document, node = find(timer.stop.site)
    statement = document.statement(node)
    if magic_marker(statement):
        return wait_in_magic(message, facts, document, statement)
    if is_run_by_a_library(timer) and not _is_with_item(document, node):
        return wait_in_timed_callable(message, facts, document, node)
    end = _End(message, facts, timer.stop, timer.work)
    return end.fix(at_end_of_body=_is_with_item(document, node))


wait_at_stop = unless_impossible(fix_stop)


@unless_impossible
def wait_at_start(facts: Facts, timer: Timer) -> Fix:
    message = "launch and wait before the timer starts"
    document, node = find(timer.start.site)
    if magic_marker(statement := document.statement(node)):
        speller = Speller(Point(facts, document, statement, Side.BEFORE))
        edits = insert_above(document, document.span(node), speller.launch_and_wait())
        return speller.fix(message, edits)
    return _End(message, facts, timer.start, timer.earlier).fix(at_end_of_body=False)


def is_run_by_a_library(timer: Timer) -> bool:
    """Whether one call into a library both starts and stops it, as `timeit` does."""
    start, stop = timer.start.clock, timer.stop.clock
    return start.implicit and stop.implicit and start.site == stop.site


@dataclass(frozen=True)
class _End:
    """One end of a timer, and the work that has to be finished there."""

    message: str
    facts: Facts
    endpoint: Endpoint
    work: Sequence[Op]

    def fix(self, *, at_end_of_body: bool) -> Fix:
        """At the user's line, or in the timer's own class or function, for all its users."""
        site, clock = self.endpoint.site, self.endpoint.clock
        if _is_decorator(*find(site)):
            at_users_line = []
        else:
            at_users_line = [self._at_end_of_body if at_end_of_body else lambda: self._before(site)]
        has_helper = not clock.implicit and clock.site != site
        in_helper = [lambda: self._before(clock.site)] if has_helper else []
        if not at_users_line and not in_helper:
            raise NoFix("the clock is read inside a library")
        if clock.site.file is site.file:
            return best_of(*in_helper, *at_users_line)
        return best_of(*at_users_line, *in_helper)  # other programs may use that file

    def _speller(self, document: Document, statement: ast.stmt, side: Side) -> Speller:
        speller = Speller(Point(self.facts, document, statement, side))
        if self._slows_a_true_rate():
            speller.doubts.append(
                "a wait in each pass would lower the rate that is timed around it"
            )
        return speller

    def _slows_a_true_rate(self) -> bool:
        """In a loop with no wait, the host traces one pass while the device runs the last."""
        loops = {one.loop for one in self.endpoint.clock.iterations if not one.loop.waits}
        return any(
            timer.is_rate and not (timer.pending or timer.in_flight) and loops & set(timer.loops)
            for timer in self.facts.timers
        )

    def _at_end_of_body(self) -> Fix:
        document, node = find(self.endpoint.site)
        block = document.statement(node)
        exits = (ast.Return, ast.Continue, ast.Break)
        if not isinstance(block, WITHS) or any(isinstance(n, exits) for n in own_nodes(block)):
            raise NoFix("the timed block can be left before its end")
        last = block.body[-1]
        if completed := self._completed(document, last):
            return completed
        speller = self._speller(document, last, Side.AFTER)
        return speller.fix(self.message, insert_after(document, last, speller.launch_and_wait()))

    def _before(self, site: Site) -> Fix:
        document, node = find(site)
        statement = document.statement(node)
        if isinstance(node, ast.expr) and (
            _is_deferred(document, node)
            or (is_traced_by(site, self.work) and not isinstance(statement, WITHS))
        ):
            return self._in_expression(document, node)
        if completed := self._completed(document, document.neighbour(statement, -1)):
            return completed
        speller = self._speller(document, statement, Side.BEFORE)
        edits = insert_before(document, statement, speller.launch_and_wait())
        return speller.fix(self.message, edits)

    def _in_expression(self, document: Document, clock: ast.expr) -> Fix:
        speller = self._speller(document, document.statement(clock), Side.WITHIN)
        if _is_deferred(document, clock):
            speller.doubts.append("the clock is read at another time than its statement runs")
        code = speller.launch_and_wait()
        outer = document.parent(clock)
        if isinstance(outer, ast.Tuple) and spellings.LAUNCH_AND_WAIT.search(document.text(outer)):
            raise NoFix(_ALREADY_THERE)
        edits = surround(document, clock, f"({code.expressions()}, ", ")[-1]")
        return speller.fix(self.message, [*code.needs, *edits])

    def _completed(self, document: Document, statement: ast.stmt | None) -> Fix | None:
        """Add what is missing to a barrier or a wait that is there. None if there is neither."""
        previous = _last_on_xla(document, statement)
        if not isinstance(previous, ast.Expr) or not isinstance(previous.value, ast.Call):
            return None
        assert statement
        visits = program_of(self.facts).visits
        if len(visits(document, previous)) < len(visits(document, statement)):
            return None  # some caller turns that branch off, and still has work on the device
        is_real = bool(real_target(document, previous.value.func))
        if is_barrier(document, previous):
            speller = self._speller(document, previous, Side.AFTER)
            edits = insert_after(document, previous, speller.code(speller.wait()))
            if is_real:  # a stub may take no argument
                edits += _made_to_wait(document, previous.value)
            return speller.fix(self.message, edits, Action.ADD_WAIT)
        if is_real and called_target(document, previous) == spellings.WAIT:
            if is_barrier(document, document.neighbour(previous, -1)):
                raise NoFix(_ALREADY_THERE)
            speller = Speller(Point(self.facts, document, previous, Side.BEFORE), beside_call=True)
            edits = insert_before(document, previous, speller.code(speller.barrier(wait=True)))
            return speller.fix(self.message, edits)
        return None


def _is_with_item(document: Document, node: Node) -> bool:
    return isinstance(node, WITHS) or isinstance(document.parent(node), ast.withitem)


def _is_decorator(document: Document, node: Node) -> bool:
    decorators = getattr(document.parent(node), "decorator_list", ())
    return isinstance(node, FUNCTIONS) or node in decorators


def _is_deferred(document: Document, node: ast.expr) -> bool:
    """Whether a statement put in front would run at another time than the node."""
    statement = document.statement(node)
    if isinstance(statement, ast.While) or document.text(statement).startswith("elif"):
        return True
    return document.is_in_inner_scope(node)


def _last_on_xla(document: Document, statement: ast.stmt | None) -> ast.stmt | None:
    """The statement itself, or the end of its branch for XLA."""
    while isinstance(statement, ast.If):
        if guards.is_xla_test(document, statement.test):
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
    return [Edit(replace(span, start=inside, end=inside), spellings.WAITING_ARGUMENT)]
