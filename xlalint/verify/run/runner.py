"""Replay each program as written, then corrected, within the time limit."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xlalint.verify.assess.case import Case
from xlalint.verify.assess.failures import traceback_tail
from xlalint.verify.assess.recording import Ending, Recording
from xlalint.verify.errors import CannotVerify
from xlalint.verify.plan.entry_points import EntryPoint
from xlalint.verify.plan.environment import RuntimeEnvironment
from xlalint.verify.probes.protocol import FINAL_FLUSH, LONE_RANKS, ProfilePlan, Sample, Target
from xlalint.verify.run.lone_ranks import LoneRankPolicy
from xlalint.verify.run.progress import Progress
from xlalint.verify.run.protection import Protection
from xlalint.verify.run.replay import replay
from xlalint.verify.run.sampling import SamplingStatus, status_as_written, status_corrected
from xlalint.verify.run.schedule import CorrectedRun, Schedule, plan_from_samples, plan_from_source
from xlalint.verify.run.scratch import ScratchFolder
from xlalint.verify.run.stop_policy import StopPolicy
from xlalint.verify.run.timetable import Slot, make_timetable


@dataclass(eq=False)
class Job:
    """One program on one runtime. A case's number is its index here."""

    entry: EntryPoint
    environment: RuntimeEnvironment
    cases: list[Case] = field(default_factory=list)
    counts_collectives: bool = False  # each rank is run alone, and nothing is corrected
    is_mistaken: Callable[[Recording], bool] = lambda _: False  # the run is given up


class Runner:
    def __init__(
        self, scratch: ScratchFolder, protection: Protection, progress: Progress, time_limit: float
    ) -> None:
        self._scratch = scratch
        self._protection = protection
        self._progress = progress
        self._time_limit = time_limit
        self._began = time.monotonic()
        self._is_on_pod = False
        self._slots: list[Slot] = []  # of the runs to come, should this be a pod
        self.interrupted = threading.Event()

    def run(self, jobs: Sequence[Job]) -> None:
        """Give each case its recordings. Verdicts come first: an early end costs only figures."""
        for job in jobs:
            if job.counts_collectives:
                self._run_lone_ranks(job, self._time_limit / (len(jobs) * LONE_RANKS))
        jobs = [job for job in jobs if not job.counts_collectives]
        for_pod = {job: plan_from_source([case.target for case in job.cases]) for job in jobs}
        corrected = sum(len(schedule.runs) for schedule in for_pod.values())
        self._slots = make_timetable(self._time_limit, len(jobs), corrected)
        for done, job in enumerate(jobs):
            self._run_as_written(job, len(jobs) - done)
        for job in jobs:
            schedule = for_pod[job] if self._is_on_pod else plan_from_samples(job.cases)
            for number, reason in schedule.left_out.items():
                job.cases[number].no_correction = reason
            for index, run in enumerate(schedule.runs, 1):
                title = f"corrected ({index} of {len(schedule.runs)})"
                self._run_corrected(job, title, schedule, run)

    def profile(
        self, job: Job, plan: ProfilePlan, measure: Callable[[Recording, int], SamplingStatus]
    ) -> Recording:
        """One run, as written. Its records are those of the target 0."""
        limit = self._time_limit - self._elapsed
        self._slots = make_timetable(self._time_limit, as_written=1, corrected=0)
        policy = StopPolicy([0], measure, self._scratch.stop_sampling, self._time_limit)
        recording = self._replay(job, "under the profiler", plan, policy, limit, limit)
        _check_started(recording, job.environment)
        return recording

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _run_lone_ranks(self, job: Job, share: float) -> None:
        targets, recordings = [case.target for case in job.cases], list[Recording]()
        for rank in range(LONE_RANKS):
            policy = LoneRankPolicy(len(targets), next(iter(recordings), None), self._time_limit)
            title = f"alone, as rank {rank} of {LONE_RANKS}"
            recordings.append(self._replay(job, title, targets, policy, share, share, rank))
            _check_started(recordings[-1], job.environment)
        for case in job.cases:
            case.lone_ranks = recordings
            case.written = max(recordings, key=lambda recording: recording.crashed)

    def _run_as_written(self, job: Job, jobs_left: int) -> None:
        """Each program gets its share of the time, and keeps half of that for corrected runs."""
        cases = job.cases

        def measure(recording: Recording, number: int) -> SamplingStatus:
            cases[number].written = recording
            return status_as_written(cases[number])

        share = (self._time_limit - self._elapsed) / jobs_left
        targets = [case.target for case in cases]
        policy = StopPolicy(
            range(len(cases)), measure, self._scratch.stop_sampling, self._time_limit
        )
        written = self._replay(job, "as written", targets, policy, share, share / 2)
        _check_started(written, job.environment)
        for case in cases:
            case.written = written

    def _run_corrected(self, job: Job, title: str, schedule: Schedule, run: CorrectedRun) -> None:
        # The other probes stay in, so that both runs carry the same overhead.
        everything = [run.get(number, target) for number, target in enumerate(schedule.watched)]
        # A correction ends at its quota: told to stop, ranks would do so at different steps.
        policy = StopPolicy(
            run,
            lambda recording, number: status_corrected(recording, number, run[number]),
            lambda _: None,
            self._time_limit,
        )
        left = self._time_limit - self._elapsed
        recording = self._replay(job, title, everything, policy, left, left)
        for number, target in run.items():
            case = job.cases[number]
            if target.correction == FINAL_FLUSH:
                case.flushed = recording
                continue
            case.corrected = recording
            if not recording.of(number, Sample) or recording.crashed:
                case.no_correction = _why_no_samples(recording, number)

    def _replay(
        self,
        job: Job,
        title: str,
        watched: list[Target] | ProfilePlan,
        policy: StopPolicy | LoneRankPolicy,
        limit: float,
        limit_once_reached: float,
        lone_rank: int | None = None,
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
            reached = f"{policy.reached} of {policy.wanted} reached, " if job.cases else ""
            self._progress.update(seconds, reached)
            is_on_pod = self._is_on_pod or recording.is_on_pod
            if self.interrupted.is_set():
                return Ending.INTERRUPTED
            linger = slot.gap if is_on_pod else 0.0
            is_futile = recording.import_failure or job.is_mistaken(recording)
            if is_futile or policy.is_over(recording, seconds, linger):
                return Ending.SAMPLED
            if is_on_pod:
                return Ending.TIME_LIMIT if self._elapsed > slot.end else None
            is_late = seconds > (limit_once_reached if policy.reached else limit)
            return Ending.TIME_LIMIT if is_late else None

        entry, environment = job.entry, job.environment
        has_overlay = self._protection.has_overlay
        variables = self._scratch.prepare(watched, environment, has_overlay, lone_rank)
        if entry.search_path:
            variables["PYTHONPATH"] += os.pathsep + str(entry.search_path)
        self._progress.begin(f"running {entry.name} {title}")
        overlay = self._protection.prepare(environment.installation.COMPILE_CACHES)
        records = self._scratch.records
        recording = replay(entry.command, entry.folder, variables, records, overlay, supervise)
        self._progress.end(recording.seconds)
        self._protection.review(recording)
        self._is_on_pod |= recording.is_on_pod
        return recording


def _check_started(recording: Recording, environment: RuntimeEnvironment) -> None:
    installation, versions = environment.installation, environment.interpreter.versions
    if recording.import_failure:
        raise CannotVerify(installation.explain_import_failure(recording.import_failure, versions))
    if recording.crashed and (busy := installation.explain_busy_device(recording.stderr)):
        raise CannotVerify(busy)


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
