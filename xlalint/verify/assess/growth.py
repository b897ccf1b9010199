"""Assess whether a loop's graph grows from step to step."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from xlalint.report.terminal import count
from xlalint.verify.assess.case import Assessment, Case, confirmed, refuted, undecided
from xlalint.verify.assess.figures import Spread
from xlalint.verify.assess.passes import SAMPLES, Passes, pick
from xlalint.verify.assess.recording import by_rank
from xlalint.verify.assess.steps import compare_steps
from xlalint.verify.assess.warm_up import steady_steps
from xlalint.verify.probes.protocol import StepSample

# Any loop may differ in its first steps, while an optimizer makes its state.
_STEPS_TO_CONFIRM = 4
_STEPS_TO_REFUTE = 3


def assess_growth(case: Case) -> Assessment | None:
    ranks = by_rank(case.written.of(case.number, StepSample))
    for steps in ranks:
        if growing := list(itertools.islice(_growing_steps(steps), SAMPLES)):
            return _confirm(case, [steps[index] for index in growing], Passes(steps=growing))
    return _refute(case, max(ranks, key=len)) if ranks else None


def _entries(steps: Sequence[StepSample]) -> list[list[int]]:
    """A loop inside another is assessed by its own steps, each time that it is entered."""
    groups = itertools.groupby(range(len(steps)), key=lambda index: steps[index].entry)
    return [list(indexes) for _, indexes in groups]


def _growing_steps(steps: Sequence[StepSample]) -> Iterator[int]:
    for entry in _entries(steps):
        busy = [index for index in entry if steps[index].traced or steps[index].barriers]
        streak: list[int] = []
        for index in busy:
            if not streak or not _has_grown(steps[streak[-1]], steps[index]):
                streak = []
            streak += [] if steps[index].barriers else [index]
            if len(streak) == SAMPLES:
                yield from streak
                return
        has_ended = steps[entry[-1]].is_last
        if any(steps[index].barriers for index in busy[1:]):
            # A barrier in every few steps keeps the graph small. One in a warm-up does not.
            grows = has_ended and len(streak) >= _STEPS_TO_CONFIRM and len(streak) * 2 > len(busy)
        else:
            is_whole = has_ended and len(streak) == len(busy) > 1
            grows = is_whole or len(streak) >= _STEPS_TO_CONFIRM
        if grows:
            yield from streak


def _has_grown(before: StepSample, step: StepSample) -> bool:
    is_larger = step.graph_size > before.graph_size or step.pending > before.pending
    is_new = is_larger or step.compiles > 0 or not step.launched
    return is_new and step.pending > 0 and not step.barriers


def _counts(steps: Sequence[StepSample]) -> dict[str, int]:
    return {
        "steps": len(steps),
        "barriers": sum(step.barriers for step in steps),
        "executions": sum(step.launched for step in steps),
        "compiles": sum(step.compiles for step in steps),
    }


def _refute(case: Case, steps: Sequence[StepSample]) -> Assessment:
    counts = _counts(steps)
    seen, noun = count(len(steps), "step"), case.barrier_noun
    if any(step.barriers for step in steady_steps(steps)):
        return refuted(f"the loop made {count(counts['barriers'], noun)} in {seen}", **counts)
    if not any(step.traced for step in steps):
        return refuted("the loop traced nothing: its tensors were on the host", **counts)
    longest = max(sum(steps[index].traced > 0 for index in entry) for entry in _entries(steps))
    if longest < _STEPS_TO_REFUTE:
        reason = f"{count(longest, 'step')} in a row cannot show whether the graph grows"
        return undecided(reason, **counts)
    last_steps = [[steps[index] for index in entry[-2:]] for entry in _entries(steps)]
    if any(len(pair) == 2 and _has_grown(*pair) for pair in last_steps) and not all(
        step.graph_size <= steps[0].graph_size and step.launched for step in steps
    ):
        return undecided("the graph began to grow in the last steps that were seen", **counts)
    return refuted("the graph did not grow from step to step", **counts)


def _confirm(case: Case, steps: list[StepSample], passes: Passes) -> Assessment:
    counts = _counts(steps)
    later = [step for entry in _entries(steps) for step in (steps[index] for index in entry[1:])]
    if case.written.device and case.written.device.runs_on_demand:
        sizes = steps[0].graph_size, steps[-1].graph_size
        evidence = "the pending graph grew from {:,} nodes to {:,}".format(*sizes)
        evidence += f" in {count(len(steps), 'step')}"
    elif all(step.compiles for step in later):
        evidence = "every step compiles a new and larger graph"
    elif all(step.launched for step in later):
        compiled = sum(step.compiles > 0 for step in steps)
        evidence = f"the graph grows in every step, and {compiled} of {len(steps)} steps compile"
    else:
        evidence = f"{count(len(steps), 'step')} piled up with no barrier"
    assessment = confirmed(evidence, **counts)
    assessment.passes = passes
    flushed = []
    if case.flushed and not counts["executions"]:
        flushed = pick(case.flushed.of(case.number, StepSample), passes.steps)
    if flushed or counts["executions"]:  # otherwise the steps' time is that of tracing alone
        saved = compare_steps(assessment, case, _flushed_spread(flushed))
        if saved is not None:
            assessment.set_cost(saved)
    elif case.no_correction:
        assessment.summary += f" (no corrected run: {case.no_correction})"
    return assessment


def _flushed_spread(every_rank: list[StepSample]) -> Spread | None:
    """Each step's tracing, and its share of compiling and running the one graph at the end."""
    seconds = []
    for rank in by_rank(every_rank):
        entries = [[rank[index] for index in entry] for entry in _entries(rank)]
        flushed = [steps for steps in entries if steps[-1].launched]
        # Where the loop comes round again with as many steps, its graph has been compiled.
        again = [steps for steps in flushed[1:] if not steps[-1].compiles]
        for steps in again or flushed:
            earlier = sorted(step.seconds for step in steps[:-1])
            tracing = earlier[len(earlier) // 2] if earlier else 0.0
            share = max(steps[-1].seconds - tracing, 0.0) / len(steps)
            seconds += [step.seconds + share for step in steps[1:-1]] or [tracing + share]
    return Spread.of(seconds) if seconds else None
