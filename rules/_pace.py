"""Whether work that is unfinished at a timer's stop is enough to make its number wrong."""

from __future__ import annotations

from collections.abc import Sequence

from xlalint.analysis.facts import Facts, Loop, LoopKind, May, Op, Timer, Weight
from xlalint.rule import Launches

from ._loops import may_launch_otherwise, unseen_launches

# A queue holds tens of calls on JAX and about a thousand kernels on CUDA. Then the host waits.
_FILLS_THE_QUEUE = 2000


def missed(facts: Facts, timer: Timer, unfinished: Sequence[Op]) -> Sequence[Op]:
    """The part of it that does."""
    if facts.runtime.has_barriers or not unfinished:
        return _missed_with_barriers(timer, unfinished)
    if _is_running_total(timer) or _is_lap(facts, timer):
        return ()
    left = {*timer.pending, *timer.in_flight, *(op for one in timer.dropped for op in one.work)}
    finished = [op for op in timer.work if op not in left]
    if finished or any(op.weight is Weight.HEAVY for op in timer.work):
        unfinished = [op for op in unfinished if op.weight is Weight.HEAVY]
    queues = facts.runtime.launches is Launches.AT_ONCE
    long = [loop for loop in timer.loops if queues and _is_long_run(loop)]
    return [
        op
        for op in unfinished
        if not any(one.loop in long for one in op.place.iterations)
        and not _is_last_pass(timer, op, finished)
    ]


def _is_running_total(timer: Timer) -> bool:
    """It holds whole passes of a loop that waits, or all of them so far."""
    step = timer.step
    return bool(step and timer.began < step.began and step.loop.waits)


def _is_lap(facts: Facts, timer: Timer) -> bool:
    """What it leaves to the next pass, it has paid for the pass before."""
    step = timer.step
    return step is not None and any(
        any(op.place.is_same_code(own.place) for op in other.earlier for own in other.in_flight)
        for other in step.loop.events(Timer)
        if other.stop.site == timer.stop.site
    )


def _is_long_run(loop: Loop) -> bool:
    """An epoch, or so many passes that what is left in the queue is of no account."""
    if not loop.takes_steps:
        return False
    is_epoch = loop.over is not LoopKind.COUNT and loop.trains and loop.trips is None
    return bool(is_epoch or loop.inner_training or (loop.trips or 0) >= _FILLS_THE_QUEUE)


def _is_last_pass(timer: Timer, op: Op, finished: list[Op]) -> bool:
    """Of a loop whose earlier passes are finished."""
    in_loop = any(one.loop in timer.loops and one.loop.takes_steps for one in op.place.iterations)
    return in_loop and any(one.place.is_same_code(op.place) for one in finished)


def _missed_with_barriers(timer: Timer, unfinished: Sequence[Op]) -> Sequence[Op]:
    """Over a loop with barriers that waits now and then, the host cannot be far ahead."""
    paced = [loop for loop in timer.loops if unfinished and _is_paced(loop)]
    # Once a device loader's queue is full, the time from one step to the next is true.
    step = timer.step
    if step and step.loop.over is LoopKind.DEVICE_LOADER and timer.start.clock.step is not step:
        paced.append(step.loop)
    # The time since a run began is short of one step at most, if the steps are read.
    if step and timer.began < step.loop.at and step.loop.waits and timer.place.in_few(step):
        paced.append(step.loop)
    if not paced:
        return unfinished
    return [
        work
        for work in unfinished
        if work.weight is Weight.HEAVY
        and not any(one.loop in paced for one in work.place.iterations)
    ]


def _is_paced(loop: Loop) -> bool:
    if not loop.takes_steps:
        return False
    if any(May.WAIT in one.may for one in unseen_launches(loop)):
        return True
    return loop.waits and (loop.has_barrier or may_launch_otherwise(loop))
