"""Apply and update the baselines that the settings name."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xlalint.check.run import Linter, Results
from xlalint.errors import UsageError
from xlalint.findings import Finding
from xlalint.policy.baseline import Entry, read_entries, write_entries
from xlalint.policy.settings.selection import NOT_CHECKED
from xlalint.source.anchors import anchor_finder


class Baselines:
    """A repository with several settings files can have several baselines."""

    def __init__(self, linter: Linter) -> None:
        self._linter = linter

    def subtract(self, results: Results) -> Results:
        """The results without their old findings. Raises UsageError."""
        kept = results.findings
        for baseline, files in self._files_by_baseline(results).items():
            own = set(files)
            findings = [finding for finding in kept if finding.span.path in own]
            new = set(map(id, new_findings(baseline, findings, self._linter)))
            kept = [each for each in kept if each.span.path not in own or id(each) in new]
        return replace(results, findings=kept, baselined=len(results.findings) - len(kept))

    def update(self, results: Results) -> dict[Path, int]:
        """Returns how many findings each baseline now holds. Raises UsageError."""

        baselines = self._files_by_baseline(results)
        if results.files and not baselines:
            raise UsageError("--update-baseline needs --baseline FILE, or the `baseline` setting")
        return {
            baseline: record(baseline, files, results, self._linter)
            for baseline, files in baselines.items()
        }

    def _files_by_baseline(self, results: Results) -> dict[Path, list[Path]]:
        files: dict[Path, list[Path]] = {}
        for path in results.files:
            baseline = self._linter.settings.for_file(path).baseline
            if baseline is not None:
                files.setdefault(baseline, []).append(path)
        return files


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
