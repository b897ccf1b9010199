"""Which timers make a claim about the device, and the parts that their findings share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from xlalint.analysis.facts import Facts, Op, Timer, Weight
from xlalint.analysis.places import Loop, LoopKind
from xlalint.models import vocabulary
from xlalint.rule import Role
from xlalint.source.tree import Site

from ._evidence import Related, call_probes, main_work, traced_at


def says(timer: Timer, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.search, timer.words))


def device_timers(facts: Facts) -> Iterator[Timer]:
    """All but timeouts, and timers whose own words say that they are for the host."""
    for timer in facts.timers:
        if not timer.is_limit and not says(timer, vocabulary.HOST_TIMER_WORDS):
            yield timer


def missed(timer: Timer, unfinished: Sequence[Op]) -> Sequence[Op]:
    """The unfinished work that makes the number wrong.

    Over a loop with barriers that waits now and then, the host cannot be far ahead of the device.
    """
    paced = [
        loop
        for loop in timer.loops
        if loop.takes_steps and (loop.blurred or (loop.waits and (loop.has_barrier or loop.unsure)))
    ]
    # Once a device loader's queue is full, the time from one step to the next is true.
    step = timer.step
    if step and step.loop.over is LoopKind.DEVICE_LOADER and timer.start.clock.step is not step:
        paced.append(step.loop)
    if not paced:
        return unfinished
    return [
        work
        for work in unfinished
        if work.weight is Weight.HEAVY
        and not any(one.loop in paced for one in work.place.iterations)
    ]


def is_benchmark(timer: Timer) -> bool:
    """Not a time that is logged in every step, nor the total of a whole run."""
    steps = [loop for loop in timer.loops if loop.takes_steps and not loop.in_network]
    if timer.sets_up or _is_logged_each_step(timer, steps):
        return False
    over_data = [loop for loop in steps if loop.over is not LoopKind.COUNT or loop.uploads]
    if any(loop.trains for loop in over_data) or any(loop.inner_training for loop in steps):
        return False
    if (
        any(loop.trains for loop in steps)
        and not timer.is_rate
        and says(timer, vocabulary.FINISHED_WORDS)
    ):
        return False
    return timer.is_rate or not (over_data or (steps and says(timer, vocabulary.WHOLE_RUN_WORDS)))


def _is_logged_each_step(timer: Timer, inner: Sequence[Loop]) -> bool:
    step = timer.step
    if not step or not any(step in place.iterations for place in timer.shown):
        return False
    # A loop over settings, each with its own repeats, is a row of benchmarks.
    repeats = any(loop.over is LoopKind.COUNT and loop is not step.loop for loop in inner)
    over_settings = step.loop.over is not LoopKind.COUNT or step.loop.places_network
    return not (repeats and over_settings) or step.loop.inner_training


def probes(timer: Timer, work: Sequence[Op]) -> dict[str, Site]:
    return {
        Role.START_CLOCK: timer.start.clock.site,
        Role.STOP_CLOCK: timer.stop.clock.site,
        Role.START: timer.start.site,
        Role.STOP: timer.stop.site,
        Role.WORK: traced_at(main_work(work), timer.stop.clock),
        **call_probes(timer.stop.clock),
    }


def evidence_at_stop(timer: Timer, work: Sequence[Op], text: str) -> Related:
    return [
        (timer.start.site, "the timer starts"),
        (traced_at(main_work(work), timer.stop.clock), text),
        (timer.stop.clock.site, "the clock is read here"),
    ]


def evidence_in_flight(timer: Timer, work: Sequence[Op], launch_text: str) -> Related:
    related = evidence_at_stop(timer, work, "traced here")
    if timer.launched_by:
        related.insert(1, (timer.launched_by.seen_by(timer.stop.clock), launch_text))
    return related
