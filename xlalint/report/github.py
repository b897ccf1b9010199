"""GitHub Actions workflow commands, which show as annotations."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from xlalint.findings import Finding, Level
from xlalint.report.context import Context
from xlalint.report.terminal import printable
from xlalint.report.wording import details, headline
from xlalint.source.paths import display_path, display_place, project_root


def render(findings: Sequence[Finding], context: Context) -> str:
    root = project_root(os.environ.get("GITHUB_WORKSPACE"))
    return "".join(_annotation(finding, root) for finding in findings)


def _annotation(finding: Finding, root: Path) -> str:
    span = finding.span
    properties: dict[str, object] = {
        "title": f"xlalint ({finding.code})",
        "file": display_path(span.path, root),
    }
    if span.cell is not None:
        properties["line"] = 1  # GitHub shows a notebook as JSON, where a cell's rows mean nothing
    else:
        properties |= {"line": span.start.row, "endLine": span.end.row}
        if span.start.row == span.end.row:  # GitHub refuses columns on several lines
            properties |= {"col": span.start.column, "endColumn": span.end.column}
    kind = "notice"
    if finding.fails:
        kind = "error" if finding.level is Level.ERROR else "warning"
    first = f"{printable(display_place(span, root))}: {finding.code} {headline(finding)}"
    fields = ",".join(f"{key}={_escape_property(str(value))}" for key, value in properties.items())
    message = "\n".join([first, *details(finding, root)])
    return f"::{kind} {fields}::{_escape(message)}\n"


def _escape(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _escape_property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")
