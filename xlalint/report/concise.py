"""One line for each finding."""

from __future__ import annotations

from collections.abc import Sequence

from xlalint.findings import Finding
from xlalint.report.context import Context
from xlalint.report.terminal import BOLD, LEVEL_STYLES, Painter
from xlalint.report.wording import headline
from xlalint.source.paths import display_place


def render(findings: Sequence[Finding], context: Context) -> str:
    paint = Painter(context.colour)
    return "".join(
        f"{paint(display_place(finding.span), BOLD)}: "
        f"{paint(finding.code, LEVEL_STYLES[finding.level])} {headline(finding)}\n"
        for finding in findings
    )
