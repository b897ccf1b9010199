"""The stretches of a walk that make up a fix's footprint.

One that is too long only costs a round. One that is too short can let a needless barrier in.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from xlalint.analysis.facts import Barrier, Drop, Facts, Loop, Read, ReadKind, Timer
from xlalint.findings import Stretch
from xlalint.fix import flow
from xlalint.fix.points import Point, Side
from xlalint.fix.program import program_of


def _gaps(first: int, last: int) -> Stretch:
    """From the gap in front of one event to the gap in front of another."""
    return 2 * first, 2 * last


def _events(first: int, last: int) -> Stretch:
    return 2 * first + 1, 2 * last + 1


def _region(timer: Timer) -> Stretch:
    return _gaps(timer.began + 1, timer.ended)


def _passes(loop: Loop) -> Stretch:
    return _gaps(loop.at + 1, loop.ended)


def at_point(point: Point, *, whole: bool = False) -> Iterator[Stretch]:
    """Each time that new calls there would run. `whole` is for an edit to the statement itself."""
    visits = point.program.visits(point.document, point.statement)
    for visit in visits:
        first, end = visit.before.events, (visit.after or visit.before).events
        if visit.after is None and point.side is not Side.BEFORE:
            end = point.program.end_of(visit)
        if whole:
            yield _gaps(first, end)
        elif point.side is Side.WITHIN and first < end:
            yield _events(first, end - 1)
        else:
            yield _gaps(end, end) if point.is_after else _gaps(first, first)
    runs_later = (ast.Lambda, ast.GeneratorExp)
    if point.side is Side.WITHIN and any(
        isinstance(node, runs_later) for node in flow.head(point.statement)
    ):
        for visit in visits[:1]:
            caused = point.program.events_by_statement.get(visit.place.site.statement, ())
            yield from (_events(at, at) for at in caused)


def of_steps(point: Point) -> Iterator[Stretch]:
    """The step loops that a point is in."""
    steps = (moment.place.step for moment in point.moments)
    return (_passes(step.loop) for step in steps if step)


def of_rates_around(point: Point) -> Iterator[Stretch]:
    """Once such a timer is right, a wait in its loop is no longer safe."""
    program = point.program
    loops = {one.loop for moment in point.moments for one in moment.place.iterations}
    for loop in loops & program.rates.keys():
        if not loop.waits:
            yield from map(_region, program.rates[loop])


def of_stop(facts: Facts, timer: Timer) -> Iterator[Stretch]:
    for one in program_of(facts).timers_by_stop[timer.stop.site]:
        if unfinished := one.pending or one.in_flight:
            # There any one op makes the finding, and the wait does not name what it is for.
            is_plain = facts.runtime.has_barriers and not one.loops
            if is_plain and one.start.clock.iterations == one.stop.clock.iterations:
                yield _events(max(op.at for op in unfinished), one.ended)
            else:
                yield _region(one)


def of_start(facts: Facts, timer: Timer) -> Iterator[Stretch]:
    for one in program_of(facts).timers_by_start[timer.start.site]:
        if one.earlier:
            yield _events(min(op.at for op in one.earlier), one.ended)


def of_drop(facts: Facts, drop: Drop) -> Iterator[Stretch]:
    return map(_region, program_of(facts).timers_by_drop[drop.place.site])


def of_read(facts: Facts, read: Read) -> Iterator[Stretch]:
    program = program_of(facts)
    for one in program.reads_by_site[read.place.site]:
        if not (last := one.pending):
            continue
        first = (last.oldest_pending or last) if _may_read_a_total(facts, one) else last
        yield _events(first.at, one.at)
        step = one.place.step
        if step and not step.loop.has_barrier and not _is_in_each_step(facts, one):
            yield _passes(step.loop)  # its fix adds the step's barrier too, unless there is one
        if step and one.kind is ReadKind.COPY:  # a timer may come to rely on it as its wait
            timers = facts.events.of(Timer, one.at, step.loop.ended)
            yield from (_region(timer) for timer in timers if step.began <= timer.began < one.at)


def _is_in_each_step(facts: Facts, read: Read) -> bool:
    step = read.place.step
    is_innermost = step and step.loop not in program_of(facts).loops_around_steps
    return bool(step and is_innermost and read.place.in_every(step))


def _may_read_a_total(facts: Facts, read: Read) -> bool:
    """Such a read is left alone once a barrier has launched all but its last few ops."""
    return not _is_in_each_step(facts, read) or program_of(facts).has_collectives


def of_barrier(facts: Facts, barrier: Barrier) -> Iterator[Stretch]:
    """From the barrier before it to the one after it, on any path."""
    for one in program_of(facts).barriers_by_site[barrier.place.site]:
        around = [event.at for event in (one, *one.since_barrier(), *one.until_barrier())]
        yield _events(min(around), max(around))


def of_loop(facts: Facts, loop: Loop) -> Iterator[Stretch]:
    """A barrier in a loop around it can make it a part of that loop's step."""
    for one in program_of(facts).loops_by_site[loop.site]:
        yield _passes(next(iter(one.outer), one))
