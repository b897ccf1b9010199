"""Compare a loop's steps as written and corrected."""

from __future__ import annotations

import itertools
import statistics

from xlalint.verify.assess.case import Assessment, Case, Excerpt
from xlalint.verify.assess.figures import Spread, duration
from xlalint.verify.assess.passes import pick
from xlalint.verify.assess.recording import Recording, by_rank
from xlalint.verify.assess.warm_up import compiling_passes, steady_steps, step_spread, typical
from xlalint.verify.probes.protocol import BARRIER, LOOP, StepSample

_STEPS_IN_AN_EXCERPT = 3


def compare_steps(
    assessment: Assessment, case: Case, flushed: Spread | None = None
) -> float | None:
    """Add both step times. Returns the time saved in a step, if that is known."""
    chosen = assessment.passes.steps
    correction = case.kind.correction.format(barrier=case.barrier_noun)

    def steps_of(recording: Recording | None) -> list[StepSample]:
        return pick(recording.of(case.number, StepSample), chosen) if recording else []

    steps, corrected_steps = steps_of(case.written), steps_of(case.corrected)
    if len(chosen) < 2:
        return None
    written = flushed or step_spread(case.written, case.number, steps)
    shown = case.flushed if flushed and case.flushed else case.written
    _add(assessment, "step", "as written", shown, steps_of(shown), written)
    assessment.step_seconds = written.median
    if how_many := compiling_passes(steps):
        compiling = statistics.median(step.compile_seconds for step in steady_steps(steps))
        assessment.put_compiling_first(f"{how_many} step", compiling)
    is_occasional = case.subject != LOOP and chosen[-1] - chosen[0] >= 2 * len(chosen) - 2
    takes = f"a step {'that has it ' if is_occasional else ''}takes {duration(written.median)}"
    if not case.corrected or len(corrected_steps) < 2:
        reason = case.no_correction or ("it made too few steps" if case.corrected else "")
        assessment.summary += f"; {takes}" + (f" (no corrected run: {reason})" if reason else "")
        return None
    if _loads_more(corrected_steps, steps):
        assessment.summary += f"; {takes} (the corrected run found its graphs in the compile cache)"
        return None
    corrected = step_spread(case.corrected, case.number, corrected_steps)
    _add(assessment, "corrected_step", correction, case.corrected, corrected_steps, corrected)
    assessment.measurements["ratio"] = round(written.median / corrected.median, 3)
    assessment.summary += f"; {takes}, and {duration(corrected.median)} {correction}"
    if case.subject == BARRIER and _work(steps) == _work(corrected_steps):
        assessment.measurements["same_graphs"] = True
        assessment.summary += (
            ": both run the same graphs, so any difference is noise or the call itself"
        )
        return 0.0
    if 0 < _work(steps)[1] <= _work(corrected_steps)[1]:
        assessment.measurements["told_apart"] = False
        assessment.summary += ": both compile in their steps, which hides any gain"
        return 0.0
    if not assessment.tell_apart(written, corrected):
        return 0.0
    if corrected.median > written.median:
        assessment.summary += ", which is slower"
    return written.median - corrected.median


def _loads_more(corrected: list[StepSample], written: list[StepSample]) -> bool:
    """Whether one run was spared compiles that the other had just paid for."""
    first, second = (
        typical(step.cache_loads for step in steady_steps(steps)) for steps in (corrected, written)
    )
    return first > second


def _work(steps: list[StepSample]) -> tuple[int, int]:
    """The executions and compiles of a typical step."""
    steady = steady_steps(steps)
    return typical(step.launched for step in steady), typical(step.compiles for step in steady)


def _add(
    assessment: Assessment,
    key: str,
    label: str,
    recording: Recording,
    steps: list[StepSample],
    spread: Spread,
) -> None:
    assessment.add_figure(key, f"a step {label}", spread)
    counts = assessment.measurements["counts"]
    assert isinstance(counts, dict)
    counts[f"{key}_executions"], counts[f"{key}_compiles"] = _work(steps)
    excerpt = by_rank(steady_steps(steps))[0][-_STEPS_IN_AN_EXCERPT:]
    gaps = sum(later.began - step.ended for step, later in itertools.pairwise(excerpt))
    is_in_a_row = gaps < sum(step.seconds for step in excerpt)
    assessment.excerpts.append(
        Excerpt(label, recording, excerpt if is_in_a_row else excerpt[-1:], "step")
    )
