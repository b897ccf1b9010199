"""Loops with no barrier, whose graph grows: XLA304."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from xlalint.findings import Label
from xlalint.profile.diagnose.diagnosis import Diagnosis, ProfiledRank
from xlalint.profile.places import CallStack
from xlalint.profile.steps import MIN_STEPS, Repetition, repetitions
from xlalint.profile.trace import RankMoment
from xlalint.report.terminal import count
from xlalint.rule import Role
from xlalint.verify.assess.case import confirmed
from xlalint.verify.assess.figures import duration
from xlalint.verify.probes.profiler import records

_CUTS = (records.BARRIER, records.LAUNCH)
_LONG_RUN = 8  # steps. A shorter one that comes again may be the inner part of one step


def diagnose_growth(rank: ProfiledRank) -> Iterator[Diagnosis]:
    step_loops = {loop.repetition.site for loop in rank.loops}
    for repetition in repetitions(rank.trace):
        mark = repetition.marks[0]
        # Sampling tokens is a step loop wherever it is. A library's loop is not the user's to mend.
        is_step_loop = repetition.site in step_loops or mark.activity.how == "pick"
        is_own = repetition.site.node and (mark.kind == records.UPDATE or not mark.stack.library)
        if is_step_loop and is_own and (found := _diagnose(rank, repetition)):
            yield found


def _diagnose(rank: ProfiledRank, repetition: Repetition) -> Diagnosis | None:
    moments, span = rank.trace.moments, repetition.span
    runs = _runs_without_barrier(moments, repetition.marks)
    marks = max(runs, key=len)
    if len(marks) < MIN_STEPS or span is None or _has_own_barrier(moments, repetition):
        return None
    inside = moments[marks[0].index : marks[-1].index + 1]
    after = next((moment for moment in moments[marks[-1].index + 1 :] if moment.launches), None)
    launches = [moment for moment in inside if moment.launches]
    if after and any(after.stack is launch.stack for launch in launches):
        launches.append(after)  # that of the last step
    if growing := _growing([launch for launch in launches if not launch.is_unfinished]):
        first, last = growing[0].activity.graph_size, growing[-1].activity.graph_size
        evidence = f"its graph grew from {first:,} nodes to {last:,}"
    elif marks[0].kind == records.UPDATE:
        if len(runs) > 1 and not any(moment.kind == records.FEED for moment in inside):
            return None  # a few inner updates on one batch, as part of an outer step
        evidence = "the optimizer made them all with no barrier"
    elif not launches and after and after.is_unfinished:
        evidence = "they piled up for one launch, which was not over when the program was stopped"
    elif not launches and after and _holds_all(after, inside):
        evidence = f"they became one graph of {after.activity.graph_size:,} nodes"
    else:
        return None
    compiling = [m for m in launches or filter(None, [after]) if m.activity.compiles]
    assessment = confirmed(
        f"over {count(len(marks), 'step')}, {evidence}",
        steps=len(marks),
        compiles=sum(moment.activity.compiles for moment in compiling),
    )
    if compiling:
        when = rank.set_cost(assessment, {m: m.activity.compile_seconds for m in compiling})
        assessment.summary += f"; compiling takes {duration(assessment.cost)} {when}"
    lines = filter(None, (moment.stack.line for moment in compiling[-1:]))
    return Diagnosis(
        "XLA304",
        span,
        "this loop has no barrier, so its graph grows and is compiled anew as it goes on",
        "no pass launches its work",
        f"end each pass with `{rank.runtime.style.barrier}()`, the barrier that launches its work",
        assessment,
        [Label(line.span, "compiled here") for line in lines],
        {Role.LOOP: span},
        compiling,
    )


def diagnose_pile_up(rank: ProfiledRank) -> Iterator[Diagnosis]:
    """Where a launch runs only what is asked for, the rest may grow beside it."""
    for repetition in repetitions(rank.trace):
        span, marks = repetition.span, repetition.marks
        # The first step also has the set-up's graph.
        sizes = [size for mark in marks[1:] if (size := mark.activity.piled_up) is not None]
        rises = itertools.takewhile(lambda pair: pair[0] < pair[1], itertools.pairwise(sizes))
        run = len([*rises]) + 1
        is_whole = run == len(sizes) >= MIN_STEPS
        if span is None or repetition.is_in_library or not (is_whole or run >= _LONG_RUN):
            continue
        if not is_whole and _launches_now_and_then(rank.trace.moments, repetition):
            continue
        evidence = f"its pending graph grew from {sizes[0]:,} nodes to {sizes[run - 1]:,}"
        yield Diagnosis(
            "XLA304",
            span,
            "this loop leaves work unevaluated, so its graph grows as it goes on",
            "each pass adds to the pending graph",
            rank.advice["growth"],
            confirmed(f"over {count(len(marks), 'step')}, {evidence}", steps=len(marks)),
            probes={Role.LOOP: span},
        )


def _launches_now_and_then(moments: list[RankMoment], repetition: Repetition) -> bool:
    own = (m for m in moments if m.launches and m.stack.loops[-1:] == [repetition.site])
    return any(passes < len(repetition.marks) for passes in Counter(m.stack for m in own).values())


def _runs_without_barrier(
    moments: list[RankMoment], marks: list[RankMoment]
) -> list[list[RankMoment]]:
    runs = [marks[:1]]
    for earlier, mark in itertools.pairwise(marks):
        if any(moment.kind in _CUTS for moment in moments[earlier.index : mark.index]):
            runs.append([])
        runs[-1].append(mark)
    return runs


def _has_own_barrier(moments: list[RankMoment], repetition: Repetition) -> bool:
    """One in every few passes keeps the graph bounded."""
    own = (m for m in moments if m.kind in _CUTS and m.stack.loops[-1:] == [repetition.site])
    return any("checkpoint" not in moment.stack.roles for moment in own)


def _growing(launches: list[RankMoment]) -> list[RankMoment]:
    """The passes of one line that has compiled a larger graph in each."""
    by_line: dict[CallStack, list[RankMoment]] = defaultdict(list)
    for moment in launches:
        by_line[moment.stack].append(moment)
    for passes in reversed(by_line.values()):
        sizes = [moment.activity.graph_size for moment in passes]
        if len(sizes) >= MIN_STEPS and all(a < b for a, b in itertools.pairwise(sizes)):
            return passes
    return []


def _holds_all(launch: RankMoment, inside: list[RankMoment]) -> bool:
    """As opposed to the last pass alone. An op is at least one node."""
    return launch.activity.graph_size >= sum(moment.activity.computed for moment in inside[1:]) > 0
