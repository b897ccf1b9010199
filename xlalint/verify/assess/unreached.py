"""The verdict on a finding that gave no sample: `not-reached`, or `error`."""

from __future__ import annotations

import errno
import os
import re
import shlex
import signal
from pathlib import Path

from xlalint.findings import Finding, Position, Verdict
from xlalint.source.paths import display_path
from xlalint.verify.assess.case import Assessment, Case
from xlalint.verify.assess.failures import traceback_tail
from xlalint.verify.assess.figures import duration
from xlalint.verify.assess.recording import Ending, Recording
from xlalint.verify.plan.entry_points import EntryPoint
from xlalint.verify.plan.sources import Sources
from xlalint.verify.probes.protocol import LOOP, Arrival

_SIGNALLED = 128
_OVERLAY_ERRORS = (errno.EROFS, errno.EXDEV, errno.EBUSY, errno.EOVERFLOW, errno.ENOSPC)


def no_entry(finding: Finding) -> Assessment:
    return Assessment(
        Verdict.NOT_REACHED,
        f"no script leads here, and the function needs arguments; {_give_the_command(finding)}",
    )


def cannot_start(reason: str) -> Assessment:
    return Assessment(Verdict.NOT_REACHED, f"not verified: {reason}")


def no_start() -> Assessment:
    reason = "its rule does not say where the timer starts, so the timer cannot be watched"
    return Assessment(Verdict.NOT_REACHED, reason)


def file_changed() -> Assessment:
    return Assessment(Verdict.ERROR, "a file has changed or gone since it was linted")


def no_samples(
    finding: Finding, entry: EntryPoint, case: Case, notebooks: dict[Path, Path], sources: Sources
) -> Assessment:
    recording = case.written
    if case.number in recording.probe_failures:
        reason = recording.probe_failures[case.number]
        return Assessment(Verdict.ERROR, f"this line could not be probed: {reason}")
    if recording.crashed:
        tail = output_tail(entry, recording, notebooks, sources)
        summary = f"{entry.name} {describe_exit(recording.exit_code)} before this line"
        if tail:
            summary += f": {last_error(tail)}"
        if recording.is_on_pod:
            summary += "; on a pod, that also happens when another host ends its run first"
        if "usage:" in recording.stderr.lower():
            summary += f"; {_give_the_command(finding)}"
        return Assessment(
            Verdict.ERROR,
            summary,
            {"exit_code": recording.exit_code, "traceback": "\n".join(tail)},
        )
    after = duration(recording.seconds)
    if recording.ending is Ending.INTERRUPTED:
        reason = "verification was interrupted before this line ran"
    elif recording.ending is Ending.TIME_LIMIT:
        reason = "the time limit came before this line ran; raise --time-limit"
    elif recording.ending is Ending.SAMPLED:
        reason = (
            f"{entry.name} was stopped after {after}, short of this line; "
            "give a command that comes to it sooner, or raise --time-limit"
        )
    elif not recording.started:
        reason = f"{entry.name} started no Python that reads PYTHONPATH, so nothing was probed"
    elif case.subject == LOOP and recording.of(case.number, Arrival):
        reason = f"{entry.name} left this loop in its first step; {_give_the_command(finding)}"
    else:
        reason = f"{entry.name} ended without running this line; {_give_the_command(finding)}"
    return Assessment(Verdict.NOT_REACHED, reason)


def output_tail(
    entry: EntryPoint, recording: Recording, notebooks: dict[Path, Path], sources: Sources
) -> list[str]:
    """Of a program that failed."""
    stderr, stdout = traceback_tail(recording.stderr), traceback_tail(recording.stdout)
    # pytest reports on stdout, and leaves only warnings on stderr.
    on_stdout = "Traceback" not in recording.stderr and (not stderr or "pytest" in entry.name)
    return [_in_cells(line, notebooks, sources) for line in (stdout if on_stdout else stderr)]


def suspect_overlay(assessment: Assessment) -> None:
    output = str(assessment.measurements.get("traceback", ""))
    if any(os.strerror(number) in output for number in _OVERLAY_ERRORS):
        assessment.summary += (
            "; the overlay that protects your files can cause this, and --no-overlay turns it off"
        )


def _give_the_command(finding: Finding) -> str:
    path = shlex.quote(display_path(finding.span.path))
    return f"give the command that runs it: xlalint --verify {path} -- python SCRIPT ARGUMENTS"


def describe_exit(exit_code: int) -> str:
    if (
        exit_code - _SIGNALLED in signal.valid_signals()
        and exit_code - _SIGNALLED < signal.SIGRTMIN
    ):
        return f"was killed by {signal.Signals(exit_code - _SIGNALLED).name}"
    return "failed"


def last_error(tail: list[str]) -> str:
    errors = [line for line in tail if re.search(r"(Error|Exception|error)\b.*:", line)]
    return ([line for line in errors if not line.startswith(" ")] or tail)[-1].strip()


def _in_cells(line: str, notebooks: dict[Path, Path], sources: Sources) -> str:
    """A notebook is run as a script, whose lines mean nothing to its author."""
    frame = re.match(r'\s+File "([^"]*)", line (\d+)', line)
    if not frame or Path(frame[1]) not in notebooks:
        return line
    notebook, position = notebooks[Path(frame[1])], Position(int(frame[2]), 1)
    span = sources.source(notebook).span(position, position)
    return f'  File "{notebook}", cell {span.cell}, line {span.start.row}{line[frame.end() :]}'
