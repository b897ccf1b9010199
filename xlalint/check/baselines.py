"""Apply and update the baselines that the settings name."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from xlalint.check.run import Linter, Results
from xlalint.errors import UsageError


class Baselines:
    """A repository with several settings files can have several baselines."""

    def __init__(self, linter: Linter) -> None:
        self._linter = linter

    def subtract(self, results: Results) -> Results:
        """The results without their old findings. Raises UsageError."""
        kept = results.findings
        for baseline, files in self._files_by_baseline(results).items():
            from xlalint.policy.baseline.matching import new_findings  # most runs have no baseline

            own = set(files)
            findings = [finding for finding in kept if finding.span.path in own]
            new = set(map(id, new_findings(baseline, findings, self._linter)))
            kept = [each for each in kept if each.span.path not in own or id(each) in new]
        return replace(results, findings=kept, baselined=len(results.findings) - len(kept))

    def update(self, results: Results) -> dict[Path, int]:
        """Returns how many findings each baseline now holds. Raises UsageError."""
        from xlalint.policy.baseline.matching import record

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
