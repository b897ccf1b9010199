"""Plan the corrected runs. Corrections that would change each other's figures run apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from xlalint.findings import Probe, Verdict
from xlalint.verify.assess.case import Case
from xlalint.verify.assess.passes import SAMPLES, Passes, pick
from xlalint.verify.assess.verdict import assess
from xlalint.verify.probes.protocol import (
    AT_GUARDS,
    BARRIER,
    FINAL_FLUSH,
    IN_PLACE,
    LOOP,
    OP,
    READ,
    START_GUARD,
    STOP_GUARD,
    TIMER,
    Arrival,
    Sample,
    StepSample,
    Target,
    TimerSample,
)
from xlalint.verify.run.sampling import quotas

CorrectedRun = dict[int, Target]  # the targets to correct, by number
# A corrected target, or why it cannot be corrected, or None if there is no need.
Correction = Target | str | None

_SOME_RANKS = "only some ranks pass here, and a launch on those alone could hang a collective"
_NOT_SHOWN = "on a pod, only the source can show that every rank passes here, and it does not"
_HIDDEN = "the read is hidden in a library call"
_MIN_STEPS = 2


@dataclass
class Schedule:
    runs: list[CorrectedRun] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)  # why a target has no corrected run
    watched: list[Target] = field(default_factory=list)  # each target where it is not corrected


def plan_from_samples(cases: Sequence[Case]) -> Schedule:
    """For one host, which corrects what the run as written has confirmed."""
    corrections: dict[int, Correction] = {}
    watched, piled_up = [], set()
    for case in cases:
        assessment = assess(case)
        passes = assessment.passes if assessment else Passes()
        calls, steps = quotas(passes)
        watched.append(replace(case.target, calls=calls, steps=steps))
        # A timer that launches nothing shows its compile only once it is corrected.
        may_compile = case.probe is Probe.TIMED_COMPILE
        if assessment and (assessment.verdict is Verdict.CONFIRMED or may_compile):
            corrections[case.number] = _correct(case, watched[-1], passes)
        if not any(
            s.launched for s in pick(case.written.of(case.number, StepSample), passes.steps)
        ):
            piled_up.add(case.number)
    return _schedule(corrections, piled_up, watched)


def plan_from_source(targets: Sequence[Target]) -> Schedule:
    """For a pod. Each host has other samples, and all must launch the same graphs."""
    watched = [
        replace(t, calls=min(t.calls, SAMPLES), steps=min(t.steps, SAMPLES)) for t in targets
    ]
    corrections = {number: _correct_unseen(target) for number, target in enumerate(watched)}
    return _schedule(corrections, set(corrections), watched)


def _schedule(
    corrections: Mapping[int, Correction], piled_up: set[int], watched: list[Target]
) -> Schedule:
    schedule = Schedule(watched=watched)
    stops: CorrectedRun = {}
    starts: CorrectedRun = {}
    loops: list[CorrectedRun] = []
    for number, target in corrections.items():
        if isinstance(target, str):
            schedule.left_out[number] = target
        elif target and target.watch.subject == TIMER:
            (stops if target.watch.corrects_stop else starts)[number] = target
        elif target:
            _place(loops, number, target)
            if target.watch.subject == LOOP and number in piled_up:
                loops.append({number: replace(target, correction=FINAL_FLUSH)})
    schedule.runs = [run for run in (stops, starts, *loops) if run]
    return schedule


def _place(runs: list[CorrectedRun], number: int, target: Target) -> None:
    """Barriers in separate loops can share a run. A corrected read ends its run early."""
    for run in runs:
        if all(_are_independent(target, other) for other in run.values()):
            run[number] = target
            return
    runs.append({number: target})


def _are_independent(first: Target, second: Target) -> bool:
    loops = first.places.get(LOOP), second.places.get(LOOP)
    if loops[0] is None or loops[1] is None:
        return False
    # Loops at one indentation of one file cannot be nested, short of a call.
    apart = loops[0] != loops[1] and loops[0].start[1] == loops[1].start[1]
    are_barriers = first.watch.subject == second.watch.subject == BARRIER
    return apart and loops[0].path == loops[1].path and are_barriers


def _has_rank_guard(target: Target) -> bool:
    return START_GUARD in target.places or STOP_GUARD in target.places


def _correct_read(target: Target) -> Correction:
    """A stand-in launches only what the read did, so not every rank need pass."""
    return replace(target, calls=0, correction=IN_PLACE) if "tensor" in target.places else _HIDDEN


def _correct_unseen(target: Target) -> Correction:
    if target.watch.subject == TIMER:
        correction = AT_GUARDS if _has_rank_guard(target) else IN_PLACE
        return replace(target, correction=correction) if target.every_rank_stops else _NOT_SHOWN
    if target.steps < _MIN_STEPS or target.watch.subject == OP:
        return None
    if target.watch.subject == READ:
        return _correct_read(target)
    return replace(target, correction=IN_PLACE)


def _correct(case: Case, target: Target, passes: Passes) -> Correction:
    if case.probe is Probe.CLOCK_IN_TRACE:
        return None
    if target.watch.subject == TIMER:
        return _correct_timer(case, target, passes)
    if len(passes.steps) < _MIN_STEPS or target.watch.subject == OP:
        return None
    if target.watch.subject == READ:
        return _correct_read(target)
    samples = case.written.of(case.number, Sample)
    own = [sample for sample in samples if isinstance(sample, StepSample) == (not target.calls)]
    return replace(target, correction=IN_PLACE) if case.written.on_every_rank(own) else _SOME_RANKS


def _correct_timer(case: Case, target: Target, passes: Passes) -> Correction:
    written = case.written
    samples = pick(written.of(case.number, TimerSample), passes.calls)
    if not samples or (
        case.probe is Probe.TIMED_COMPILE and any(sample.compiles for sample in samples)
    ):
        return None  # the compile was seen, and its time is known
    if written.on_every_rank(samples):
        return replace(target, correction=IN_PLACE)
    arrivals = written.of(case.number, Arrival)
    if _has_rank_guard(target) and all(
        written.on_every_rank(arrival for arrival in arrivals if arrival.edge == edge)
        for edge in ("start", "stop")
    ):
        return replace(target, correction=AT_GUARDS)
    return _SOME_RANKS
