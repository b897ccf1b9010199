"""Compare a loop's steps as written and corrected."""

from __future__ import annotations

import itertools
import statistics

from xlalint.verify.figures import Spread, duration
from xlalint.verify.judge.case import Case, Judgement, Scene
from xlalint.verify.judge.passes import pick
from xlalint.verify.judge.warmth import compiling_passes, steady_steps, step_spread, typical
from xlalint.verify.probes.protocol import StepSample
from xlalint.verify.recording import Recording, by_rank

_STEPS_IN_A_SCENE = 3


def compare_steps(
    judgement: Judgement, case: Case, correction: str, paid_up: Spread | None = None
) -> float | None:
    """Add both step times. Returns the time saved in a step, if that is known.

    `correction` completes "a step takes 3 ms, and 2 ms ...".
    """
    chosen = judgement.passes.steps

    def steps_of(recording: Recording | None) -> list[StepSample]:
        return pick(recording.of(case.number, StepSample), chosen) if recording else []

    steps, corrected_steps = steps_of(case.written), steps_of(case.corrected)
    if len(chosen) < 2:
        return None
    written = paid_up or step_spread(case.written, case.number, steps)
    shown = case.paid_up if paid_up and case.paid_up else case.written
    _add(judgement, "step", "as written", shown, steps_of(shown), written)
    judgement.step_seconds = written.median
    if how_many := compiling_passes(steps):
        compiling = statistics.median(step.compile_seconds for step in steady_steps(steps))
        judgement.put_compiling_first(f"{how_many} step", compiling)
    is_occasional = case.code != "XLA304" and chosen[-1] - chosen[0] >= 2 * len(chosen) - 2
    takes = f"a step {'that has it ' if is_occasional else ''}takes {duration(written.median)}"
    if not case.corrected or len(corrected_steps) < 2:
        reason = case.no_correction or ("it made too few steps" if case.corrected else "")
        judgement.summary += f"; {takes}" + (f" (no corrected run: {reason})" if reason else "")
        return None
    if _loads_more(corrected_steps, steps):
        judgement.summary += f"; {takes} (the corrected run found its graphs in the compile cache)"
        return None
    corrected = step_spread(case.corrected, case.number, corrected_steps)
    _add(judgement, "corrected_step", correction, case.corrected, corrected_steps, corrected)
    judgement.measurements["ratio"] = round(written.median / corrected.median, 3)
    judgement.summary += f"; {takes}, and {duration(corrected.median)} {correction}"
    if case.code in ("XLA301", "XLA302", "XLA303") and _work(steps) == _work(corrected_steps):
        judgement.measurements["same_graphs"] = True
        judgement.summary += (
            ": both run the same graphs, so any difference is noise or the call itself"
        )
        return 0.0
    if 0 < _work(steps)[1] <= _work(corrected_steps)[1]:
        judgement.measurements["told_apart"] = False
        judgement.summary += ": both compile in their steps, which hides any gain"
        return 0.0
    if not judgement.tell_apart(written, corrected):
        return 0.0
    if corrected.median > written.median:
        judgement.summary += ", which is slower"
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
    judgement: Judgement,
    key: str,
    label: str,
    recording: Recording,
    steps: list[StepSample],
    spread: Spread,
) -> None:
    judgement.add_figure(key, f"a step {label}", spread)
    counts = judgement.measurements["counts"]
    assert isinstance(counts, dict)
    counts[f"{key}_executions"], counts[f"{key}_compiles"] = _work(steps)
    scene = by_rank(steady_steps(steps))[0][-_STEPS_IN_A_SCENE:]
    gaps = sum(later.began - step.ended for step, later in itertools.pairwise(scene))
    is_in_a_row = gaps < sum(step.seconds for step in scene)
    judgement.scenes.append(Scene(label, recording, scene if is_in_a_row else scene[-1:], "step"))
