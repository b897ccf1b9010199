"""What the rules' definitions say of a record of JAX or MLX.

As in `tests.oracle.claims`, a claim is allowed where the runtime bears it out, and due where none
of the definition's exceptions might apply. Nothing here may follow what the rules' code does.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tests.oracle.claims import Claim
from tests.oracle.runtimes.record import NEVER, Clock, Compile, Loop, Record, Timer, Work

# Fewer passes than this may be "a small, bounded set of shapes".
_MANY_PASSES = 8
# JAX's host gets no further ahead of the device, so "a long loop is nearly right".
_RUN_AHEAD = 32


def claims(record: Record) -> Iterator[Claim]:
    for timer in record.timers:
        if timer.stop.is_traced:
            yield _claim("XLA107", timer.stop, due=True)
            continue
        yield from _at_stop(record, timer)
        yield from _at_start(record, timer)
        yield from _dropped(record, timer)
    for loop in record.loops:
        yield from _growing(record, loop)
        yield from _recompiling(record, loop)


def _claim(code: str, place: Clock | Loop, due: object = False) -> Claim:
    return Claim(code, frozenset({place.row}), bool(due))


def _own(record: Record, timer: Timer) -> list[Work]:
    return [work for work in record.work if timer.holds(work.made)]


def _heavy(work: list[Work]) -> bool:
    return any(one.is_heavy for one in work)


def _loops_in(record: Record, timer: Timer) -> list[Loop]:
    return [loop for loop in record.loops if timer.holds(loop.edges[0])]


def _at_stop(record: Record, timer: Timer) -> Iterator[Claim]:
    """The timer stops while work from its region is still pending, or in flight.

    Except "a running rate with a read now and then", and "a step that reads only the loss".
    """
    own, end = _own(record, timer), timer.stop.moment
    waits = [work.awaited for work in own if work.awaited < end]
    keeps_up = any(loop.holds(one) for loop in _loops_in(record, timer) for one in waits)
    trains = any(map(timer.holds, record.updates))
    is_excepted = keeps_up or (trains and waits)

    traced = [work for work in own if work.launched > end]
    pending = [work for work in traced if work.dropped > end]
    # Dropped work is in no graph, but with no launch since, the timer did measure its tracing.
    last_launch = max((work.launched for work in own if work.launched < end), default=0)
    if pending or any(work.made > last_launch for work in traced):
        yield _claim("XLA101", timer.stop, _heavy(pending) and not is_excepted)
    if in_flight := [work for work in own if work.launched < end < work.awaited]:
        is_short = len(in_flight) <= _RUN_AHEAD
        yield _claim("XLA102", timer.stop, _heavy(in_flight) and is_short and not is_excepted)


def _at_start(record: Record, timer: Timer) -> Iterator[Claim]:
    """The region pays for earlier work, or its own "has not run before" and is compiled.

    Except a time "that is logged on every pass", and "the total of a whole run".
    """
    began, own = timer.start.moment, _own(record, timer)
    is_benchmark = (
        sum(other.start.row == timer.start.row for other in record.timers) == 1
        and not any(loop.holds(began) for loop in record.loops)
        and (timer.is_averaged or not _loops_in(record, timer))
        and _heavy([work for work in own if timer.holds(work.launched)])
    )
    if paid := [work for work in record.work if work.made < began and timer.holds(work.awaited)]:
        yield _claim("XLA104", timer.start, is_benchmark and _heavy(paid))

    compiles = [
        one
        for one in record.compiles
        if timer.holds(one.moment)
        or timer.holds(min((work.launched for work in one.outputs), default=NEVER))
    ]
    if compiles:
        is_cold = any(one.build for one in compiles) or (own and own[0].is_first)
        yield _claim("XLA105", timer.start, is_benchmark and is_cold)


def _dropped(record: Record, timer: Timer) -> Iterator[Claim]:
    """The timed result "is thrown away before any barrier, so it never runs"."""
    for work in _own(record, timer):
        if timer.holds(work.dropped):
            yield Claim("XLA106", work.dropped_at, work.is_heavy)


def _growing(record: Record, loop: Loop) -> Iterator[Claim]:
    """A step loop "with no barrier whose graph grows in every pass".

    Except "a bounded loop inside one computation", which any loop might be that does not train.
    """
    end = loop.edges[-1]
    held = [work.made for work in record.work if min(work.launched, work.dropped) > end]
    if len(loop.passes) > 1 and all(any(made in one for made in held) for one in loop.passes):
        evaluates = any(loop.holds(work.launched) for work in record.work)
        is_long = len(loop.passes) >= _MANY_PASSES
        trains = any(map(loop.holds, record.updates))
        yield _claim("XLA304", loop, trains and is_long and not evaluates)


def _recompiling(record: Record, loop: Loop) -> Iterator[Claim]:
    """One call compiles in each pass, but for those that an earlier call happens to have warmed."""
    by_call: dict[tuple, dict[range, Compile]] = defaultdict(dict)
    for one_pass in loop.passes:
        for one in record.compiles:
            if one.moment in one_pass:
                by_call[one.rows, one.build and one.build.rows][one_pass] = one
    rows: dict[str, set[int]] = defaultdict(set)
    for passes in by_call.values():
        if len(passes) >= max(2, 0.7 * len(loop.passes)):
            code, at = _cause(list(passes.values()))
            rows[code].update(at)
    for code, at in rows.items():
        yield Claim(code, frozenset(at), len(loop.passes) >= _MANY_PASSES)


def _cause(compiles: list[Compile]) -> tuple[str, tuple[int, ...]]:
    """What is new each time, and the rows that may be reported for it."""
    last = compiles[-1]
    builds = {one.build for one in compiles} - {None}
    if len({build.function for build in builds}) > 1:
        return "XLA404", last.build.rows
    if len({one.shapes for one in compiles}) > 1:
        return "XLA401", last.rows
    if len({one.constants for one in compiles}) > 1:
        return "XLA402", last.rows
    if len(builds) > 1:
        return "XLA404", last.build.rows
    # Op by op, it is a new body for `scan` and the like, or a number in the op itself.
    return "XLA404" if last.traces_program and not builds else "XLA402", last.rows
