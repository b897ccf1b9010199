"""Tell how far a running program is from having given a finding its samples."""

from __future__ import annotations

from dataclasses import dataclass

from xlalint.findings import Verdict
from xlalint.verify.assess.case import Case
from xlalint.verify.assess.passes import SAMPLES, Passes, ranks_on_device
from xlalint.verify.assess.recording import Recording, count_calls, count_steps
from xlalint.verify.assess.verdict import assess
from xlalint.verify.probes.protocol import Sample, Target

_FEW_SAMPLES = 5  # enough, if they come slowly


@dataclass(frozen=True)
class SamplingStatus:
    useful: int = 0  # goes up with each sample that brings the end nearer
    has_few: bool = False
    has_all: bool = False
    is_undecided: bool = False  # only more passes, or the program's end, can give a verdict


def status_as_written(case: Case) -> SamplingStatus:
    if (assessment := assess(case)) is None:
        return SamplingStatus()
    passes, target = assessment.passes, case.target
    if assessment.is_final:
        return SamplingStatus(1, has_few=True, has_all=True)
    if assessment.verdict is not Verdict.CONFIRMED and not passes.calls:
        seen = len(case.written.of(case.number, Sample))
        return SamplingStatus(min(seen, SAMPLES), is_undecided=True)

    def has(samples: int) -> bool:
        calls, steps = min(target.calls, samples), min(target.steps, samples)
        needed = quotas(Passes(passes.calls[:calls], passes.steps[:steps]))
        is_chosen = len(passes.calls) >= calls and len(passes.steps) >= steps
        return is_chosen and _ranks_have(case.written, case.number, *needed)

    return SamplingStatus(len(passes.calls) + len(passes.steps), has(_FEW_SAMPLES), has(SAMPLES))


def status_corrected(recording: Recording, number: int, target: Target) -> SamplingStatus:
    full = (target.calls, target.steps)
    few = (max(quota - SAMPLES + _FEW_SAMPLES, min(quota, _FEW_SAMPLES)) for quota in full)
    return SamplingStatus(
        len(recording.of(number, Sample)),
        has_few=_ranks_have(recording, number, *few),
        has_all=_ranks_have(recording, number, *full),
    )


def quotas(passes: Passes) -> tuple[int, int]:
    """How many calls and steps a rank has to record to have these."""
    return max(passes.calls, default=-1) + 1, max(passes.steps, default=-1) + 1


def _ranks_have(recording: Recording, number: int, calls: int, steps: int) -> bool:
    ranks = [
        (count_calls(r), count_steps(r)) for r in ranks_on_device(recording.of(number, Sample))
    ]
    # A rank with no call at all is one that the line is not for.
    return any(made >= calls for made, _ in ranks) and all(
        taken >= steps and (made >= calls or not made) for made, taken in ranks
    )
