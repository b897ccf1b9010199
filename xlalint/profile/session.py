"""Profile one program."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from xlalint.check.run import Linter, Results
from xlalint.findings import Finding, Verdict, Verification
from xlalint.profile import findings, program
from xlalint.profile.breakdown import Breakdown, break_down
from xlalint.profile.diagnose.diagnosis import ProfiledRank
from xlalint.profile.diagnose.rank import RankReport, diagnose
from xlalint.profile.outcome import ProfileOutcome
from xlalint.profile.places import CodeLines
from xlalint.profile.runtimes import RuntimeChoice
from xlalint.profile.steps import find_step_loops
from xlalint.profile.stopping import ProfileProgress
from xlalint.profile.trace import read_traces
from xlalint.runtimes import chosen
from xlalint.source.paths import display_place
from xlalint.source.text import SourceError
from xlalint.verify.assess import unreached
from xlalint.verify.assess.case import Assessment, Case
from xlalint.verify.assess.costs import count_each_cost_once
from xlalint.verify.assess.figures import duration
from xlalint.verify.assess.recording import Ending, Recording
from xlalint.verify.assess.verdict import assess, verification_of
from xlalint.verify.errors import CannotVerify
from xlalint.verify.plan.entry_points import EntryPoint
from xlalint.verify.plan.environment import RuntimeEnvironment
from xlalint.verify.plan.kinds import kind_of
from xlalint.verify.plan.notebooks import NotebookScripts
from xlalint.verify.plan.sources import Sources
from xlalint.verify.plan.targets import make_target, spans_to_probe
from xlalint.verify.probes.profiler.records import TARGET
from xlalint.verify.request import VerifyRequest
from xlalint.verify.run.progress import Progress
from xlalint.verify.run.runner import Job, Runner
from xlalint.verify.run.scratch import ScratchFolder, scratch_folder
from xlalint.verify.run.sitting import sitting


class ProfileSession:
    _choice: RuntimeChoice  # once the files are known

    def __init__(self, linter: Linter, request: VerifyRequest) -> None:
        """Raises CannotVerify."""
        if sys.platform != "linux":
            raise CannotVerify("--profile needs Linux")
        self._linter, self._request = linter, request
        if request.report:
            from xlalint.verify.render import page  # it imports Jinja2

            page.check_destination(request.report)
        self._sources = Sources()
        self._progress = Progress("profile")
        self._date = datetime.now().astimezone().isoformat(timespec="seconds")

    def profile(self, static: Results, sift: Callable[[Results], Results]) -> ProfileOutcome:
        """`sift` takes out the findings that are not to be reported. Raises CannotVerify."""
        request = self._request
        allowed = chosen(self._linter.settings.for_folder(Path.cwd()).analysis)
        self._choice = RuntimeChoice(allowed, static.files, request, self._sources)
        with scratch_folder(self._sources) as scratch:
            scripts = scratch.scripts
            entry = self._entry(static, scripts)
            with sitting(request, scratch, self._progress) as (runner, protection):
                recording = self._record(entry, runner, scripts)
                while self._choice.switch(recording):
                    self._progress.say(f"the program uses {self._environment.installation.TITLE}")
                    entry = self._entry(static, scripts)
                    recording = self._record(entry, runner, scripts)
                lines = CodeLines(self._sources, scripts.notebooks, static.files)
                reports = self._diagnose(recording, lines)
                verification = functools.partial(
                    self._verification, entry, recording, protection.has_overlay
                )
                diagnoses = [one for report in reports for one in report.diagnoses]
                seen = findings.as_findings(diagnoses, static, self._choice.runtime, verification)
                results = sift(findings.merge(static, seen, self._linter))
                # The hosts of a pod have seen different things, and would not correct alike.
                if not recording.is_on_pod:
                    self._price(results.findings, entry, runner, scratch, verification)
            outcome = self._outcome(results, entry, recording, reports, scratch)
        if request.report:
            self._write_page(outcome, protection.notes)
        return outcome

    @property
    def _environment(self) -> RuntimeEnvironment:
        return self._choice.environment

    def _entry(self, static: Results, scripts: NotebookScripts) -> EntryPoint:
        request, environment = self._request, self._environment
        return program.choose_entry(static.files, request, environment, self._sources, scripts)

    def _record(self, entry: EntryPoint, runner: Runner, scripts: NotebookScripts) -> Recording:
        job = Job(entry, self._environment, is_mistaken=self._choice.is_mistaken)
        plan = program.plan_for(self._request.paths, scripts, self._choice.modules)
        return runner.profile(job, plan, ProfileProgress(self._request.time_limit).measure)

    def _diagnose(self, recording: Recording, lines: CodeLines) -> list[RankReport]:
        runtime, installation = self._choice.runtime, self._environment.installation
        return [
            diagnose(ProfiledRank(trace, find_step_loops(trace), runtime, installation))
            for trace in read_traces(recording, lines, runtime.has_barriers)
        ]

    def _verification(
        self, entry: EntryPoint, recording: Recording, has_overlay: bool, assessment: Assessment
    ) -> Verification:
        run = {"source": "profile", "command": entry.description, "overlay": has_overlay}
        assessment.measurements |= run
        return verification_of(assessment, self._environment, recording.device, self._date)

    def _price(
        self,
        found: list[Finding],
        entry: EntryPoint,
        runner: Runner,
        scratch: ScratchFolder,
        verification: Callable[[Assessment], Verification],
    ) -> None:
        """What work that never ran would have cost, only the verifier's corrected runs can tell."""
        cases: dict[int, Case] = {}
        for index, finding in enumerate(found):
            seen = finding.verification
            if not seen or "cost_seconds" in seen.measurements or not finding._probe:
                continue
            try:
                spans = spans_to_probe(finding, self._sources)
                watch = kind_of(finding).watch
                target = spans and make_target(watch, spans, self._sources, scratch.scripts)
            except (SourceError, IndexError):  # the file has changed
                continue
            if target:
                title = f"{finding.code} at {display_place(finding.span)}"
                cases[index] = Case(len(cases), finding._probe, target, title, self._environment)
        if not cases:
            return
        runner.run([Job(entry, self._environment, [*cases.values()])])
        priced = {
            index: (case, assessment)
            for index, case in cases.items()
            if (assessment := assess(case)) and assessment.verdict is Verdict.CONFIRMED
        }
        count_each_cost_once([*priced.values()])
        for index, (_, assessment) in priced.items():
            found[index] = replace(found[index], verification=verification(assessment))

    def _outcome(
        self,
        results: Results,
        entry: EntryPoint,
        recording: Recording,
        reports: Sequence[RankReport],
        scratch: ScratchFolder,
    ) -> ProfileOutcome:
        environment, device = self._environment, recording.device
        installation = environment.installation
        is_cpu = (device.name if device else environment.device) == installation.CPU_DEVICE
        title = installation.CPU_TITLE if is_cpu else device and (device.kind or device.name)
        versions = ", ".join(map(" ".join, environment.interpreter.versions.items()))
        breakdowns = [each for each in map(break_down, reports) if each.loops or each.outside]
        failure, traceback = "", []
        if recording.crashed:
            traceback = unreached.output_tail(
                entry, recording, scratch.scripts.notebooks, self._sources
            )
            failure = f"{entry.name} {unreached.describe_exit(recording.exit_code)}"
            failure += f": {unreached.last_error(traceback)}" if traceback else ""
        elif TARGET in recording.probe_failures:
            failure = f"the profiler stopped part-way, with {recording.probe_failures[TARGET]}"
        elif not recording.started and recording.ending is Ending.EXITED:
            failure = f"{entry.name} started no Python that reads PYTHONPATH, so nothing was seen"
        # Every rank has the same timers, and a fault may show on one alone.
        timers = sorted(
            (timer for report in reports for timer in report.timers),
            key=lambda timer: len(timer.faults),
        )
        return ProfileOutcome(
            results,
            entry.description,
            f"{title or environment.device} ({versions})",
            max(breakdowns, key=_dearness, default=None),
            sorted({timer.span: timer for timer in timers}.values(), key=lambda t: t.span.start),
            [*_notes(recording, reports), *self._choice.notes(recording)],
            installation.CPU_CAVEAT if is_cpu else "",
            failure,
            traceback,
        )

    def _write_page(self, outcome: ProfileOutcome, notes: Sequence[str]) -> None:
        from xlalint.profile.render import page
        from xlalint.verify.render.page import Origin, save

        assert self._request.report
        origin = Origin(self._request.invocation, self._date, notes)
        save(self._request.report, page.render(outcome, origin, self._sources), self._progress.say)


def _dearness(breakdown: Breakdown) -> tuple[float, float]:
    in_steps = sum(loop.seconds for loop in breakdown.loops)
    return in_steps, sum(row.seconds for row in breakdown.outside)


def _notes(recording: Recording, reports: Sequence[RankReport]) -> list[str]:
    after = duration(recording.seconds)
    ending = {
        Ending.SAMPLED: f"The program was stopped after {after}, when its steps showed nothing new",
        Ending.TIME_LIMIT: f"The time limit stopped the program after {after}",
        Ending.INTERRUPTED: f"The program was interrupted after {after}",
    }.get(recording.ending)
    notes = [f"{ending}. What it does later was not seen."] if ending else []
    last_moments = (report.rank.trace.moments[-1] for report in reports)
    if stuck := next((moment for moment in last_moments if moment.is_unfinished), None):
        doing = "compiling" if stuck.activity.compiles else "waiting"
        at = f" at {display_place(line.span)}" if (line := stuck.stack.line) else ""
        notes.append(f"By then it had been {doing} for {duration(stuck.activity.seconds)}{at}.")
    if (ranks := sum(bool(report.rank.loops) for report in reports)) > 1:
        notes.append(f"The times are those of the slowest of {ranks} ranks.")
    return notes
