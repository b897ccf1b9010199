"""GitLab's Code Quality report."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Sequence

from xlalint.findings import Finding, Level
from xlalint.report.context import Context
from xlalint.report.json import dump
from xlalint.report.wording import cell_prefix, headline
from xlalint.source.anchors import anchor_finder
from xlalint.source.paths import display_path, project_root

_SEVERITIES = {Level.ERROR: "major", Level.WARNING: "minor"}


def render(findings: Sequence[Finding], context: Context) -> str:
    anchor_at = anchor_finder(context.source)
    root = project_root(os.environ.get("CI_PROJECT_DIR"))
    seen: Counter[str] = Counter()
    issues = []
    for finding in findings:
        span, path = finding.span, display_path(finding.span.path, root)
        anchor = anchor_at(span)
        # GitLab compares these between branches, so a line number must not go into one.
        identity = ascii((finding.code, path, anchor.scope, anchor.statement))
        seen[identity] += 1
        cell = cell_prefix(span)
        issues.append(
            {
                "check_name": finding.code,
                "description": f"{finding.code}: {cell}{headline(finding)}",
                "severity": _SEVERITIES[finding.level] if finding.fails else "info",
                "fingerprint": hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
                "location": {"path": path, "lines": {"begin": 1 if cell else span.start.row}},
            }
        )
    return dump(issues)
