"""Find a rank's step loops, from what repeats in them, and keep their warm-up apart."""

from __future__ import annotations

import bisect
import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from xlalint.findings import Span
from xlalint.profile.places import CallStack, LoopSite
from xlalint.profile.trace import RankMoment, RankTrace
from xlalint.verify.probes.profiler import records

MIN_STEPS = 3
_MAX_WARM_UP = 3
# The profiler examines a few steps after the last compile, which slows them.
_EXAMINED_STEPS = 3
_PLENTY = 12
_OF_NETWORKS = ("__call__", "__init__", "setup")  # a loop of single ops there is over layers
# What marks a step, the most telling first.
_MARKS = {
    records.UPDATE: "optimizer steps",
    records.BARRIER: "barriers",
    records.CALL: "calls of a compiled function",
    records.LAUNCH: "launches",
    records.FEED: "batches",
    records.READ: "reads",
}


@dataclass
class ProfiledStep:
    moments: list[RankMoment]
    host_seconds: float
    seconds: float  # from one finish on the device to the next, since the host may run ahead

    @property
    def compiles(self) -> int:
        return sum(moment.activity.compiles for moment in self.moments)

    @property
    def compile_seconds(self) -> float:
        return sum(moment.activity.compile_seconds for moment in self.moments)

    @property
    def device_seconds(self) -> float:
        return sum(moment.device_seconds for moment in self.moments)


@dataclass
class Repetition:
    """The passes of a loop through its most telling mark."""

    site: LoopSite
    marks: list[RankMoment]

    @property
    def span(self) -> Span | None:
        return self.marks[0].stack.span_of(self.site)

    @property
    def is_in_library(self) -> bool:
        """One call of the user's makes all the steps, as a trainer's or a decoder's does."""
        mark = self.marks[0]
        return bool(mark.stack.library) and (not self.site.node or mark.activity.how == "pick")

    @property
    def marked_by(self) -> str:
        mark = self.marks[0]
        if "loader" in mark.stack.roles:
            return "the loader"
        return "tokens" if mark.activity.how == "pick" else _MARKS[mark.kind]


@dataclass(eq=False)
class StepLoop:
    repetition: Repetition
    steps: list[ProfiledStep]

    @functools.cached_property
    def warm_up(self) -> int:
        """How many steps. A loop that still compiles after its first few has only one."""
        compiling = 1
        while compiling < len(self.steps) and self.steps[compiling].compiles:
            compiling += 1
        if compiling > _MAX_WARM_UP or compiling == len(self.steps):
            return 1
        examined = self.steps[compiling : compiling + _EXAMINED_STEPS]
        is_spare = len(self.steps) - compiling >= _PLENTY and not any(s.compiles for s in examined)
        return compiling + _EXAMINED_STEPS * is_spare

    @property
    def steady(self) -> list[ProfiledStep]:
        return self.steps[self.warm_up :]

    @functools.cached_property
    def step_of(self) -> dict[RankMoment, int]:
        return {moment: at for at, step in enumerate(self.steps) for moment in step.moments}


def loop_of(moments: Sequence[RankMoment], loops: Sequence[StepLoop]) -> StepLoop | None:
    """The one that has most of these in its steps."""
    shares = {loop: sum(moment in loop.step_of for moment in moments) for loop in loops}
    return max((loop for loop in loops if shares[loop]), key=shares.__getitem__, default=None)


def is_librarys_own(moment: RankMoment, loops: Sequence[StepLoop]) -> bool:
    """Whether it comes from a library's step loop, by way of no more code of the user's."""
    loop = loop_of([moment], loops)
    return bool(
        loop
        and loop.repetition.is_in_library
        and moment.stack.frames == loop.repetition.marks[0].stack.frames
    )


def repetitions(trace: RankTrace) -> list[Repetition]:
    """The likeliest step loop first."""
    passes: dict[tuple[CallStack, str, str], list[RankMoment]] = defaultdict(list)
    for moment in trace.moments:
        if moment.kind in (records.UPDATE, records.FEED) or (
            moment.kind in _MARKS and (moment.launches or moment.activity.waits)
        ):
            passes[moment.stack, moment.kind, moment.activity.launched_op].append(moment)
    found: dict[LoopSite, Repetition] = {}
    for marks in sorted(_once_a_pass(passes.values()), key=_precedence):
        stack = marks[0].stack
        site = stack.loops[-1] if stack.loops else LoopSite(stack.frames, None)
        # A decoder that picks too few tokens may still read or upload many times for each.
        if marks[0].kind == records.FEED:
            marks = _continued(trace, marks)
        if len(marks) >= MIN_STEPS or (marks[0].activity.how == "pick" and not site.node):
            found.setdefault(site, Repetition(site, marks))
    return [each for each in found.values() if len(each.marks) >= MIN_STEPS]


