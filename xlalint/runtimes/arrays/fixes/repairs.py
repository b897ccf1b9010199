"""For each finding, the work that is due, and the places to try for its wait."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from xlalint.analysis.facts import Drop, Facts, Loop, Op, Timer, Weight
from xlalint.analysis.state.ops import below
from xlalint.findings import Fix
from xlalint.fix import timers
from xlalint.fix.document import find, find_statement
from xlalint.fix.edits import insert_above
from xlalint.fix.loops import in_each_pass
from xlalint.fix.nodes import magic_marker
from xlalint.fix.points import Point, Side
from xlalint.fix.program import program_of
from xlalint.fix.refusal import best_of
from xlalint.fix.writer import RuntimeFixes
from xlalint.runtimes.arrays.fixes import library_timers
from xlalint.runtimes.arrays.fixes.sources import wait_at_sources
from xlalint.runtimes.arrays.fixes.writer import Due, ResultWriter, bits
from xlalint.source.tree import Site

_STOP = "wait for the result before the timer stops"
_START = "wait for the earlier work before the timer starts"


class ResultFixes(RuntimeFixes):
    def __init__(self, kind: type[ResultWriter]) -> None:
        self._kind = kind

    def wait_at_stop(self, facts: Facts, timer: Timer) -> Fix:
        kind, same = self._kind, program_of(facts).timers_by_stop[timer.stop.site]
        dues = _dues(timer, same, _due_at_stop)
        document, node = find(timer.stop.site)
        in_with = timers.is_with_item(document, node)

        def at_the_stop() -> Fix:
            if magic_marker(document.statement(node)):
                return library_timers.wait_at_end_of_magic(_STOP, facts, kind, timer, dues)
            if timers.is_run_by_a_library(timer) and not in_with:
                return library_timers.wait_in_timed_callable(_STOP, facts, kind, timer, dues)
            end = timers.TimerEnd(_STOP, facts, timer.stop, timer.work, lambda at: kind(at, dues))
            return end.fix(at_end_of_body=in_with)

        return best_of(
            at_the_stop, lambda: wait_at_sources(_STOP, facts, kind, dues, timer.stop.clock)
        )

    def wait_at_start(self, facts: Facts, timer: Timer) -> Fix:
        kind, same = self._kind, program_of(facts).timers_by_start[timer.start.site]
        dues, clock = _dues(timer, same, _due_at_start), timer.start.clock

        def in_front_of(site: Site) -> Fix:
            document, statement = find_statement(site)
            writer = kind(Point(facts, document, statement, Side.BEFORE), dues)
            writer.doubts += timers.rate_doubts(facts, clock)
            code = writer.launch_and_wait()
            if magic_marker(statement):
                return writer.fix(_START, insert_above(document, document.span(statement), code))
            return writer.fix(_START, writer.point.insert(code))

        def at_the_start() -> Fix:
            if magic_marker(find_statement(timer.start.site)[1]):
                return in_front_of(timer.start.site)
            end = timers.TimerEnd(
                _START, facts, timer.start, timer.earlier, lambda at: kind(at, dues)
            )
            return end.fix(at_end_of_body=False)

        callers = (one.site for one in clock.calls if not (one.implicit or one.is_synthetic))
        return best_of(
            at_the_start,
            *(functools.partial(in_front_of, site) for site in reversed(list(callers))),
            lambda: wait_at_sources(_START, facts, kind, dues, clock),
        )

    def keep_result(self, facts: Facts, timer: Timer, drop: Drop) -> Fix:
        message, kind = "evaluate the result while it is alive", self._kind
        same = (
            Due(other.ended, one.work)
            for other in dict.fromkeys(program_of(facts).timers_by_drop[drop.place.site])
            for one in other.dropped
            if one.place.site == drop.place.site
        )
        dues = list(same)

        def at_sources() -> Fix:
            return wait_at_sources(message, facts, kind, dues, timer.stop.clock)

        if not (drop.place.implicit and timers.is_run_by_a_library(timer)):
            return at_sources()
        return best_of(
            lambda: library_timers.wait_in_timed_callable(message, facts, kind, timer, dues),
            at_sources,
        )

    def add_barrier(self, facts: Facts, loop: Loop) -> Fix:
        message, point = "evaluate what each pass carries to the next", in_each_pass(facts, loop)
        passes = [one for one in point.moments if loop.at < one.earliest.events <= loop.ended]
        state = max((one.earliest for one in passes), key=lambda one: one.writes, default=None)
        end = state.events if state else loop.ended
        pending = state.work.surely_pending if state else -1
        made = [op for op in loop.events(Op, end) if pending >> op.index & 1]
        carried = [
            op
            for op in made
            if op.updates_weights or (loop.carries and op.place.is_same_code(loop.carries))
        ]
        dues = [Due(end, [op for op in carried if op.updates_weights] or carried, bits(made))]

        def in_the_loop() -> Fix:
            writer = self._kind(point, dues)
            return writer.fix(message, point.insert(writer.launch_and_wait()))

        return best_of(
            in_the_loop, lambda: wait_at_sources(message, facts, self._kind, dues, loop.place)
        )


def _dues(reported: Timer, same: Sequence[Timer], due_of: Callable[[Timer], Due]) -> list[Due]:
    """A line is reported once, and its fix has to serve each time that it runs."""
    others = (due_of(one) for one in same if one is not reported)
    heavy = (due for due in others if any(op.weight is Weight.HEAVY for op in due.work))
    return [due_of(reported), *heavy]


def _due_at_stop(timer: Timer) -> Due:
    """Work that was dropped has a finding of its own, unless it is all that there is."""
    work = sorted({*timer.pending, *timer.in_flight}, key=lambda op: op.at)
    alive = [op for op in work if not timer.stop.event.dead >> op.index & 1]
    has_main = any(op.weight is Weight.HEAVY for op in alive) or not any(
        op.weight is Weight.HEAVY for op in work
    )
    start, stop = timer.start.event, timer.stop.event
    region = below(stop.next_op) & ~below(start.next_op)
    on_some_path = region & (stop.state.pending | stop.state.in_flight)
    return Due(timer.ended, alive if alive and has_main else work, on_some_path)


def _due_at_start(timer: Timer) -> Due:
    before, after = timer.start.event.state, timer.stop.event.state
    return Due(timer.began, timer.earlier, before.surely_pending & after.known_finished)
