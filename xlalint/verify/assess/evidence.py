"""Let a refutation stand only if the run has shown it. It clears a finding, and the exit code."""

from __future__ import annotations

from xlalint.findings import Verdict
from xlalint.report.terminal import count
from xlalint.verify.assess.case import Assessment, Case
from xlalint.verify.assess.figures import duration
from xlalint.verify.assess.recording import Ending, by_rank, count_calls, count_steps
from xlalint.verify.probes.protocol import LastPass


def require_evidence(assessment: Assessment, case: Case) -> None:
    if assessment.verdict is Verdict.CONFIRMED:
        return
    gap = None if assessment.is_final else _what_was_not_seen(case)
    if assessment.verdict is Verdict.NOT_REACHED:
        assessment.summary = f"not cleared: {assessment.summary}" + (f"; {gap}" if gap else "")
        return
    if gap:
        assessment.verdict = Verdict.NOT_REACHED
        assessment.summary = f"not cleared: so far {assessment.summary}, but {gap}"
        return
    if case.accelerator_check:
        accelerator, place = case.accelerator_check
        assessment.verdict = Verdict.NOT_REACHED
        assessment.summary = (
            f"not cleared: with no {accelerator} {assessment.summary}, but the program tests for "
            f"one at {place}; verify it on a {accelerator}"
        )


def _what_was_not_seen(case: Case) -> str | None:
    """Why a pass that would have shown the pitfall may have been missed."""
    recording, target = case.written, case.target
    if case.number in recording.probe_failures:
        return f"the probe failed with {recording.probe_failures[case.number]}"
    counter, most = (count_calls, target.calls) if target.calls else (count_steps, target.steps)
    seen = max(map(counter, by_rank(recording.observations[case.number])))
    passes = count(seen, "call" if target.calls else "step")
    if seen >= most and not target.runs_once:
        return f"only the first {passes} were watched; give a command that makes fewer"
    # What a shell or a sweep has started may be started again.
    is_past = any(
        recording.is_command(observation.rank)
        for observation in recording.of(case.number, LastPass)
    )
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
