"""What the rules' definitions say of a record.

A claim is something that a rule could truthfully say of a row. It is due where the rule's
definition, quoted in each function, leaves no choice. Where one of the definition's own exceptions
might apply, the claim is only allowed. Nothing here may follow what the rules' code does: where
that code is quieter than the definition, the oracle counts a miss.

"Work" is any op that leaves a node in the graph, however small, but for an upload.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from tests.oracle.record import Barrier, Clock, Event, Loop, Pass, Read, Record, Work

_READ_CODES = {
    "__repr__": "XLA201",
    "__format__": "XLA201",
    "item": "XLA202",
    "__float__": "XLA202",
    "cpu": "XLA202",
    "tolist": "XLA202",
    "__bool__": "XLA203",
}
_COPIES = ("cpu", "tolist")
# A line gets at most one finding of each group.
_ALTERNATIVES = (
    ("XLA101", "XLA102", "XLA103"),
    ("XLA201", "XLA202", "XLA203", "XLA204"),
    ("XLA302", "XLA303"),
)


class Claim(NamedTuple):
    code: str
    rows: frozenset[int]  # any one of them will do
    due: bool = False


def _claim(code: str, event: Event, due: object = False) -> Claim:
    return Claim(code, frozenset({event.row}), bool(due))


def claims(record: Record) -> Iterator[Claim]:
    for start, stop in record.timers:
        yield from _at_stop(record, start, stop)
        yield from _at_start(record, start, stop)
        yield from _dropped(record, start, stop)
    for read in _all(Read, record.events):
        yield from _at_read(record, read)
    yield from _at_barriers(record)
    for loop in record.loops:
        yield from _at_loop(record, loop)


def contradictions(record: Record) -> Iterator[tuple[int, str]]:
    """Advice to remove a barrier must hold each time that it is reached."""
    for barrier in _all(Barrier, record.events):
        if barrier.launched:
            yield barrier.row, "XLA302"


def due(made: set[Claim]) -> list[list[Claim]]:
    """Groups of claims, of each of which one has to be reported."""
    groups: dict[object, list[Claim]] = {}
    for claim in sorted(made, key=lambda claim: (claim.code, sorted(claim.rows))):
        if claim.due:
            codes = next((codes for codes in _ALTERNATIVES if claim.code in codes), claim.code)
            groups.setdefault((codes, claim.rows), []).append(claim)
    return list(groups.values())


def _all(kind: type, events: list[Event]) -> list:
    return [event for event in events if isinstance(event, kind)]


def _real(work: list[Work]) -> list[Work]:
    return [one for one in work if not one.is_upload]


def _loops_between(record: Record, first: Event, last: Event) -> list[Loop]:
    return [loop for loop in record.loops if first.moment < loop.passes[0].moment < last.moment]


def _each_pass(record: Record, loop: Loop) -> list[list[Event]]:
    return [record.between(*ends) for ends in itertools.pairwise(loop.passes)]


def _at_stop(record: Record, start: Clock, stop: Clock) -> Iterator[Claim]:
    """The timer stops while work from its region is pending, in flight, or only dispatched.

    Except "an epoch total over a long loop that has a barrier in each step and a read or a wait
    now and then".
    """
    unfinished = [
        work for work in record.work_between(start, stop) if not work.ready_by(stop.moment)
    ]
    traced = [work for work in unfinished if not work.launched_by(stop.moment)]
    launched = [work for work in unfinished if work not in traced]
    dispatched = [
        work for work in launched if any(one.dispatched_by(stop.moment) for one in work.launches)
    ]
    # Dropped work is in no graph, but with no barrier since, the timer did measure its tracing.
    barriers = [one.moment for one in _all(Barrier, record.between(start, stop))]
    if any(work.traced > max(barriers, default=0) for work in traced):
        yield _claim("XLA101", stop)
    settled = any(_keeps_up(record, loop) for loop in _loops_between(record, start, stop))
    for code, work in (
        ("XLA101", [one for one in traced if one in stop.pending]),
        ("XLA102", [one for one in launched if one not in dispatched]),
        ("XLA103", dispatched),
    ):
        if work:
            yield _claim(code, stop, _real(work) and not settled)
            settled |= bool(_real(work))


def _keeps_up(record: Record, loop: Loop) -> bool:
    passes = _each_pass(record, loop)
    waits = any(not isinstance(one, Barrier | Clock | Pass) for events in passes for one in events)
    return waits and all(_all(Barrier, events) for events in passes)


def _at_start(record: Record, start: Clock, stop: Clock) -> Iterator[Claim]:
    """The region pays for earlier work, or its own "has not run before" and is compiled.

    Except a time "that is logged on every pass", and "the total of a whole run".
    """
    is_benchmark = not record.loop_around(start) and not _loops_between(record, start, stop)
    unfinished = [
        (work, launch)
        for launch in record.launches
        if launch.moment < stop.moment and not launch.awaited_by(start.moment)
        for work in launch.work
        if work.traced < start.moment
    ]
    awaited = [work for work, launch in unfinished if launch.awaited_by(stop.moment)]
    # A region that launches earlier work pays for compiling it, even if it does not wait.
    if awaited or any(launch.moment > start.moment for _, launch in unfinished):
        yield _claim("XLA104", start, is_benchmark and _real(awaited))

    if any(one.is_new and start.moment < one.moment < stop.moment for one in record.launches):
        warm = {work.node for work in record.work if work.launched_by(start.moment)}
        own = _real(record.work_between(start, stop))
        cold = {work.node for work in own if work.launched_by(stop.moment)} - warm
        yield _claim("XLA105", start, is_benchmark and cold)


def _dropped(record: Record, start: Clock, stop: Clock) -> Iterator[Claim]:
    """The timed result "is thrown away before any barrier, so it never runs"."""
    for work in _real(record.work_between(start, stop)):
        if work.dropped_by(stop.moment):
            yield Claim("XLA106", work.died_at, due=True)


def _at_read(record: Record, read: Read) -> Iterator[Claim]:
    """A read of "a pending, computed tensor", or one "in every step, after the barrier".

    A copy counts "in a loop or when a later barrier runs the same work again". Except a read in a
    step closure, and a total "read once after the step loop, when only a few scalar ops are still
    pending".
    """
    if read.in_closure:
        return
    barriers, loop = _all(Barrier, record.events), record.loop_around(read)
    if read.computed:
        repeated = any(
            barrier.moment > read.moment and set(barrier.computed) & set(read.computed)
            for barrier in barriers
        )
        after_loop = not loop and any(one.passes[-1].moment < read.moment for one in record.loops)
        is_total = after_loop and all(work.is_scalar for work in read.computed)
        if read.function not in _COPIES or repeated or loop:
            yield _claim(_READ_CODES[read.function], read, not is_total)
    if loop and _waits_for_a_barrier(read, barriers):
        launches = [launch for barrier in barriers for launch in barrier.launches]
        in_every_step = all(
            any(
                one.row == read.row and one.stalled and one.source in launches
                for one in _all(Read, events)
            )
            for events in _each_pass(record, loop)
        )
        yield _claim("XLA204", read, in_every_step and read.source and _computes(read.source.work))


def _computes(work: list[Work]) -> bool:
    return any(one.is_computed for one in work)


def _trains(work: list[Work]) -> bool:
    return any(one.function == "backward" for one in work)


def _waits_for_a_barrier(read: Read, barriers: list[Barrier]) -> bool:
    first = min((launch.moment for launch in read.launches), default=read.moment)
    return read.stalled or (
        bool(read.launches)
        and any(
            launch.moment < first and not launch.awaited_by(first)
            for barrier in barriers
            for launch in barrier.launches
        )
    )


def _at_barriers(record: Record) -> Iterator[Claim]:
    """A barrier is only needless if no visit to its line has a use for it."""
    barriers = _all(Barrier, record.events)
    visits: dict[int, list[set[Claim]]] = {}
    for barrier, after in itertools.zip_longest(barriers, barriers[1:]):
        if barrier.maker in ("call", "optimizer"):
            visits.setdefault(barrier.row, []).append(set(_at_barrier(record, barrier, after)))
    for made in visits.values():
        always = set.intersection(*made)
        yield from (one._replace(due=one.due and one in always) for one in set.union(*made))


def _at_barrier(record: Record, barrier: Barrier, after: Barrier | None) -> Iterator[Claim]:
    """It has nothing pending, splits two pieces of work, or doubles a loader's.

    Except one that a timer, a read or a closure needs, one that "separates set-up from the
    steps", and "one barrier in each pass of a loop".
    """
    following = (after and record.between(barrier, after)) or []
    between = [event for event in following if not isinstance(event, Pass)]
    loop = record.loop_around(barrier)
    in_its_pass = next(
        (events for events in (_each_pass(record, loop) if loop else []) if barrier in events), None
    )
    is_excepted = (
        barrier.runs_closures
        or _precedes_clock(record, barrier)
        or _ends_set_up(record, barrier, after)
        or (in_its_pass is not None and _all(Barrier, in_its_pass) == [barrier])
    )
    if not barrier.launched:
        yield _claim("XLA302", barrier, not barrier.launches and not is_excepted)
    # The loader's barrier comes after the `for` line is reached again.
    ends_step = loop and after and after.maker == "loader" and after.row == loop.passes[0].row
    if ends_step and not after.launched:
        yield _claim("XLA303", barrier, not between and not is_excepted)
    if after and _real(barrier.launched) and _real(after.launched):
        is_needed = any(
            (isinstance(event, Read) and not event.in_closure and event.source in barrier.launches)
            or not (isinstance(event, Read | Clock) or event.launches)  # a wait
            or (isinstance(event, Clock) and not record.work_between(barrier, event))
            for event in between
        )
        in_one_step = ends_step or following == between
        is_free = not between and not is_excepted and not _warms_up(record, barrier)
        if not is_needed:
            yield _claim("XLA301", barrier, is_free and in_one_step)


def _precedes_clock(record: Record, barrier: Barrier) -> bool:
    return any(
        clock.moment > barrier.moment and not record.work_between(barrier, clock)
        for clock in _all(Clock, record.events)
    )


def _ends_set_up(record: Record, barrier: Barrier, after: Barrier | None) -> bool:
    """Nothing has been computed yet, or steps begin before the next barrier."""
    if not _computes([work for work in record.work if work.traced < barrier.moment]):
        return True
    if after is None or record.loop_around(barrier):
        return False
    starts_training = _trains(after.launched) and not _trains(barrier.launched)
    return after.maker == "step" or starts_training or bool(_loops_between(record, barrier, after))


def _warms_up(record: Record, barrier: Barrier) -> bool:
    """A later timer launches the very graph that this barrier had compiled."""
    graphs = {launch.graph for launch in barrier.launches}
    return any(
        barrier.moment < start.moment < launch.moment < stop.moment and launch.graph in graphs
        for start, stop in record.timers
        for launch in record.launches
    )


def _at_loop(record: Record, loop: Loop) -> Iterator[Claim]:
    """A step loop "with no barrier whose graph grows in every pass".

    Except "a bounded loop inside one computation", which any loop might be that neither trains
    nor takes batches, or that lies in another.
    """
    passes = _each_pass(record, loop)
    largest = [
        max((launch.nodes for event in events for launch in event.launches), default=0)
        for events in passes
    ]
    grows = [
        not _all(Barrier, passes[number - 1] + passes[number])
        and (
            loop.passes[number + 1].pending_nodes > loop.passes[number].pending_nodes
            or largest[number] > largest[number - 1]
        )
        for number in range(1, len(passes))
    ]
    if any(grows):
        work = record.work_between(loop.passes[0], loop.passes[-1])
        takes_steps = loop.over_batches or _trains(work)
        is_outermost = not record.loop_around(loop.passes[0])
        yield _claim("XLA304", loop.passes[0], all(grows) and takes_steps and is_outermost)
