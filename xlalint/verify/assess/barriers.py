"""Assess a barrier by what it and the next one launched."""

from __future__ import annotations

from xlalint.findings import Probe, Verdict
from xlalint.report.terminal import count
from xlalint.verify.assess.case import Assessment, Case, Excerpt, confirmed, refuted, undecided
from xlalint.verify.assess.figures import duration
from xlalint.verify.assess.passes import choose, pick
from xlalint.verify.assess.recording import by_rank
from xlalint.verify.assess.steps import compare_steps
from xlalint.verify.assess.warm_up import later_passes, warm_spread
from xlalint.verify.probes.protocol import BarrierSample, LastPass, NextBarrier, StepSample


def assess_barrier(case: Case) -> Assessment | None:
    samples = case.written.of(case.number, BarrierSample)
    if not samples:
        return None
    if not any(sample.barriers for sample in samples):
        reason = f"the call made no barrier on the {case.device_noun}"
        return refuted(reason, calls=len(samples), barriers=0)
    by_call = {(each.rank, each.call): each for each in case.written.of(case.number, NextBarrier)}
    following = {  # the barrier after each call, and after the next call
        id(sample): [by_call.get((sample.rank, call + later)) for later in (0, 1)]
        for rank in by_rank(samples)
        for call, sample in enumerate(rank)
    }
    passes = choose(
        samples,
        shows=lambda sample: _shows(case.probe, sample, *following[id(sample)]),
        steps=case.written.of(case.number, StepSample),
    )
    if passes:
        samples = pick(samples, passes.calls)
    next_barriers = [each for sample in samples if (each := following[id(sample)][0])]
    assessment = _ASSESSORS[case.probe](samples, next_barriers)
    awaits_next = case.probe is not Probe.EMPTY_BARRIER and not following[id(samples[-1])][0]
    is_past = case.written.of(case.number, LastPass) and not case.written.is_complete
    if assessment.verdict is Verdict.REFUTED and awaits_next and is_past:
        return undecided("the run was cut short before the next barrier", **_counts(samples))
    if assessment.verdict is Verdict.CONFIRMED:
        assessment.passes = passes or assessment.passes
        saved = compare_steps(assessment, case)
        if "step" not in assessment.measurements:
            stall = warm_spread(samples)
            assessment.add_figure("stall", "the barrier takes", stall)
            assessment.summary += f"; the call takes {duration(stall.median)}"
            assessment.excerpts.append(
                Excerpt("as written", case.written, [samples[-1]], "barrier")
            )
            saved = stall.median
        if saved is not None:
            assessment.set_cost(saved)
    return assessment


def _shows(
    probe: Probe, sample: BarrierSample, next_barrier: NextBarrier | None, later: NextBarrier | None
) -> bool:
    if probe is Probe.EMPTY_BARRIER:  # every call has to be empty, so the first counts too
        return sample.barriers > 0
    if next_barrier is None:
        return False
    if probe is Probe.SPLITTING_BARRIER:
        return _launches(sample) and next_barrier.launched > 0 and not next_barrier.needed
    return not next_barrier.same_barrier and not (later and later.same_barrier)


def _launches(sample: BarrierSample) -> bool:
    # Threads share the count of launches, and each has its own pending tensors.
    return sample.launched > 0 and sample.pending > 0


def _counts(samples: list[BarrierSample]) -> dict[str, int]:
    return {"calls": len(samples), "executions": sum(map(_launches, samples))}


def _splitting(samples: list[BarrierSample], next_barriers: list[NextBarrier]) -> Assessment:
    counts = _counts(samples)
    if not counts["executions"]:
        return refuted("the barrier launched nothing, so it split no graph", **counts)
    if not any(each.launched for each in next_barriers):
        return refuted("no later barrier launched more work to fuse this graph with", **counts)
    if all(each.needed for each in next_barriers):
        return refuted("a wait or a read needed this barrier before the next one came", **counts)
    return confirmed("the barrier splits one graph into two executions", **counts)


def _empty(samples: list[BarrierSample], next_barriers: list[NextBarrier]) -> Assessment:
    counts = _counts(samples)
    if any(map(_launches, later_passes(samples))):
        launched = f"{counts['executions']} of {count(len(samples), 'call')}"
        assessment = refuted(f"the barrier launched work in {launched}", **counts)
        assessment.is_final = len(by_rank(samples)[0]) > 1  # the first may have launched the set-up
        return assessment
    return confirmed("the barrier had nothing to launch", **counts)


def _doubled(samples: list[BarrierSample], next_barriers: list[NextBarrier]) -> Assessment:
    counts = _counts(samples)
    others = [each for each in next_barriers if not each.same_barrier]
    if not others or len(others) * 2 < len(next_barriers):
        return refuted("no loader made a barrier after this one", **counts)
    if sum(each.launched > 0 for each in others) * 2 > len(others):
        return confirmed("the loader's barrier follows, so each step is two executions", **counts)
    return confirmed("the loader's barrier follows, and finds nothing left to launch", **counts)


_ASSESSORS = {
    Probe.SPLITTING_BARRIER: _splitting,
    Probe.EMPTY_BARRIER: _empty,
    Probe.DOUBLED_BARRIER: _doubled,
}
