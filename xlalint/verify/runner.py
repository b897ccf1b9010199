"""Replay each program as written, then corrected, within the time limit."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Mapping, Sequence

from xlalint.runtimes.torch_xla.installation import DEVICE_VARIABLE, NEURON, NEURON_CACHE_VARIABLE
from xlalint.verify.entries import Entry
from xlalint.verify.errors import CannotVerify
from xlalint.verify.failures import explain_busy_tpu, explain_import_failure, traceback_tail
from xlalint.verify.interpreter import Interpreter
from xlalint.verify.judge import Case
from xlalint.verify.neuron import NeuronCache
from xlalint.verify.patience import Patience
from xlalint.verify.probes.protocol import PAY_UP, Sample, Target
from xlalint.verify.progress import Progress
from xlalint.verify.protection import Protection
from xlalint.verify.recording import Ending, Recording
from xlalint.verify.replay import replay
from xlalint.verify.schedule import Run, Schedule, plan_from_samples, plan_from_source
from xlalint.verify.supply import Supply, supply_as_written, supply_corrected
from xlalint.verify.timetable import Slot, make_timetable
from xlalint.verify.workspace import Workspace


class Runner:
    def __init__(
        self,
        interpreter: Interpreter,
        device_variables: Mapping[str, str],
        workspace: Workspace,
        protection: Protection,
        progress: Progress,
        time_limit: float,
    ) -> None:
        self._interpreter = interpreter
        self._device_variables = device_variables
        self._workspace = workspace
        self._protection = protection
        self._progress = progress
        self._time_limit = time_limit
        self._held = {DEVICE_VARIABLE: device_variables[DEVICE_VARIABLE]}
        self._neuron_cache = None
        if device_variables[DEVICE_VARIABLE] == NEURON:
            self._neuron_cache = NeuronCache(workspace.folder / "neuron", protection.has_overlay)
            self._held[NEURON_CACHE_VARIABLE] = str(self._neuron_cache.folder)
        self._began = time.monotonic()
        self._is_on_pod = False
        self._slots: list[Slot] = []  # of the runs to come, should this be a pod
        self.interrupted = threading.Event()

    def run(self, programs: Mapping[Entry, Sequence[Case]]) -> None:
        """Give each case its recordings. Verdicts come first: an early end costs only figures."""
        for_pod = {e: plan_from_source([c.target for c in cases]) for e, cases in programs.items()}
        corrected = sum(len(schedule.runs) for schedule in for_pod.values())
        self._slots = make_timetable(self._time_limit, len(programs), corrected)
        for done, (entry, cases) in enumerate(programs.items()):
            self._run_as_written(entry, cases, len(programs) - done)
        for entry, cases in programs.items():
            schedule = for_pod[entry] if self._is_on_pod else plan_from_samples(cases)
            for number, reason in schedule.left_out.items():
                cases[number].no_correction = reason
            for index, run in enumerate(schedule.runs, 1):
                title = f"corrected ({index} of {len(schedule.runs)})"
                self._run_corrected(entry, title, schedule, run, cases)

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _run_as_written(self, entry: Entry, cases: Sequence[Case], programs_left: int) -> None:
        """Each program gets its share of the time, and keeps half of that for corrected runs."""

        def measure(recording: Recording, number: int) -> Supply:
            cases[number].written = recording
            return supply_as_written(cases[number])

        share = (self._time_limit - self._elapsed) / programs_left
        targets = [case.target for case in cases]
        patience = Patience(range(len(cases)), measure, self._workspace.call_off, self._time_limit)
        written = self._replay(entry, "as written", targets, patience, share, share / 2)
        if written.import_failure:
            versions = self._interpreter.versions
            raise CannotVerify(explain_import_failure(written.import_failure, versions))
        if written.crashed and (busy := explain_busy_tpu(written.stderr)):
            raise CannotVerify(busy)
        for case in cases:
            case.written = written

    def _run_corrected(
        self, entry: Entry, title: str, schedule: Schedule, run: Run, cases: Sequence[Case]
    ) -> None:
        # The other probes stay in, so that both runs carry the same overhead.
        everything = [run.get(number, target) for number, target in enumerate(schedule.watched)]
        # A correction ends at its quota: if it were called off, ranks would stop at unlike steps.
        patience = Patience(
            run,
            lambda recording, number: supply_corrected(recording, number, run[number]),
            lambda _: None,
            self._time_limit,
        )
        left = self._time_limit - self._elapsed
        recording = self._replay(entry, title, everything, patience, left, left)
        for number, target in run.items():
            case = cases[number]
            if target.correction == PAY_UP:
                case.paid_up = recording
                continue
            case.corrected = recording
            if not recording.of(number, Sample) or recording.crashed:
                case.no_correction = _why_no_samples(recording, number)

    def _replay(
        self,
        entry: Entry,
        title: str,
        targets: list[Target],
        patience: Patience,
        limit: float,
        limit_once_reached: float,
    ) -> Recording:
        slot = self._slots.pop(0) if self._slots else Slot(0.0, self._time_limit, 0.0)
        if self._is_on_pod and (wait := slot.start - self._elapsed) > 0:
            self._progress.say(f"waiting {wait:.0f} s, to start the next run with the other hosts")
            self.interrupted.wait(wait)
        if self.interrupted.is_set():
            return Recording(Ending.INTERRUPTED)
        if limit <= 0 and not self._is_on_pod:
            return Recording(Ending.TIME_LIMIT)

        def supervise(recording: Recording, seconds: float) -> Ending | None:
            self._progress.update(seconds, patience.reached, patience.wanted)
            is_on_pod = self._is_on_pod or recording.is_on_pod
            if self.interrupted.is_set():
                return Ending.INTERRUPTED
            linger = slot.gap if is_on_pod else 0.0
            if recording.import_failure or patience.is_over(recording, seconds, linger):
                return Ending.SAMPLED
            if is_on_pod:
                return Ending.TIME_LIMIT if self._elapsed > slot.end else None
            is_late = seconds > (limit_once_reached if patience.reached else limit)
            return Ending.TIME_LIMIT if is_late else None

        environment = self._prepare(entry, targets)
        self._progress.begin(f"running {entry.name} {title}")
        records, overlay = self._workspace.records, self._protection.prepare()
        recording = replay(entry.command, entry.folder, environment, records, overlay, supervise)
        self._progress.end(recording.seconds)
        self._protection.review(recording)
        self._is_on_pod |= recording.is_on_pod
        return recording

    def _prepare(self, entry: Entry, targets: list[Target]) -> dict[str, str]:
        """Returns the environment of the next run."""
        if self._neuron_cache:
            self._neuron_cache.clear_unfinished()
        environment = {
            **self._interpreter.environment(),
            **self._device_variables,
            **self._workspace.prepare(targets, self._held, self._protection.has_overlay),
        }
        if entry.search_path:
            environment["PYTHONPATH"] += os.pathsep + str(entry.search_path)
        return environment


def _why_no_samples(recording: Recording, number: int) -> str:
    if number in recording.probe_failures:
        return f"the correction failed with {recording.probe_failures[number]}"
    if recording.crashed:
        last_line = traceback_tail(recording.stderr or recording.stdout)[-1:]
        return "the corrected program failed" + "".join(f" with {line}" for line in last_line)
    return {
        Ending.TIME_LIMIT: "the time limit came first",
        Ending.INTERRUPTED: "verification was interrupted",
    }.get(recording.ending, "the corrected program did not come to this line")
