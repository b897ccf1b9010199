"""Whether a timer or a step loop could be judged, and what stood in the way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xlalint.analysis.facts import (
    Barrier,
    Event,
    Facts,
    Loop,
    May,
    Obstacle,
    Op,
    Read,
    Timer,
    Unplaced,
    Unseen,
    Wait,
)
from xlalint.coverage import Judgement, Standing, Subject, on_unknown_device
from xlalint.models import guesses
from xlalint.rule import Tally
from xlalint.source.positions import statement_row

from ._loops import has_barrier, unseen_launches
from ._pace import missed
from ._timers import runs_a_test, says, unseen_calls_before

_NO_SETTING = "no setting settles this"
_TIMER, _LOOP = Subject.TIMER, Subject.STEP_LOOP


def tally_timers(facts: Facts) -> Iterator[Tally]:
    # The others' names are in many a file that has no use for them.
    for timer in facts.timers if facts.uses_device or facts.runtime.has_barriers else ():
        is_wanted = not (timer.is_limit or runs_a_test(facts, timer))
        if is_wanted and (judgement := _of_timer(facts, timer)):
            yield Tally(timer.stop.site, judgement)


def _of_timer(facts: Facts, timer: Timer) -> Judgement | None:
    region = timer.began, timer.ended
    unseen = [one for one in facts.events.of(Unseen, *region) if one.may is not May.TRACE]
    if missed(facts, timer, timer.pending) or missed(facts, timer, timer.in_flight):
        if says(facts, timer, guesses.times_the_host):
            return _by_name(_TIMER, "times the host, as in `compile_time`")
        return Judgement(_TIMER, Standing.REPORTED)
    if timer.work or timer.earlier:
        is_open = timer.in_doubt or timer.pending or timer.in_flight
        if unseen and is_open and not _ends_in_read(timer) and not _ends_in_wait(facts, timer):
            return _kept_silent_by(_TIMER, unseen)
        return Judgement(_TIMER, Standing.CHECKED)
    if facts.events.of(Wait, *region) and _ends_in_wait(facts, timer):
        return Judgement(_TIMER, Standing.CHECKED)
    if facts.events.of(Unplaced, *region):
        return on_unknown_device(_TIMER)
    calls = [one for one in unseen if one.obstacle is not Obstacle.VALUE and May.LAUNCH in one.may]
    is_for_device = facts.events.of(Barrier, *region)
    calls = [one for one in calls if is_for_device or one.given_tensors or one.may_be_a_step]
    return _kept_silent_by(_TIMER, calls) if calls else None


def _ends_in_read(timer: Timer) -> bool:
    last = next(one for one in timer.stop.event.past() if isinstance(one, Op | Read | Unseen))
    return isinstance(last, Read) and last.may_wait


def _ends_in_wait(facts: Facts, timer: Timer) -> bool:
    """With no barriers, that is all that it takes."""
    past = (one for one in timer.stop.event.past() if isinstance(one, Op | Wait))
    return not facts.runtime.has_barriers and isinstance(next(past, None), Wait)


def _by_name(subject: Subject, meaning: str) -> Judgement:
    cause = f"its name or label says that it {meaning}"
    return Judgement(subject, Standing.IN_DOUBT, cause, "if it does not, reword that")


def warmed_unseen(facts: Facts, timer: Timer) -> Judgement | None:
    calls = unseen_calls_before(facts, timer)
    return _kept_silent_by(_TIMER, calls, "warm its work up") if calls else None


def tally_loop(loop: Loop, *, is_reported: bool) -> Iterator[Tally]:
    if is_reported:
        yield Tally(loop.site, Judgement(_LOOP, Standing.REPORTED))
    elif loop.takes_steps and not loop.in_network and not loop.place.implicit:
        if _has_own(loop, (op for op in loop.events(Op) if op.in_network or op.trains)):
            unseen = unseen_launches(loop)
            if has_barrier(loop):
                unseen = _hiding_reads(loop, unseen)
            checked = Judgement(_LOOP, Standing.CHECKED)
            yield Tally(loop.site, _kept_silent_by(_LOOP, unseen) if unseen else checked)
        elif _has_own(loop, (one for one in loop.events(Unplaced) if one.heavy)):
            yield Tally(loop.site, on_unknown_device(_LOOP))


def tally_lazy_loop(loop: Loop, *, is_reported: bool) -> Iterator[Tally]:
    """For a runtime that runs what is asked for. A loop that asks for anything can be judged."""
    if is_reported or not loop.waits:
        tallies = tally_loop(loop, is_reported=is_reported)
        yield from (one for one in tallies if one.judgement.standing > Standing.UNKNOWN_DEVICE)
    elif any(tally_loop(loop, is_reported=False)):
        yield Tally(loop.site, Judgement(_LOOP, Standing.CHECKED))


def _has_own(loop: Loop, events: Iterable[Event]) -> bool:
    """Whether any lies in no step loop inside this one."""
    depth = len(loop.place.iterations) + 1
    return any(
        not any(one.loop.takes_steps and not one.loop.in_network for one in inner)
        for inner in (event.place.iterations[depth:] for event in events)
    )


def _hiding_reads(loop: Loop, unseen: list[Unseen]) -> list[Unseen]:
    """Those that stand between a read and its barrier, and but for which it might be reported."""
    calls = [one for one in unseen if one.obstacle is not Obstacle.LOADER]
    for read in loop.events(Read) if calls else ():
        if read.is_reportable and read.may_run and not read.pending:
            since = max((one.at for one in loop.events(Barrier, until=read.at)), default=loop.at)
            if between := [one for one in calls if since < one.at < read.at]:
                return between
    return []


def _kept_silent_by(
    subject: Subject, events: list[Unseen], doing: str = "launch or wait"
) -> Judgement:
    event = next((one for one in reversed(events) if May.LAUNCH in one.may), events[-1])
    site = event.handed_over or event.place.site
    where = f"{site.file.source.path.name}:{statement_row(site)}"
    if event.obstacle is Obstacle.LOADER:
        cause = f"the iterable at {where} is not known, and may be a loader that makes barriers"
        remedy = f"{_NO_SETTING}: lint it in one project with the code that calls it"
    elif event.obstacle is Obstacle.COMPILER:
        cause = f"the compiled function at {where} may launch work by itself"
        remedy = _NO_SETTING
    elif event.obstacle is Obstacle.CALLBACK:
        cause = f"{where} hands a library a function that may {doing}, whenever it is called"
        remedy = "if it is not called here, list the library's function under `neither`"
    elif event.obstacle is Obstacle.VALUE or event.place.implicit or not event.callee:
        cause = f"what happens at {where} depends on a value that is not known, and may {doing}"
        remedy = _NO_SETTING
    else:
        why = "lies past a limit" if event.obstacle is Obstacle.LIMIT else "could not be resolved"
        cause = f"the call of `{event.callee}` at {where} {why}, and may {doing}"
        name = event.callee if "." in event.callee else f"*.{event.callee}"
        remedy = f"list `{name}` under `barriers`, `waits` or `neither` in `[tool.xlalint.effects]`"
    return Judgement(subject, Standing.IN_DOUBT, cause, remedy)
