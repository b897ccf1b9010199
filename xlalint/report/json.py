"""ruff's JSON, with the related places and the verdict added."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from pathlib import Path

from xlalint.findings import Finding, Fix, Span, Verification
from xlalint.policy.suppressions import Suppressions, read_suppressions
from xlalint.report.context import Context


def render(findings: Sequence[Finding], context: Context) -> str:
    @functools.cache
    def suppressions(path: Path) -> Suppressions:
        source = context.source(path)
        return read_suppressions(source) if source else Suppressions()

    return dump(
        [_finding(each, suppressions(each.span.path).comment_row(each.span)) for each in findings]
    )


def dump(document: object) -> str:
    """ASCII alone, so that it is safe on any terminal and in any locale."""
    return json.dumps(document, indent=2).replace("\x7f", "\\u007f") + "\n"


def verification_fields(verification: Verification) -> dict[str, object]:
    return {
        "verdict": verification.verdict.value,
        "device": verification.device,
        "summary": verification.summary,
        "measurements": dict(verification.measurements),
        "versions": dict(verification.versions),
    }


def _finding(finding: Finding, noqa_row: int) -> dict[str, object]:
    return {
        "code": finding.code,
        "name": finding.name,
        "severity": finding.level.value,
        "message": finding.message,
        "label": finding.label,
        "help": finding.help,
        **_place(finding.span),
        "noqa_row": noqa_row,
        "url": None,
        "related": [{"message": label.text, **_place(label.span)} for label in finding.related],
        "fix": finding.fix and _fix(finding.fix),
        "no_fix_reason": finding.no_fix_reason or None,
        "verification": finding.verification and verification_fields(finding.verification),
    }


def _fix(fix: Fix) -> dict[str, object]:
    return {
        "applicability": "safe" if fix.safe else "unsafe",
        "message": fix.message,
        "reason": fix.reason or None,
        "edits": [{"content": edit.content, **_place(edit.span)} for edit in fix.edits],
    }


def _place(span: Span) -> dict[str, object]:
    return {
        "filename": str(span.path),
        "cell": span.cell,
        "location": {"row": span.start.row, "column": span.start.column},
        "end_location": {"row": span.end.row, "column": span.end.column},
    }