def _once_a_pass(lines: Collection[list[RankMoment]]) -> Iterator[list[RankMoment]]:
    """One line may launch the same op many times, so an op counts if it is as common as most."""
    counts: dict[LoopSite, Counter[int]] = defaultdict(Counter)
    for marks in lines:
        if marks[0].activity.launched_op and marks[0].stack.loops:
            counts[marks[0].stack.loops[-1]][len(marks)] += 1
    for marks in lines:
        stack = marks[0].stack
        if not marks[0].activity.launched_op:
            yield marks
        elif stack.loops and stack.frames[len(stack.loops[-1].calls)].function not in _OF_NETWORKS:
            yield from [marks] * (len(marks) == counts[stack.loops[-1]].most_common(1)[0][0])


def _continued(trace: RankTrace, feeds: list[RankMoment]) -> list[RankMoment]:
    """They are seen only while ops are watched. Later, a read that came once with each will do."""
    trips = [moment for moment in trace.moments[feeds[0].index :] if moment.blocks]
    after = bisect.bisect(trips, feeds[-1].index, key=lambda moment: moment.index)
    passes = Counter(moment.stack for moment in trips[:after])
    stack = next((m.stack for m in trips[after:] if passes[m.stack] == len(feeds) - 1 > 0), None)
    later = [moment for moment in trips[after:] if moment.stack is stack][1:]
    return feeds + later if later and not later[0].activity.watched else feeds


def _precedence(marks: list[RankMoment]) -> tuple[int, bool, int, int]:
    mark = marks[0]
    # Single ops also repeat in a loop over layers, so a read tells more.
    rank = len(_MARKS) if mark.activity.launched_op else [*_MARKS].index(mark.kind)
    return rank, mark.activity.how != "pick", -len(marks), -mark.index


def find_step_loops(trace: RankTrace) -> list[StepLoop]:
    """A loop inside a step loop is part of its steps, and one around it runs epochs."""
    loops: list[StepLoop] = []
    taken: set[RankMoment] = set()
    for repetition in repetitions(trace):
        if taken.isdisjoint(repetition.marks) and taken.isdisjoint(
            members := _members(trace, repetition)
        ):
            taken.update(members)
            loops.append(StepLoop(repetition, _steps(trace, repetition.marks, members)))
    return loops


def _members(trace: RankTrace, repetition: Repetition) -> list[RankMoment]:
    site, last = repetition.site, repetition.marks[-1]
    is_inside = functools.cache(
        lambda stack: (
            site in stack.loops if site.node else stack.frames[: len(site.calls)] == site.calls
        )
    )
    members = [moment for moment in trace.moments if is_inside(moment.stack)]
    if not site.node:  # a library's loop also calls the user's code from other lines
        members = trace.moments[members[0].index : members[-1].index + 1]
    if not any(moment.ends_tracing for moment in members):
        # Its steps only trace, and the first launch after it pays for them all.
        later = (moment for moment in trace.moments[last.index :] if moment.launches)
        members += [*filter(None, [next(later, None)])]
    return members


def _steps(
    trace: RankTrace, marks: list[RankMoment], members: list[RankMoment]
) -> list[ProfiledStep]:
    """A step ends at its mark, or at the launch that follows that."""
    has_barrier = any(moment.kind == records.BARRIER for moment in members)
    steps, start, last_finish = [], 0, 0.0
    places = [bisect.bisect_left(members, mark.index, key=lambda m: m.index) for mark in marks]
    for place, following in zip(places, [*places[1:], len(members)], strict=True):
        launches = (
            at
            for at in range(place, following)
            if (members[at].kind == records.BARRIER if has_barrier else members[at].launches)
        )
        end = next(launches, place) + 1
        moments, start = members[start:end], end
        began, host_seconds = _host_time(trace, moments)
        finish = max(moments[-1].activity.ended, *(moment.finished or 0.0 for moment in moments))
        elsewhere = moments[-1].activity.ended - began - host_seconds
        seconds = max(finish - max(began, last_finish) - elsewhere, 0.0)
        steps.append(ProfiledStep(moments, host_seconds, seconds))
        last_finish = max(finish, last_finish)
    # A program that is stopped may be between a step's mark and its launch.
    launches_in = [any(moment.launches for moment in step.moments) for step in steps[-2:]]
    is_cut = members[-1] is trace.moments[-1] and launches_in == [True, False]
    return steps[:-1] if is_cut else steps


def _host_time(trace: RankTrace, moments: list[RankMoment]) -> tuple[float, float]:
    """When a step began, and its length without what ran between two epochs."""
    since = [
        trace.moments[moment.index - 1].activity.ended if moment.index else moment.activity.began
        for moment in moments
    ]
    return since[0], sum(m.activity.ended - began for m, began in zip(moments, since, strict=True))
