"""A finding in plain sentences, for the formats that have one field for it."""

from __future__ import annotations

from pathlib import Path

from xlalint.findings import Finding, Fix, Span, Verification
from xlalint.report.terminal import printable
from xlalint.source.paths import display_place


def describe_fix(fix: Fix) -> str:
    return f"{fix.message}, but {fix.reason}" if fix.reason else fix.message


def describe_verification(verification: Verification) -> str:
    device = f" on {verification.device}" if verification.device else ""
    return f"{verification.verdict.value}{device}: {verification.summary}"


def cell_prefix(span: Span) -> str:
    """For a format whose locations cannot point into a notebook."""
    return "" if span.cell is None else f"cell {span.cell}, line {span.start.row}: "


def headline(finding: Finding) -> str:
    """The message and the verdict, on one line."""
    text = finding.message
    if finding.verification:
        text += f" [{' '.join(describe_verification(finding.verification).split())}]"
    return printable(text)


def details(finding: Finding, base: Path | None = None) -> list[str]:
    """The related places and the advice, a line each."""
    lines = [f"{display_place(label.span, base)}: {label.text}" for label in finding.related]
    if finding.help:
        lines.append(f"help: {finding.help}")
    return [printable(line) for line in lines]
