"""What a barrier at some point would do to the work before and after it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xlalint.analysis.facts import Barrier, Draw, End, Iteration, Op, Place, Weight
from xlalint.fix.points import Moment, Point
from xlalint.fix.program import Program

_COMPUTED = (Weight.SCALAR, Weight.LIGHT, Weight.HEAVY)


def until_barrier(program: Program, place: Place, indices: Iterable[int]) -> Iterator[object]:
    """The events in one direction from a place, as far as a barrier that it cannot miss."""
    for event in map(program.events.__getitem__, indices):
        if isinstance(event, End):
            return
        if isinstance(event, Barrier):
            if all(guard in place.guards for guard in event.place.guards):
                return
        elif not (isinstance(event, Op) and event.place.excludes(place)):
            yield event


def _computed(program: Program, place: Place, indices: Iterable[int]) -> list[Op]:
    events = until_barrier(program, place, indices)
    return [one for one in events if isinstance(one, Op) and one.weight in _COMPUTED]


def _steps(place: Place) -> tuple[Iteration, ...]:
    return tuple(one for one in place.iterations if one.loop.takes_steps)


def _is_inside(inner: Place, outer: Place) -> bool:
    """Whether the first is in the step that the second is in."""
    return _steps(inner)[: len(_steps(outer))] == _steps(outer)


def cuts_training_step(point: Point, *, replaces_read: bool) -> bool:
    program = point.program
    return program.trains and any(_cuts(program, one, replaces_read) for one in point.moments)


def _cuts(program: Program, moment: Moment, replaces_read: bool) -> bool:
    place, position = moment.place, moment.latest.events
    later = range(position, len(program.events))
    before = _computed(program, place, reversed(range(position)))
    after = _computed(program, place, later) if before else []
    finished = next((at for at, work in enumerate(before) if work.updates_weights), len(before))
    unfinished = before[:finished]
    # Gradients are there, and their update is still to come.
    if any(work.trains for work in unfinished) and any(work.updates_weights for work in after):
        return True
    # A forward pass has begun, and its backward pass is still to come.
    for work in after:
        if work.trains and _is_inside(place, work.place):
            begun = [one for one in unfinished if _is_inside(one.place, work.place)]
            if any(_steps(work.place) or one.weight is Weight.HEAVY for one in begun):
                return True
            break
    # More work follows the training in this step, and would be a graph of its own.
    trained = [work for work in (unfinished if replaces_read else before) if work.trains]
    return (
        bool(_steps(place))
        and any(_is_inside(work.place, place) for work in trained)
        and any(_is_inside(work.place, place) for work in after)
    )


def seeded_draw_follows(program: Program, moment: Moment) -> bool:
    """Each barrier derives a new seed, so it changes every draw on the device that comes later."""
    start = moment.earliest.events
    ends = program.events.of(End, start)
    draws = program.events.of(Draw, start, ends[0].at if ends else len(program.events))
    return bool(draws) and program.mentions(program.runtime.calls.seeded)


def half_precision_crosses(program: Program, moment: Moment) -> bool:
    """A fused graph keeps extra bits between its ops, and a barrier rounds them away."""
    if not program.mentions(program.runtime.calls.half_precision):
        return False
    first, last = moment.earliest.events, moment.latest.events
    for op in _computed(program, moment.place, range(first, len(program.events))):
        crosses = op.oldest_pending and op.oldest_pending.at < last
        if crosses and (op.at >= last or any(one.loop.carries for one in op.place.iterations)):
            return True
    return False
