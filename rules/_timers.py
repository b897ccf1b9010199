"""Which timers make a claim about the device, and the parts that their findings share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from xlalint.analysis.facts import (
    Barrier,
    Begin,
    Facts,
    Launch,
    Loop,
    LoopKind,
    NetworkPlaced,
    Op,
    Place,
    Read,
    ReadKind,
    Timer,
    Unseen,
    Upload,
)
from xlalint.analysis.python.syntax import wording
from xlalint.models import guesses
from xlalint.models.guesses import Guesser
from xlalint.rule import Role
from xlalint.source.tree import Site

from ._evidence import Related, call_probes, main_work, traced_at

_FEW_EPOCHS = 5
_PASSES_OF_A_BENCHMARK = 2000  # that is not divided by them
_LINES_OF_A_BENCHMARK = 25  # that compute, outside a network


def device_timers(facts: Facts) -> Iterator[Timer]:
    """All but timeouts, and timers whose own words say that they are for the host."""
    for timer in facts.timers:
        has_work = timer.work or timer.earlier
        # An object's age, as a method that nothing calls gives it, holds all of its set-up.
        is_age = not facts.runtime.has_barriers and facts.events.of(Begin, timer.began, timer.ended)
        if (
            has_work
            and not (timer.is_limit or is_age)
            and not says(facts, timer, guesses.times_the_host)
            and not runs_a_test(facts, timer)
        ):
            yield timer


def runs_a_test(facts: Facts, timer: Timer) -> bool:
    """As a runner of self-checks does, to say how long each took."""
    if not timer.work or timer.is_rate or any(loop.takes_steps for loop in timer.loops):
        return False
    place = timer.work[0].place
    calls = place.calls[place.shared_depth(timer.stop.clock) :]
    return any(guesses.is_test(facts.at(timer.stop.site), call.name) for call in calls[:1])


def says(facts: Facts, timer: Timer, guess: Callable[[Guesser, Iterable[str]], bool]) -> bool:
    return guess(facts.at(timer.stop.site), timer.words)


def is_benchmark(facts: Facts, timer: Timer) -> bool:
    """Not a time that is logged in every step, nor the total of a whole run."""
    loops = (loop for loop in timer.loops if loop.takes_steps and not loop.in_network)
    steps = [loop for loop in loops if loop.events(Op) or loop.has_barrier or loop.waits]
    sets_up = facts.events.of(NetworkPlaced, timer.began, timer.ended)
    is_row = is_row_of_a_sweep(facts, timer)
    is_result = is_row or _is_averaged(facts, timer)
    if sets_up or (_is_logged_each_step(timer, steps) and not is_result):
        return False
    if not (facts.runtime.has_barriers or timer.is_rate) and (
        _is_a_phase(facts, timer) or _is_a_job(facts, timer, steps)
    ):
        return False
    over_data = [loop for loop in steps if loop.over is not LoopKind.COUNT or loop.events(Upload)]
    if runs := [loop for loop in steps if loop.inner_training]:
        # Over many epochs, the first steps are of no account.
        is_short = runs[0].has_at_most(_FEW_EPOCHS)
        return is_short and timer.is_rate and not (timer.step or timer.place.in_uncalled_function)
    if any(loop.trains for loop in over_data):
        # One pass over the data may be an epoch of a caller's run.
        return timer.is_rate and not (timer.step or timer.place.in_uncalled_function)
    if timer.is_rate or is_row:
        return True
    file = guesses.words(timer.stop.site.file.source.path.stem)
    if guesses.times_a_self_check(facts.at(timer.stop.site), [*timer.words, file]):
        return False
    if not steps:
        return True
    # A training loop of a written-out length, on one batch, is there to be timed.
    training = [loop for loop in steps if loop.trains]
    if training and training[0].trips is None:
        return False
    if training and says(facts, timer, guesses.says_finished):
        return False
    return not (over_data or says(facts, timer, guesses.times_a_whole_run))


def unseen_calls_before(facts: Facts, timer: Timer) -> list[Unseen]:
    """Those on the way to its start that could have run its work."""
    calls = facts.events.of(Unseen, 0, timer.began)
    if all(op.build for op in timer.cold):  # it takes that very function
        since = min((op.build.at for op in timer.cold if op.build), default=0)
        calls = [one for one in calls if one.given_code and one.at > since]
    else:
        calls = [one for one in calls if one.may_warm_up]
    past = set(timer.start.event.past()) if calls else set()
    return [one for one in calls if one in past]


def _is_logged_each_step(timer: Timer, inner: Sequence[Loop]) -> bool:
    step = timer.step
    if not step or not any(step in place.iterations for place in timer.shown):
        return False
    # A loop over settings, each with its own repeats, is a row of benchmarks.
    repeats = any(loop.over is LoopKind.COUNT and loop is not step.loop for loop in inner)
    over_settings = step.loop.over is not LoopKind.COUNT or step.loop.events(NetworkPlaced)
    return not (repeats and over_settings) or step.loop.inner_training


def is_row_of_a_sweep(facts: Facts, timer: Timer) -> bool:
    """Each setting has its own number. With barriers each would compile, and so show that."""
    rows = [one for one in timer.place.iterations[-1:] if _is_written_out(one.loop)]
    is_shown = any(row in place.iterations for row in rows for place in timer.shown)
    if facts.runtime.has_barriers or not is_shown:
        return False
    site = rows[0].loop.site
    return not guesses.lists_inputs(facts.at(site), wording(getattr(site.node, "iter", site.node)))


def _is_written_out(loop: Loop) -> bool:
    return loop.over is LoopKind.SWEEP or (loop.over is LoopKind.DATA and loop.unrolled)


def _is_averaged(facts: Facts, timer: Timer) -> bool:
    """The mean of its samples is printed after a loop that does not train."""
    step = timer.step
    if facts.runtime.has_barriers or not step or step.loop.trains or not timer.is_rate:
        return False
    if timer.began < step.began:
        return False  # a progress meter's lap
    return any(all(one.loop is not step.loop for one in at.iterations) for at in timer.shown)


def _is_a_job(facts: Facts, timer: Timer, steps: Sequence[Loop]) -> bool:
    """The total of a script, a simulation or a solver that tests its results; or an unused one."""
    is_used = timer.shown or timer.is_kept or timer.place.calls
    reads = facts.events.of(Read, timer.began, timer.ended)
    tests = (one for one in reads if one.kind is ReadKind.TEST and one.may_wait)
    lines = {op.place.site.statement for op in timer.work if not op.in_network}
    passes = max((loop.trips or 0 for loop in steps), default=0)
    is_long = any(tests) or len(lines) > _LINES_OF_A_BENCHMARK or passes > _PASSES_OF_A_BENCHMARK
    return not is_used or is_long or says(facts, timer, guesses.times_a_script)


def _is_a_phase(facts: Facts, timer: Timer) -> bool:
    """Of set-up or of a training step, or one that is added up and logged by an outer loop."""
    step = timer.step
    if step and step.loop.trains and step.loop.over is not LoopKind.COUNT:
        return True
    runs = [one for one in timer.place.iterations[:-1] if one.loop.over is LoopKind.COUNT]
    logs = (one for one in runs if any(one in place.iterations for place in timer.shown))
    return any(not one.loop.trips for one in logs) or says(facts, timer, guesses.times_set_up)


def probes(timer: Timer, work: Sequence[Op]) -> dict[str, Site]:
    return {**end_probes(timer), Role.WORK: traced_at(main_work(work), timer.stop.clock)}


def end_probes(timer: Timer) -> dict[str, Site]:
    return {
        Role.START_CLOCK: timer.start.clock.site,
        Role.STOP_CLOCK: timer.stop.clock.site,
        Role.START: timer.start.site,
        Role.STOP: timer.stop.site,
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
    if launch := last_launch(timer):
        related.insert(1, (launch.seen_by(timer.stop.clock), launch_text))
    return related


def last_launch(timer: Timer) -> Place | None:
    for event in timer.stop.event.past():
        if isinstance(event, Launch) or (isinstance(event, Barrier) and event.live):
            return event.place
    return None
