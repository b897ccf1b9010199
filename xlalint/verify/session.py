"""Verify the findings of one lint run."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from xlalint.findings import Finding, Verdict
from xlalint.source.paths import display_place
from xlalint.source.text import SourceError
from xlalint.verify.assess import unreached
from xlalint.verify.assess.case import Assessment, Case
from xlalint.verify.assess.costs import count_each_cost_once
from xlalint.verify.assess.verdict import assess, verification_of
from xlalint.verify.errors import CannotVerify
from xlalint.verify.plan.accelerator_checks import AcceleratorChecks
from xlalint.verify.plan.entry_points import EntryPoint, EntryPoints, files_of
from xlalint.verify.plan.environment import (
    RuntimeEnvironment,
    find_environments,
    first_environment,
)
from xlalint.verify.plan.installation import verifiable_runtimes
from xlalint.verify.plan.kinds import kind_of
from xlalint.verify.plan.notebooks import NotebookScripts
from xlalint.verify.plan.sources import Sources
from xlalint.verify.plan.targets import make_target, spans_to_probe
from xlalint.verify.probes.protocol import CALL, COLLECTIVE, Sample
from xlalint.verify.request import VerifyRequest
from xlalint.verify.run.progress import Progress
from xlalint.verify.run.runner import Job
from xlalint.verify.run.scratch import ScratchFolder, scratch_folder
from xlalint.verify.run.sitting import sitting

_NOTHING_RUN = (
    "nothing was run, since there is no finding to verify; "
    "to measure a program that has no findings, use --profile"
)


class VerifySession:
    def __init__(self, findings: Sequence[Finding], request: VerifyRequest) -> None:
        """Raises CannotVerify."""
        if sys.platform != "linux":
            raise CannotVerify("--verify needs Linux")
        self._findings, self._request = findings, request
        self._replayable = {
            index: finding
            for index, finding in enumerate(findings)
            if finding._probe and finding._runtime in verifiable_runtimes()
        }
        runtimes = dict.fromkeys(finding._runtime for finding in self._replayable.values())
        self._environments, self._obstacles = find_environments(runtimes, request)
        if not runtimes:  # a wrong flag is still an error
            first_environment(verifiable_runtimes(), request)
        if request.report:
            from xlalint.verify.render import page  # it imports Jinja2

            page.check_destination(request.report)
        self._sources = Sources()
        self._accelerator_checks = AcceleratorChecks(self._sources)
        self._progress = Progress()
        self._date = datetime.now().astimezone().isoformat(timespec="seconds")
        self._notes: list[str] = []
        self._jobs: dict[tuple[str, EntryPoint, bool], Job] = {}
        # By the index of their finding.
        self._cases: dict[int, tuple[Job, Case]] = {}
        self._assessments: dict[int, Assessment] = {}

    def verify(self) -> list[Finding]:
        if self._replayable:
            with scratch_folder(self._sources) as scratch:
                self._plan(scratch.scripts)
                if self._jobs:
                    has_overlay = self._run(scratch)
                    self._assess(scratch.scripts, has_overlay)
        else:
            self._notes.append(_NOTHING_RUN)
            self._progress.say(_NOTHING_RUN)
        verified = [self._with_verdict(*numbered) for numbered in enumerate(self._findings)]
        if self._request.report:
            self._write_page(self._request.report, verified)
        return verified

    def _plan(self, scripts: NotebookScripts) -> None:
        entry_points = EntryPoints(self._request.paths, self._sources, scripts)
        for index in self._replayable:
            try:
                self._plan_case(index, entry_points, scripts)
            except (SourceError, IndexError):
                self._assessments[index] = unreached.file_changed()

    def _plan_case(self, index: int, entry_points: EntryPoints, scripts: NotebookScripts) -> None:
        """Add the finding to a job, or else say why it cannot be replayed."""
        finding = self._findings[index]
        if (environment := self._environments.get(finding._runtime)) is None:
            self._assessments[index] = unreached.cannot_start(self._obstacles[finding._runtime])
            return
        if (spans := spans_to_probe(finding, self._sources)) is None:
            self._assessments[index] = unreached.no_start()
            return
        target = make_target(kind_of(finding).watch, spans, self._sources, scripts)
        if environment.command:
            entry = EntryPoint.of_command(self._request.command, environment.command)
        elif chosen := entry_points.choose(finding, environment.interpreter.path):
            entry = chosen
        else:
            self._assessments[index] = unreached.no_entry(finding)
            return
        if is_alone := target.watch.subject == COLLECTIVE:
            # Counts are the same on every device, and this one has no other host to wait for.
            environment = replace(environment, device=environment.installation.CPU_DEVICE)
        job = Job(entry, environment, counts_collectives=is_alone)
        job = self._jobs.setdefault((environment.runtime, entry, is_alone), job)
        assert finding._probe
        case = Case(
            len(job.cases),
            finding._probe,
            target,
            f"{finding.code} at {display_place(finding.span)}",
            environment,
            self._accelerator_check(finding, entry, environment),
            {role: display_place(span) for role, span in spans.items() if role.startswith(CALL)},
        )
        job.cases.append(case)
        self._cases[index] = job, case

    def _accelerator_check(
        self, finding: Finding, entry: EntryPoint, environment: RuntimeEnvironment
    ) -> tuple[str, str] | None:
        installation = environment.installation
        if environment.device != installation.CPU_DEVICE:
            return None
        run = (Path(word).absolute() for word in entry.command if word.endswith(".py"))
        return self._accelerator_checks.first(installation.ACCELERATORS, (*files_of(finding), *run))

    def _run(self, scratch: ScratchFolder) -> bool:
        """Returns whether an overlay protected the user's files."""
        with sitting(self._request, scratch, self._progress) as (runner, protection):
            runner.run(list(self._jobs.values()))
        self._notes += protection.notes
        if runner.interrupted.is_set():
            self._progress.say("interrupted; these are the verdicts so far")
        return protection.has_overlay

    def _assess(self, scripts: NotebookScripts, has_overlay: bool) -> None:
        by_job: dict[Job, list[tuple[Case, Assessment]]] = {}
        for index, (job, case) in self._cases.items():
            assessment = self._assessments[index] = assess(case) or unreached.no_samples(
                self._findings[index], job.entry, case, scripts.notebooks, self._sources
            )
            if assessment.verdict is Verdict.ERROR and has_overlay:
                unreached.suspect_overlay(assessment)
            if ranks := {sample.rank for sample in case.written.of(case.number, Sample)}:
                assessment.measurements["ranks"] = len(ranks)
            assessment.measurements["command"] = job.entry.description
            assessment.measurements["overlay"] = has_overlay
            by_job.setdefault(job, []).append((case, assessment))
        for assessed in by_job.values():
            count_each_cost_once(assessed)

    def _with_verdict(self, index: int, finding: Finding) -> Finding:
        if (assessment := self._assessments.get(index)) is None:
            return finding
        environment, device = self._environments.get(finding._runtime), None
        if index in self._cases:
            _, case = self._cases[index]
            environment, device = case.environment, case.written.device
        verification = verification_of(assessment, environment, device, self._date)
        return replace(finding, verification=verification)

    def _write_page(self, path: Path, verified: Sequence[Finding]) -> None:
        from xlalint.verify.render import page

        assessed = [(verified[index], each) for index, each in sorted(self._assessments.items())]
        origin = page.Origin(self._request.invocation, self._date, self._notes)
        page.save(path, page.render(assessed, origin, self._sources), self._progress.say)
