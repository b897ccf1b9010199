"""The flake8 plugin. flake8 shows every result as a failure, so notes are off unless asked for."""

from __future__ import annotations

import argparse
import ast
import contextlib
import gc
import multiprocessing
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, ClassVar

from xlalint.check.baselines import Baselines
from xlalint.check.garbage import rare_collections
from xlalint.check.run import Linter, Results
from xlalint.errors import UsageError, describe_crash
from xlalint.findings import Level
from xlalint.policy.settings.model import Flags
from xlalint.report.terminal import printable
from xlalint.source.discovery import Discovery, absolute, discover
from xlalint.source.encoding import decode_python, encode_buffer, unify_line_ends


class Checker:
    _flags: ClassVar[Flags] = Flags()
    _notes: ClassVar[bool] = False
    _linter: ClassVar[Linter | None] = None  # one for each process, so imports are parsed once

    def __init__(self, tree: ast.AST, lines: list[str], filename: str) -> None:
        # flake8 passes these by name, and runs a plugin once a file only if it asks for `tree`.
        self._data = encode_buffer("".join(lines))
        self._filename = filename

    @staticmethod
    def add_options(manager: Any) -> None:
        manager.add_option(
            "--assume-xla",
            action="store_true",
            parse_from_config=True,
            help="xlalint: take a device that is chosen at run time to be XLA",
        )
        manager.add_option(
            "--xla-notes",
            action="store_true",
            parse_from_config=True,
            help="xlalint: report notes too, which then fail the run",
        )

    @classmethod
    def parse_options(cls, options: argparse.Namespace) -> None:
        cls._flags = Flags(assume_xla=options.assume_xla or None, ignore_noqa=options.disable_noqa)
        cls._notes = options.xla_notes
        cls._linter = None
        if multiprocessing.get_all_start_methods()[0] == "fork" and str(options.jobs) != "1":
            cls._analyse_before_forking(options)

    @classmethod
    def _analyse_before_forking(cls, options: argparse.Namespace) -> None:
        """A file's findings can come from any of its callers, so each worker would analyse all."""
        excluded = [*options.exclude, *options.extend_exclude]

        def is_excluded(path: Path) -> bool:
            return any(fnmatch(name, one) for name in (path.name, str(path)) for one in excluded)

        gc.unfreeze()  # what an earlier run in this process left
        # A failure comes up again in the worker, which reports it for the file that it concerns.
        with contextlib.suppress(Exception), rare_collections():
            found = discover(options.filenames or ["."], is_excluded, lambda _: False)
            cls._linter = Linter(cls._flags)
            cls._linter.analyse([path for path in found.files if path.suffix == ".py"])
            gc.freeze()  # or each worker would scan the trees, and so copy their pages

    def run(self) -> Iterator[tuple[int, int, str, type[Checker]]]:
        # An exception would end the whole flake8 run, so a failure is this file's result.
        try:
            results = self._lint()
            failures = results.describe_crashes()
        except UsageError as error:
            results, failures = Results(), [str(error)]
        except Exception as error:
            results, failures = Results(), [f"internal error: {describe_crash(error)}"]
        for failure in failures:
            yield 1, 0, printable(f"XLA001 xlalint could not check the file: {failure}"), Checker
        for finding in results.findings:
            if self._notes or finding.level is not Level.NOTE:
                start, text = finding.span.start, printable(f"{finding.code} {finding.message}")
                yield start.row, start.column - 1, text, Checker

    def _lint(self) -> Results:
        linter = Checker._linter = Checker._linter or Linter(self._flags)
        path = absolute(self._filename)
        on_disk = linter.source(path)
        # Standard input differs from the disk. An overlay makes the linter forget, so it is rare.
        if on_disk is None or on_disk.text != unify_line_ends(decode_python(self._data)):
            linter.overlay_bytes(path, self._data)
        return Baselines(linter).subtract(linter.check(Discovery([path])))
