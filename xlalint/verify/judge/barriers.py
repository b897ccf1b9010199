"""XLA301 to XLA303."""

from __future__ import annotations

from xlalint.findings import Verdict
from xlalint.report.terminal import count
from xlalint.verify.figures import duration
from xlalint.verify.judge.case import Case, Judgement, Scene, confirmed, refuted, undecided
from xlalint.verify.judge.passes import choose, pick
from xlalint.verify.judge.steps import compare_steps
from xlalint.verify.judge.warmth import later_passes, warm_spread
from xlalint.verify.probes.protocol import BarrierSample, Passed, Sequel, StepSample
from xlalint.verify.recording import by_rank


def judge_barrier(case: Case) -> Judgement | None:
    samples = case.written.of(case.number, BarrierSample)
    if not samples:
        return None
    if not any(sample.barriers for sample in samples):
        return refuted("the call made no barrier on an XLA device", calls=len(samples), barriers=0)
    by_call = {(each.rank, each.call): each for each in case.written.of(case.number, Sequel)}
    following = {  # each call's sequel, and the next call's
        id(sample): [by_call.get((sample.rank, call + later)) for later in (0, 1)]
        for rank in by_rank(samples)
        for call, sample in enumerate(rank)
    }
    passes = choose(
        samples,
        shows=lambda sample: _shows(case.code, sample, *following[id(sample)]),
        steps=case.written.of(case.number, StepSample),
    )
    if passes:
        samples = pick(samples, passes.calls)
    sequels = [sequel for sample in samples if (sequel := following[id(sample)][0])]
    judge = {"XLA301": _splitting, "XLA302": _empty, "XLA303": _doubled}[case.code]
    judgement = judge(samples, sequels)
    awaits_sequel = case.code != "XLA302" and not following[id(samples[-1])][0]
    is_past = case.written.of(case.number, Passed) and not case.written.is_complete
    if judgement.verdict is Verdict.REFUTED and awaits_sequel and is_past:
        return undecided("the run was cut short before the next barrier", **_counts(samples))
    if judgement.verdict is Verdict.CONFIRMED:
        judgement.passes = passes or judgement.passes
        saved = compare_steps(judgement, case, "without it")
        if "step" not in judgement.measurements:
            stall = warm_spread(samples)
            judgement.add_figure("stall", "the barrier takes", stall)
            judgement.summary += f"; the call takes {duration(stall.median)}"
            judgement.scenes.append(Scene("as written", case.written, [samples[-1]], "barrier"))
            saved = stall.median
        if saved is not None:
            judgement.set_cost(saved)
    return judgement


def _shows(code: str, sample: BarrierSample, sequel: Sequel | None, later: Sequel | None) -> bool:
    if code == "XLA302":  # every call has to be empty, so it is judged from the first
        return sample.barriers > 0
    if sequel is None:
        return False
    if code == "XLA301":
        return _launches(sample) and sequel.launched > 0 and not sequel.needed
    return not sequel.same_site and not (later and later.same_site)


def _launches(sample: BarrierSample) -> bool:
    # Threads share the count of launches, and each has its own pending tensors.
    return sample.launched > 0 and sample.pending > 0


def _counts(samples: list[BarrierSample]) -> dict[str, int]:
    return {"calls": len(samples), "executions": sum(map(_launches, samples))}


def _splitting(samples: list[BarrierSample], sequels: list[Sequel]) -> Judgement:
    counts = _counts(samples)
    if not counts["executions"]:
        return refuted("the barrier launched nothing, so it split no graph", **counts)
    if not any(sequel.launched for sequel in sequels):
        return refuted("no later barrier launched more work to fuse this graph with", **counts)
    if all(sequel.needed for sequel in sequels):
        return refuted("a wait or a read needed this barrier before the next one came", **counts)
    return confirmed("the barrier splits one graph into two executions", **counts)


def _empty(samples: list[BarrierSample], sequels: list[Sequel]) -> Judgement:
    counts = _counts(samples)
    if any(map(_launches, later_passes(samples))):
        launched = f"{counts['executions']} of {count(len(samples), 'call')}"
        judgement = refuted(f"the barrier launched work in {launched}", **counts)
        judgement.is_final = len(by_rank(samples)[0]) > 1  # the first may have launched the set-up
        return judgement
    return confirmed("the barrier had nothing to launch", **counts)


def _doubled(samples: list[BarrierSample], sequels: list[Sequel]) -> Judgement:
    counts = _counts(samples)
    others = [sequel for sequel in sequels if not sequel.same_site]
    if not others or len(others) * 2 < len(sequels):
        return refuted("no loader made a barrier after this one", **counts)
    if sum(sequel.launched > 0 for sequel in others) * 2 > len(others):
        return confirmed("the loader's barrier follows, so each step is two executions", **counts)
    return confirmed("the loader's barrier follows, and finds nothing left to launch", **counts)
