"""Tell old findings from new ones."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xlalint.check.run import Linter, Results
from xlalint.findings import Finding
from xlalint.policy.baseline.store import Entry, read_entries, write_entries
from xlalint.policy.settings.selection import NOT_CHECKED
from xlalint.source.anchors import anchor_finder


def new_findings(baseline: Path, findings: Sequence[Finding], linter: Linter) -> list[Finding]:
    """Each entry excuses one finding, so a copy of an old pitfall is new."""
    old = read_entries(baseline)
    new = list(zip(findings, _entries(baseline, findings, linter), strict=True))
    # Findings whose neighbours are unchanged go first, so that it is the copy that is left over.
    unclaimed = Counter(old)
    new = [(finding, entry) for finding, entry in new if not _claim(unclaimed, entry)]
    unclaimed = Counter(replace(entry, neighbours="") for entry in unclaimed.elements())
    return [each for each, entry in new if not _claim(unclaimed, replace(entry, neighbours=""))]


def _claim(unclaimed: Counter[Entry], entry: Entry) -> bool:
    if unclaimed[entry] == 0:
        return False
    unclaimed[entry] -= 1
    return True


def record(baseline: Path, files: Sequence[Path], results: Results, linter: Linter) -> int:
    """Renew the entries of what was checked, keep the others, and return how many there are."""
    old = read_entries(baseline) if os.path.lexists(baseline) else []
    own = set(files)
    findings = [finding for finding in results.findings if finding.span.path in own]
    # What a file that could not be analysed would have shown is not known.
    broken = {
        each.span.path for each in findings if each.code in NOT_CHECKED and not each.span.cell
    }
    paths = {_relative(path, baseline): path for path in own - results.crashes.keys()}

    def is_kept(entry: Entry) -> bool:
        path = paths.get(entry.path)
        if path is None:
            return os.path.lexists(baseline.parent / entry.path)
        if path in broken and entry.code not in NOT_CHECKED:
            return True
        return not linter.settings.for_file(path).is_enabled(path, entry.code)

    fresh = [finding for finding in findings if finding.span.path not in results.crashes]
    entries = [*filter(is_kept, old), *_entries(baseline, fresh, linter)]
    write_entries(baseline, entries)
    return len(entries)


def _entries(baseline: Path, findings: Sequence[Finding], linter: Linter) -> list[Entry]:
    anchor_at = anchor_finder(linter.source)
    entries = []
    for finding in findings:
        anchor, name = anchor_at(finding.span), _relative(finding.span.path, baseline)
        entries.append(Entry(name, finding.code, anchor.scope, anchor.statement, anchor.neighbours))
    return entries


def _relative(path: Path, baseline: Path) -> str:
    return Path(os.path.relpath(path, baseline.parent)).as_posix()
