"""Where a run's findings, patches and remarks go, as its flags ask."""

from __future__ import annotations

import argparse
import functools
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from xlalint import verify
from xlalint.atomic import write_file
from xlalint.check.run import Results
from xlalint.cli import streams
from xlalint.coverage import Survey
from xlalint.errors import UsageError
from xlalint.findings import Finding
from xlalint.report import formats, statistics
from xlalint.report.context import Context
from xlalint.report.summary import explain, summarise, summarise_survey
from xlalint.report.terminal import Painter, count, printable_lines, wants_colour
from xlalint.source.paths import display_path, display_place
from xlalint.source.text import Source

if TYPE_CHECKING:
    from xlalint.profile.outcome import ProfileOutcome

_MAX_WIDTH = 100


class Output:
    def __init__(
        self, arguments: argparse.Namespace, source: Callable[[Path], Source | None]
    ) -> None:
        self._arguments = arguments
        self._source = source
        self._source_owns_stdout = arguments.stdin and arguments.fix
        self._profile: Callable[[bool], str] | None = None
        self.has_complained = False

    def add_profile(self, outcome: ProfileOutcome) -> None:
        """Its table follows the findings, or goes to standard error if a program reads those."""
        from xlalint.profile.render import table

        arguments = self._arguments
        is_text = arguments.output_format in formats.TEXT_FORMATS and not arguments.statistics
        if is_text and not (arguments.quiet or arguments.update_baseline):
            self._profile = functools.partial(table.render, outcome)
        elif not arguments.quiet:
            streams.write_aside(table.render(outcome, wants_colour(arguments.color, sys.stderr)))
        if outcome.failure:
            self.complain(outcome.failure)

    def report(self, results: Results, survey: Survey, fixed: str | None) -> None:
        """`fixed` says what was fixed, if fixes were asked for. Raises UsageError."""
        arguments = self._arguments
        context = self._context(survey)
        text = self._render(results.findings, context)
        if arguments.output_format in formats.TEXT_FORMATS and not arguments.quiet:
            text += summarise(
                results.findings,
                Painter(context.colour),
                files=len(results.files) - len(results.crashes),
                baselined=results.baselined,
                fixed=fixed,
            )
            if not arguments.profile:  # its table counts what was seen, which the survey did not
                text += summarise_survey(
                    survey, Painter(context.colour), is_verbose=arguments.verbose
                )
        if arguments.output_file:
            self._save(text.encode("utf-8", "backslashreplace"))
        elif self._source_owns_stdout:
            streams.write_aside(text)
        else:
            streams.write_text(text)

    def patch(self, text: str) -> None:
        """Each byte matters, unless a person is reading it. Raises UsageError."""
        data = text.encode("utf-8", "surrogateescape")
        if self._arguments.output_file:
            self._save(data)
        elif sys.stdout.isatty():
            streams.write_text(printable_lines(text.replace("\r\n", "\n")))
        else:
            streams.write_bytes(data)

    def diagnose(self, results: Results) -> None:
        """Internal errors, files that a limit kept out, and what `--verbose` asks for."""
        if self._arguments.verbose:
            seen = f"{len(results.xla_files)} of {count(len(results.files), 'file')}"
            streams.say(f"A runtime was seen in {seen}{':' if results.xla_files else '.'}")
            for path in results.xla_files:
                streams.say(f"  {display_path(path)}")
            for note in results.notes:
                streams.say(f"{display_place(note.span)}: {note.text}")
        if results.past_the_budget:
            self._say_past_the_budget(results.past_the_budget)
        for crash in results.describe_crashes():
            self.complain(crash)

    def account_for(self, survey: Survey) -> None:
        """With `--verbose`, what the closing lines only count."""
        if self._arguments.verbose:
            for one in survey.not_judged:
                streams.say(f"{display_place(one.span)}: {explain(one)}")
            for finding in survey.elsewhere:
                streams.say(f"{display_place(finding.span)}: {finding.code}, in a file not named")

    def _say_past_the_budget(self, paths: Sequence[Path]) -> None:
        verbose = self._arguments.verbose
        (streams.say if verbose else self.remark)(
            f"xlalint: warning: {count(len(paths), 'file')} may use XLA through other files, and "
            "the project is too large to follow it there. List those that do in `assume-xla`"
            + (":" if verbose else " (-v names them).")
        )
        for path in paths if verbose else ():
            streams.say(f"  {display_path(path)}")

    def refusals(self, refusals: Sequence[tuple[Finding, str]], outcome: str) -> None:
        for finding, reason in refusals:
            streams.say(f"{display_place(finding.span)}: {finding.code} {outcome}: {reason}")

    def unfixed(self, refusals: Sequence[tuple[Finding, str]], results: Results) -> None:
        """Say what `--fix` or `--diff` has left, and why, unless the report will."""
        arguments = self._arguments
        reasons = dict(refusals)
        if (arguments.diff or arguments.output_format == "concise") and not arguments.quiet:
            for finding in results.findings:
                if finding.fix and finding.fix.reason and not arguments.unsafe_fixes:
                    reasons[finding] = f"the fix is unsafe: {finding.fix.reason}"
                elif finding.no_fix_reason:
                    reasons[finding] = finding.no_fix_reason
        in_order = [(one, reasons[one]) for one in results.findings if one in reasons]
        self.refusals(in_order, "was not fixed")
        if results.baselined:
            old = count(results.baselined, "old finding")
            self.remark(f"Left {old} in the baseline unfixed: `--no-baseline` fixes those too.")

    def remark(self, message: str) -> None:
        if not self._arguments.quiet:
            streams.say(message)

    def complain(self, message: str) -> None:
        streams.say(f"xlalint: {message}")
        self.has_complained = True

    def _context(self, survey: Survey) -> Context:
        arguments = self._arguments
        stream = sys.stderr if self._source_owns_stdout else sys.stdout
        colour = wants_colour(arguments.color, stream)
        if arguments.output_file and arguments.color != "always":
            colour = False
        width = shutil.get_terminal_size().columns if stream.isatty() else _MAX_WIDTH
        return Context(functools.cache(self._source), colour, min(width, _MAX_WIDTH), survey)

    def _render(self, findings: Sequence[Finding], context: Context) -> str:
        name = self._arguments.output_format
        if self._arguments.statistics:
            return statistics.render(findings, context, as_json=name == "json")
        text = formats.render(name, findings, context)
        if self._arguments.verify and findings and name in formats.TEXT_FORMATS:
            text += verify.summary(findings, context.colour).rstrip("\n") + "\n\n"
        if self._profile:
            text += "\n" * (name == "concise" and bool(findings)) + self._profile(context.colour)
        return text

    def _save(self, data: bytes) -> None:
        path = self._arguments.output_file
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, data)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
