"""Let a refutation stand only if the run has shown it. It clears a finding, and the exit code."""

from __future__ import annotations

from xlalint.findings import Verdict
from xlalint.report.terminal import count
from xlalint.runtimes.torch_xla.installation import CPU
from xlalint.verify.figures import duration
from xlalint.verify.judge.case import Case, Judgement
from xlalint.verify.probes.protocol import Passed
from xlalint.verify.recording import Ending, by_rank, count_calls, count_steps


def require_evidence(judgement: Judgement, case: Case) -> None:
    if judgement.verdict is Verdict.CONFIRMED:
        return
    gap = None if judgement.is_final else _what_was_not_seen(case)
    if judgement.verdict is Verdict.NOT_REACHED:
        judgement.summary = f"not cleared: {judgement.summary}" + (f"; {gap}" if gap else "")
        return
    if gap:
        judgement.verdict = Verdict.NOT_REACHED
        judgement.summary = f"not cleared: so far {judgement.summary}, but {gap}"
        return
    if case.test_for_tpu and case.device == CPU:
        judgement.verdict = Verdict.NOT_REACHED
        judgement.summary = (
            f"not cleared: with no TPU {judgement.summary}, but the program tests for one at "
            f"{case.test_for_tpu}; verify it on a TPU"
        )


def _what_was_not_seen(case: Case) -> str | None:
    """Why a pass that would have shown the pitfall may have been missed."""
    recording, target = case.written, case.target
    if case.number in recording.probe_failures:
        return f"the probe failed with {recording.probe_failures[case.number]}"
    counter, most = (count_calls, target.calls) if target.calls else (count_steps, target.steps)
    seen = max(map(counter, by_rank(recording.marks[case.number])))
    passes = count(seen, "call" if target.calls else "step")
    if seen >= most and not target.runs_once:
        return f"only the first {passes} were watched; give a command that makes fewer"
    # What a shell or a sweep has started may be started again.
    is_past = any(recording.is_command(mark.rank) for mark in recording.of(case.number, Passed))
    if recording.is_complete or is_past:
        return _call_not_made(case)
    if recording.crashed:
        return f"the program failed after {passes}, with exit code {recording.exit_code}"
    if recording.ending is Ending.EXITED:
        return f"a process failed or was killed after {passes}"
    if recording.ending is Ending.INTERRUPTED:
        return f"verification was interrupted after {passes}"
    return (
        f"the run was cut short after {passes} and {duration(recording.seconds)}; "
        "give a command that ends sooner, or raise --time-limit"
    )


def _call_not_made(case: Case) -> str | None:
    """A benchmark often runs first on the host, and then on the device only if it can."""
    for role, place in case.calls.items():
        if (case.number, role) not in case.written.calls_made:
            return f"the finding is about the call at {place}, which was not made"
    return None
