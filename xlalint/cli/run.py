"""Carry out one command line: lint, then report, fix, suppress or record."""

from __future__ import annotations

import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path

from xlalint import verify
from xlalint.apply.draft import Draft
from xlalint.check.baselines import Baselines
from xlalint.check.garbage import age_without_scan, rare_collections
from xlalint.check.processes import usable_cores
from xlalint.check.run import Linter, Results
from xlalint.check.survey import take_survey
from xlalint.cli import streams, verify_flags
from xlalint.cli.arguments import flags_from
from xlalint.cli.output import Output
from xlalint.cli.progress import TerminalWorkers
from xlalint.coverage import Survey
from xlalint.report.formats import TEXT_FORMATS
from xlalint.report.terminal import count
from xlalint.source.discovery import Discovery, absolute
from xlalint.source.limits import MAX_NOTEBOOK_BYTES
from xlalint.source.paths import display_path


class Run:
    """Each job returns whether it fails the run."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._workers = TerminalWorkers(usable_cores(), is_quiet=arguments.quiet)
        self._linter = Linter(
            flags_from(arguments), use_cache=not arguments.no_cache, workers=self._workers
        )
        self._baselines = Baselines(self._linter)
        self._output = Output(arguments, self._linter.source)
        self._draft = Draft()
        self._stdin: Path | None = None

    @rare_collections()
    def execute(self) -> int:
        """Returns the exit status. Raises UsageError."""
        arguments = self._arguments
        try:
            targets = self._read_stdin() if arguments.stdin else self._discover()
            if arguments.update_baseline:
                failed = self._update_baseline(targets)
            elif arguments.add_noqa is not None:
                failed = self._add_noqa(targets)
            elif arguments.fix or arguments.diff:
                failed = self._fix(targets)
            else:
                failed = self._check(targets)
        finally:
            self._linter.close()
            age_without_scan()
        return 2 if self._output.has_complained else int(failed and not arguments.exit_zero)

    def _discover(self) -> Discovery:
        targets = self._linter.discover(self._arguments.paths or ["."])
        if not targets.files and not self._arguments.force_exclude:
            self._output.remark("xlalint: warning: found no Python files or notebooks")
        return targets

    def _read_stdin(self) -> Discovery:
        path = self._stdin = absolute(self._arguments.stdin_filename or "-")
        data = sys.stdin.buffer.read(-1 if self._arguments.fix else MAX_NOTEBOOK_BYTES + 1)
        self._draft.start_from(path, data)
        self._linter.overlay_bytes(path, data)
        return Discovery([] if self._linter.skips_named(path) else [path])

    def _lint(self, targets: Discovery) -> Results:
        return self._baselines.subtract(self._linter.check(targets))

    def _check(self, targets: Discovery) -> bool:
        if self._arguments.profile:
            results = self._profile(targets, self._baselines.subtract)
            return self._report(results, self._survey(results), fixed=None)
        results = self._lint(targets)
        self._output.diagnose(results)
        survey = self._survey(results)
        if self._arguments.verify:
            self._linter.close()  # a replay can be long, and may end in a kill
            request = verify_flags.request_from(self._arguments)
            results.findings = verify.verify_findings(results.findings, request)
        return self._report(results, survey, fixed=None)

    def _profile(self, targets: Discovery, sift: Callable[[Results], Results]) -> Results:
        from xlalint.profile.session import ProfileSession

        static = self._linter.check(targets)
        self._output.diagnose(static)
        sift(static)  # a bad baseline is an error before the run, and not after it
        self._linter.close()
        session = ProfileSession(self._linter, verify_flags.request_from(self._arguments))
        outcome = session.profile(static, sift)
        self._output.add_profile(outcome)
        return outcome.results

    def _fix(self, targets: Discovery) -> bool:
        from xlalint.apply.diff import unified_diff
        from xlalint.apply.fixer import fix_all

        arguments = self._arguments
        self._draft.watch(targets.files)
        lint = functools.partial(self._lint, targets)
        outcome = fix_all(lint, self._linter, self._draft, unsafe=arguments.unsafe_fixes)
        self._output.diagnose(outcome.results)
        self._output.unfixed(outcome.refusals, outcome.results)
        changes = self._draft.changes()
        fixed = count(outcome.fixed, "finding")
        them = "it" if outcome.fixed == 1 else "them"
        too = f", and {outcome.gone_too} more with {them}" if outcome.gone_too else ""
        if arguments.diff:
            self._output.patch("".join(map(unified_diff, changes)))
            self._output.remark(f"Would fix {fixed} in {count(len(changes), 'file')}{too}.")
            return bool(changes)
        if self._stdin:
            streams.write_bytes(self._draft.read(self._stdin))
        elif not self._save():
            return True
        said = f"Fixed {fixed}{too}." if changes else ""
        failed = self._report(outcome.results, self._survey(outcome.results), said)
        return failed or (arguments.exit_non_zero_on_fix and bool(changes))

    def _add_noqa(self, targets: Discovery) -> bool:
        from xlalint.apply.add_noqa import add_noqa

        self._draft.watch(targets.files)
        results = self._lint(targets)
        self._output.diagnose(results)
        added, refusals = add_noqa(results.findings, self._draft, self._arguments.add_noqa)
        self._output.refusals(refusals, "stays")
        if self._save():
            self._output.remark(f"Suppressed {count(added, 'finding')}.")
        return False

    def _update_baseline(self, targets: Discovery) -> bool:
        if self._arguments.profile:
            results = self._profile(targets, lambda everything: everything)
        else:
            results = self._linter.check(targets)
            self._output.diagnose(results)
        for path, total in self._baselines.update(results).items():
            self._output.remark(f"{display_path(path)} now holds {count(total, 'finding')}.")
        return False

    def _save(self) -> bool:
        failures = self._draft.save()
        for failure in failures:
            self._output.complain(failure)
        return not failures

    def _survey(self, results: Results) -> Survey:
        arguments = self._arguments
        is_shown = arguments.output_format in (*TEXT_FORMATS, "sarif") or arguments.verbose
        found = take_survey(self._linter, results) if is_shown else Survey()
        self._output.account_for(found)
        return found

    def _report(self, results: Results, survey: Survey, fixed: str | None) -> bool:
        self._output.report(results, survey, fixed)
        return any(finding.fails for finding in results.findings)
