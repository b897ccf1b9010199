"""Lint an editor's open files, and put the findings in the terms of its protocol."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from xlalint.check.baselines import Baselines
from xlalint.check.run import Linter
from xlalint.check.workers import Workers
from xlalint.errors import UsageError
from xlalint.findings import Finding, Fix, Level, Position, Span
from xlalint.policy.settings.model import Flags
from xlalint.report.wording import describe_fix
from xlalint.source.discovery import Discovery
from xlalint.source.encoding import encode_buffer

_SEVERITIES = {
    Level.ERROR: lsp.DiagnosticSeverity.Error,
    Level.WARNING: lsp.DiagnosticSeverity.Warning,
    Level.NOTE: lsp.DiagnosticSeverity.Information,
}


class OpenFile(NamedTuple):
    uri: str
    text: str


class Marker(NamedTuple):
    diagnostic: lsp.Diagnostic
    quick_fix: lsp.CodeAction | None


class Stale(BaseException):
    """The text that was being linted has been edited. No handler of errors may catch this."""


class _Interruptible(Workers):
    is_stale = threading.Event()

    def check_in(self) -> None:
        if self.is_stale.is_set():
            raise Stale


class EditorLinter:
    """Keeps trees and results from one edit to the next. Use it from one thread."""

    def __init__(self) -> None:
        self._workers = _Interruptible()
        self._linter = Linter(Flags(), workers=self._workers)
        self._files: Mapping[Path, OpenFile] = {}
        self._codec = PositionCodec()

    def begin(
        self, files: Mapping[Path, OpenFile], codec: PositionCodec, is_stale: threading.Event
    ) -> None:
        self._files, self._codec, self._workers.is_stale = files, codec, is_stale
        self._linter.start_over({path: encode_buffer(one.text) for path, one in files.items()})

    def lint(self, path: Path) -> tuple[list[Marker], list[str]]:
        """A file's markers, and what went wrong. Raises Stale."""
        try:
            if self._linter.settings.for_file(path).excludes_with_folders(path):
                return [], []
            results = Baselines(self._linter).subtract(self._linter.check(Discovery([path])))
        except UsageError as error:
            return [], [str(error)]
        markers = [
            Marker(self._diagnostic(one), self._quick_fix(one, one.fix) if one.fix else None)
            for one in results.findings
        ]
        return markers, results.describe_crashes()

    def _quick_fix(self, finding: Finding, fix: Fix) -> lsp.CodeAction:
        changes: dict[str, list[lsp.TextEdit]] = {}
        for edit in fix.edits:
            change = lsp.TextEdit(self._range(edit.span), edit.content)
            changes.setdefault(self._uri(edit.span.path), []).append(change)
        return lsp.CodeAction(
            title=f"{finding.code}: {describe_fix(fix)}{'' if fix.safe else ' (unsafe)'}",
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[self._diagnostic(finding)],
            is_preferred=fix.safe,
            edit=lsp.WorkspaceEdit(changes),
        )

    def _range(self, span: Span) -> lsp.Range:
        source = self._linter.source(span.path)
        lines = source.lines() if source else []

        def convert(position: Position) -> lsp.Position:
            line = lines[position.row - 1] if position.row <= len(lines) else ""
            # Editors do not count in characters.
            units = self._codec.client_num_units(line[: position.column - 1])
            return lsp.Position(position.row - 1, units)

        return lsp.Range(convert(span.start), convert(span.end))

    def _diagnostic(self, finding: Finding) -> lsp.Diagnostic:
        return lsp.Diagnostic(
            range=self._range(finding.span),
            message=f"{finding.message}\nhelp: {finding.help}" if finding.help else finding.message,
            severity=_SEVERITIES[finding.level],
            code=finding.code,
            source="xlalint",
            related_information=[
                lsp.DiagnosticRelatedInformation(
                    lsp.Location(self._uri(label.span.path), self._range(label.span)), label.text
                )
                for label in finding.related
            ],
        )

    def _uri(self, path: Path) -> str:
        return self._files[path].uri if path in self._files else path.as_uri()
