"""Verify the findings of one lint run."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from xlalint.findings import Finding, Verdict, Verification
from xlalint.runtimes.torch_xla.installation import DEVICE_VARIABLE, LIBNEURON
from xlalint.source.paths import display_place
from xlalint.source.text import SourceError
from xlalint.verify import page, unreached
from xlalint.verify.entries import Entries, Entry
from xlalint.verify.errors import CannotVerify
from xlalint.verify.hardware import device_environment
from xlalint.verify.interpreter import find_interpreter
from xlalint.verify.judge import Case, Judgement, count_each_loss_once, judge
from xlalint.verify.probes.protocol import Runtime, Sample
from xlalint.verify.progress import Progress
from xlalint.verify.protection import Protection
from xlalint.verify.runner import Runner
from xlalint.verify.sources import Sources
from xlalint.verify.targets import calls_to, find_test_for_tpu, is_replayable, make_target
from xlalint.verify.workspace import Workspace

_MEASUREMENTS_VERSION = 1
_NOTHING_RUN = (
    "nothing was run, since there is no finding to verify; "
    "to measure a program that has no findings, use --profile"
)


class Session:
    def __init__(self, arguments: argparse.Namespace, command: Sequence[str]) -> None:
        """Raises CannotVerify."""
        if sys.platform != "linux":
            raise CannotVerify("--verify needs Linux, as torch_xla does")
        self._arguments = arguments
        # A TPU that is asked for and missing is told first. Only the interpreter knows of Neuron.
        device = device_environment(arguments.device, has_neuron=False)[DEVICE_VARIABLE]
        self._interpreter = find_interpreter(arguments.python, command, device)
        has_neuron = LIBNEURON in self._interpreter.versions
        self._variables = device_environment(arguments.device, has_neuron)
        self._device = self._variables[DEVICE_VARIABLE]
        self._given = None
        if command:
            words = shlex.join(command)
            self._given = Entry(f"`{words}`", words, (*self._interpreter.resolve(command),))
        if arguments.report:
            page.check_destination(arguments.report)
        self._sources = Sources()
        self._progress = Progress()
        self._judgements: dict[int, Judgement] = {}
        self._runtimes: dict[int, Runtime] = {}
        self._date = datetime.now().astimezone().isoformat(timespec="seconds")
        self._notes: list[str] = []

    def verify(self, findings: Sequence[Finding]) -> list[Finding]:
        if any(map(is_replayable, findings)):
            with tempfile.TemporaryDirectory(
                prefix="xlalint-", ignore_cleanup_errors=True
            ) as folder:
                self._replay_all(findings, Workspace(Path(folder)))
        else:
            self._notes.append(_NOTHING_RUN)
            self._progress.say(_NOTHING_RUN)
        verified = [self._with_verdict(index, finding) for index, finding in enumerate(findings)]
        if self._arguments.report:
            judged = [(verified[index], judgement) for index, judgement in self._judgements.items()]
            self._write_page(self._arguments.report, judged)
        return verified

    def _write_page(self, path: Path, judged: list[tuple[Finding, Judgement]]) -> None:
        invocation = shlex.join(["xlalint", *getattr(self._arguments, "argv", ["--verify"])])
        try:
            page.write(
                path, judged, page.Origin(invocation, self._date, self._notes), self._sources
            )
        except OSError as error:  # the verdicts are still worth printing
            self._progress.say(f"cannot write {path}: {error.strerror}")
        else:
            self._progress.say(f"wrote {path}")

    def _replay_all(self, findings: Sequence[Finding], workspace: Workspace) -> None:
        programs = self._programs(findings, workspace)
        if not programs:
            return
        folders = [path if path.is_dir() else path.parent for path in self._linted()]
        wanted = not getattr(self._arguments, "no_overlay", False)
        protection = Protection(wanted, folders, workspace, self._progress)
        runner = Runner(
            self._interpreter,
            self._variables,
            workspace,
            protection,
            self._progress,
            self._arguments.time_limit,
        )
        with _stopping_on_signals(runner.interrupted):
            try:
                runner.run({entry: [*cases.values()] for entry, cases in programs.items()})
            finally:
                protection.list_changes()
                workspace.clear()
        self._notes += protection.notes
        if runner.interrupted.is_set():
            self._progress.say("interrupted; these are the verdicts so far")
        for entry, cases in programs.items():
            for index, case in cases.items():
                judgement = self._judgements[index] = judge(case) or unreached.no_samples(
                    findings[index], entry, case, workspace.notebooks, self._sources
                )
                if judgement.verdict is Verdict.ERROR and protection.has_overlay:
                    unreached.suspect_overlay(judgement)
                if ranks := {sample.rank for sample in case.written.of(case.number, Sample)}:
                    judgement.measurements["ranks"] = len(ranks)
                judgement.measurements["command"] = entry.description
                judgement.measurements["overlay"] = protection.has_overlay
                if case.written.runtime:
                    self._runtimes[index] = case.written.runtime
            count_each_loss_once([(case, self._judgements[i]) for i, case in cases.items()])

    def _linted(self) -> list[Path]:
        named = getattr(self._arguments, "paths", None) or ["."]
        return [Path(os.path.normpath(Path(path).absolute())) for path in named]

    def _programs(
        self, findings: Sequence[Finding], workspace: Workspace
    ) -> dict[Entry, dict[int, Case]]:
        """What to run, and for each program the cases by their findings' indices."""
        entries = Entries(self._interpreter.path, self._linted(), self._sources, workspace)
        programs: dict[Entry, dict[int, Case]] = {}
        for index, finding in enumerate(findings):
            if not is_replayable(finding):
                continue
            try:
                target = make_target(finding, self._sources, workspace)
                entry = self._given or entries.choose(finding)
            except (SourceError, IndexError):
                reason = "a file has changed or gone since it was linted"
                self._judgements[index] = Judgement(Verdict.ERROR, reason)
                continue
            if entry:
                cases = programs.setdefault(entry, {})
                title = f"{finding.code} at {display_place(finding.span)}"
                test_for_tpu = find_test_for_tpu(_files_of(finding, entry), self._sources)
                spans = calls_to(finding, self._sources)
                calls = {role: display_place(span) for role, span in spans.items()}
                cases[index] = Case(len(cases), target, title, self._device, test_for_tpu, calls)
            else:
                self._judgements[index] = unreached.no_entry(finding)
        return programs

    def _with_verdict(self, index: int, finding: Finding) -> Finding:
        if (judgement := self._judgements.get(index)) is None:
            return finding
        runtime = self._runtimes.get(index)
        versions = dict(self._interpreter.versions)
        if runtime and runtime.kind and runtime.kind.upper() != runtime.device:
            versions["device_kind"] = runtime.kind
        verification = Verification(
            judgement.verdict,
            runtime.device if runtime else self._device,
            judgement.summary,
            {"version": _MEASUREMENTS_VERSION, "date": self._date, **judgement.measurements},
            versions,
        )
        return replace(finding, verification=verification)


def _files_of(finding: Finding, entry: Entry) -> Iterator[Path]:
    yield finding.span.path
    yield from (label.span.path for label in finding.related)
    yield from (span.path for span in finding._probes.values())
    yield from (Path(word).absolute() for word in entry.command if word.endswith(".py"))


@contextlib.contextmanager
def _stopping_on_signals(interrupted: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the replays, and leave the verdicts so far to be reported."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    before = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
