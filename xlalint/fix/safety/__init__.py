"""Decide whether a fix is safe. It is, only if every check passes each time that it would run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from xlalint.analysis.facts import Inside
from xlalint.findings import Edit, Fix, Footprint
from xlalint.fix import stretches
from xlalint.fix.footprint import with_footprints
from xlalint.fix.points import Point
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import ranks, steps
from xlalint.fix.safety.callers import WaysIn


class Action(Enum):
    """What the edits do at the point."""

    ADD_BARRIER = auto()
    ADD_BARRIER_TO_READ = auto()  # where the read runs a graph of its own anyway
    REMOVE_BARRIER = auto()
    KEEP_RESULT = auto()  # for a barrier that is there
    ADD_WAIT = auto()  # after a barrier that is there
    ADD_CLOSURE = auto()
    # These two are for a runtime without barriers.
    WAIT_ANYWHERE = auto()  # it cannot fail, whoever calls the code
    WAIT_IN_PLAIN_CODE = auto()  # it may, under a compiler or for a caller that was not seen


_MOVE_A_BARRIER = (Action.ADD_BARRIER, Action.ADD_BARRIER_TO_READ, Action.REMOVE_BARRIER)


def assessed(
    message: str, edits: Iterable[Edit], point: Point, action: Action, doubts: Iterable[str] = ()
) -> Fix:
    """`doubts` are those that the caller has already. Raises NoFix where it would surely harm."""
    ways_in = WaysIn(point)
    reasons = [*_device_doubts(point), *filter(None, doubts)]
    moves_barrier = action in _MOVE_A_BARRIER
    if action is not Action.ADD_CLOSURE:
        reasons += ranks.doubts(point, ways_in)
    if moves_barrier:
        reasons += _barrier_doubts(point, action)
    suits_any = not moves_barrier and action is not Action.WAIT_IN_PLAIN_CODE
    if not suits_any:
        reasons += ways_in.doubts()
    callers = ways_in.summary(suits_any=suits_any)
    fix = Fix(message, not reasons, tuple(edits), next(iter(reasons), ""), callers)
    return with_footprints(fix, [_footprint(point, action)])


def _footprint(point: Point, action: Action) -> Footprint:
    """A new barrier can only lift the doubts below, so of those only a rate's has a stretch."""
    program = point.program
    walk = program.entry.source.path, point.runtime.name
    if action is Action.ADD_CLOSURE:  # with another barrier in the step, one at the read may do
        return Footprint(walk, program.paths, (), tuple(stretches.of_steps(point)))
    changes = tuple(stretches.at_point(point, whole=action is Action.REMOVE_BARRIER))
    return Footprint(walk, program.paths, changes, (*changes, *stretches.of_rates_around(point)))


def _device_doubts(point: Point) -> Iterator[str]:
    if not point.runtime.has_barriers:
        return  # its wait does nothing to work on another device
    evidence = [moment.latest.device for moment in point.moments]
    if any(each.assumed for each in evidence) or not any(each.requests for each in evidence):
        yield f"the device is only assumed to be {point.runtime.device.title}"


def _barrier_doubts(point: Point, action: Action) -> Iterator[str]:
    adds = action is not Action.REMOVE_BARRIER
    program = point.program
    for moment in point.moments:
        if adds and Inside.COMPILED in moment.place.inside:
            raise NoFix("a barrier would split the graph that `step` or `compile` keeps whole")
        if adds and Inside.CLOSURE in moment.place.inside:
            raise NoFix("a barrier cannot go inside a step closure")
    replaces_read = action is Action.ADD_BARRIER_TO_READ
    if adds and steps.cuts_training_step(point, replaces_read=replaces_read):
        yield "it would cut a training step into more graphs"
    if any(one.earliest.closures_queued or one.latest.closures_queued for one in point.moments):
        yield "it would change when a step closure runs"
    if any(steps.seeded_draw_follows(program, moment) for moment in point.moments):
        yield "a seeded run would draw other random numbers"
    if adds and any(steps.half_precision_crosses(program, moment) for moment in point.moments):
        yield "half-precision values would be rounded at the new barrier"
