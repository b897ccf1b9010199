"""Launch and wait before a timer's clock is read: XLA101 to XLA104."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xlalint.analysis.facts import Endpoint, Facts, Op, Place, Timer
from xlalint.findings import Fix
from xlalint.fix.document import Document, find
from xlalint.fix.edits import insert_above, insert_after, insert_before, surround
from xlalint.fix.library_timers import wait_in_magic, wait_in_timed_callable
from xlalint.fix.nodes import FUNCTIONS, WITHS, Node, magic_marker, own_nodes
from xlalint.fix.points import Point, Side
from xlalint.fix.program import program_of
from xlalint.fix.refusal import NoFix, best_of
from xlalint.fix.work import is_traced_by
from xlalint.fix.writer import CallWriter, fixes_of, writer_at
from xlalint.models.runtime import Launches
from xlalint.source.tree import Site

ALREADY_THERE = "the launch and the wait are there already, on some path"


def message_for(facts: Facts, end: str) -> str:
    launch = "" if facts.runtime.launches is Launches.AT_ONCE else "launch and "
    return f"{launch}wait before the timer {end}"


def wait_at_stop(facts: Facts, timer: Timer) -> Fix:
    message = message_for(facts, "stops")
    document, node = find(timer.stop.site)
    statement = document.statement(node)
    if magic_marker(statement):
        return wait_in_magic(message, facts, document, statement)
    if is_run_by_a_library(timer) and not is_with_item(document, node):
        return wait_in_timed_callable(message, facts, document, node)
    end = TimerEnd(message, facts, timer.stop, timer.work)
    return end.fix(at_end_of_body=is_with_item(document, node))


def wait_at_start(facts: Facts, timer: Timer) -> Fix:
    message = message_for(facts, "starts")
    document, node = find(timer.start.site)
    if magic_marker(statement := document.statement(node)):
        writer = writer_at(Point(facts, document, statement, Side.BEFORE))
        edits = insert_above(document, document.span(node), writer.launch_and_wait())
        return writer.fix(message, edits)
    return TimerEnd(message, facts, timer.start, timer.earlier).fix(at_end_of_body=False)


def is_run_by_a_library(timer: Timer) -> bool:
    """Whether one call into a library both starts and stops it, as `timeit` does."""
    start, stop = timer.start.clock, timer.stop.clock
    return start.implicit and stop.implicit and start.site == stop.site


@dataclass(frozen=True)
class TimerEnd:
    """One end of a timer, and the work that has to be finished there."""

    message: str
    facts: Facts
    endpoint: Endpoint
    work: Sequence[Op]
    writer_at: Callable[[Point], CallWriter] = writer_at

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

    def _writer(self, document: Document, statement: ast.stmt, side: Side) -> CallWriter:
        writer = self.writer_at(Point(self.facts, document, statement, side))
        writer.doubts += self._doubts()
        return writer

    def _doubts(self) -> list[str]:
        return rate_doubts(self.facts, self.endpoint.clock)

    def _at_end_of_body(self) -> Fix:
        document, node = find(self.endpoint.site)
        block = document.statement(node)
        exits = (ast.Return, ast.Continue, ast.Break)
        if not isinstance(block, WITHS) or any(isinstance(n, exits) for n in own_nodes(block)):
            raise NoFix("the timed block can be left before its end")
        last = block.body[-1]
        if completed := self._completed(document, last):
            return completed
        writer = self._writer(document, last, Side.AFTER)
        return writer.fix(self.message, insert_after(document, last, writer.launch_and_wait()))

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
        writer = self._writer(document, statement, Side.BEFORE)
        edits = insert_before(document, statement, writer.launch_and_wait())
        return writer.fix(self.message, edits)

    def _in_expression(self, document: Document, clock: ast.expr) -> Fix:
        writer = self._writer(document, document.statement(clock), Side.WITHIN)
        if _is_deferred(document, clock):
            writer.doubts.append("the clock is read at another time than its statement runs")
        code = writer.launch_and_wait()
        outer = document.parent(clock)
        if isinstance(outer, ast.Tuple) and writer.is_written_in(document.text(outer)):
            raise NoFix(ALREADY_THERE)
        edits = surround(document, clock, f"({code.expressions()}, ", ")[-1]")
        return writer.fix(self.message, [*code.needs, *edits])

    def _completed(self, document: Document, statement: ast.stmt | None) -> Fix | None:
        if statement is None:
            return None
        point = Point(self.facts, document, statement, Side.AFTER)
        return fixes_of(self.facts).complete_wait(self.message, point, self._doubts())


def rate_doubts(facts: Facts, place: Place) -> list[str]:
    """In a loop with no wait, the host traces one pass while the device runs the last."""
    program = program_of(facts)
    slows_a_true_rate = any(
        not (timer.pending or timer.in_flight or one.loop.waits)
        for one in place.iterations
        for timer in program.rates.get(one.loop, ())
    )
    return ["a wait in each pass would lower the rate that is timed around it"] * slows_a_true_rate


def is_with_item(document: Document, node: Node) -> bool:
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
