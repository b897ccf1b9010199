"""Assess a read by what it made the host wait for."""

from __future__ import annotations

from xlalint.findings import Probe
from xlalint.report.terminal import count
from xlalint.verify.assess.case import Assessment, Case, Excerpt, confirmed, refuted
from xlalint.verify.assess.figures import Spread, duration
from xlalint.verify.assess.passes import choose, pick
from xlalint.verify.assess.recording import by_rank
from xlalint.verify.assess.steps import compare_steps
from xlalint.verify.assess.warm_up import later_passes, typical, warm_passes
from xlalint.verify.probes.protocol import ReadSample, StepSample


def assess_read(case: Case) -> Assessment | None:
    samples = case.written.of(case.number, ReadSample)
    if not samples:
        return None
    passes = choose(
        samples,
        shows=lambda sample: _stalled(case.probe, sample),
        steps=case.written.of(case.number, StepSample),
    )
    if not passes:
        reason = (
            "the tensor was ready, so the read launched nothing and waited for nothing"
            if any(sample.transferred for sample in samples)
            else f"nothing was read from the {case.device_noun}: "
            "the value was on the host, or not needed"
        )
        return refuted(reason, calls=len(samples), executions=0, compiles=0)
    samples = pick(samples, passes.calls)
    stalls = [sample for sample in samples if _stalled(case.probe, sample)]
    # A read that compiles in every call has no warm state: the compile is its cost.
    steady = warm_passes(stalls)
    executions = typical(sample.launched for sample in steady)
    compiles = typical(sample.compiles for sample in steady)
    kept_apart = [sample for sample in by_rank(stalls)[0] if sample not in steady]
    stall = Spread.of([s.seconds for s in steady], sum(s.seconds for s in kept_apart))
    assessment = confirmed(
        _describe(len(by_rank(stalls)[0]), executions, compiles, stall),
        calls=len(samples),
        stalled=len(stalls),
        executions=executions,
        compiles=sum(sample.compiles for sample in by_rank(stalls)[0]),
    )
    assessment.passes = passes
    assessment.add_figure("stall", "each read stalls", stall)
    saved = compare_steps(assessment, case)
    assessment.set_cost(stall.median if saved is None else saved)
    if not assessment.excerpts:
        assessment.excerpts.append(
            Excerpt("as written", case.written, later_passes(stalls)[:1], "read")
        )
    return assessment


def _stalled(probe: Probe, sample: ReadSample) -> bool:
    if probe is Probe.WAITING_READ:
        return sample.launched > 0 or (sample.transferred and sample.busy)
    if probe is Probe.SHAPE_READ:  # even a finished mask has to come to the host
        return sample.launched > 0 or sample.transferred
    return sample.launched > 0


def _describe(calls: int, executions: int, compiles: int, stall: Spread) -> str:
    caused = [count(executions, "execution")] if executions else []
    caused += [count(compiles, "compile")] if compiles else []
    cause = f"causes {' and '.join(caused)}" if caused else "waits for the device"
    subject = "each read" if calls > 1 else "the read"
    return f"{subject} {cause}, and stalls the host for {duration(stall.median)}"
