"""One lint run: the analysis's findings, under the user's settings and suppressions."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from xlalint.check.garbage import rare_collections
from xlalint.check.project import FileResult
from xlalint.check.projects import Projects
from xlalint.check.results import error_finding
from xlalint.check.workers import Workers
from xlalint.errors import describe_crash
from xlalint.findings import Finding, Label, Position
from xlalint.options import AnalysisOptions
from xlalint.policy.settings.model import Flags
from xlalint.policy.settings.resolver import SettingsResolver
from xlalint.policy.suppressions import suppress
from xlalint.source.discovery import Discovery, discover
from xlalint.source.paths import display_path
from xlalint.source.text import Source, SourceError, decode_source, read_source


@dataclass
class Results:
    """What a run found in some files."""

    files: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    xla_files: list[Path] = field(default_factory=list)
    past_the_budget: list[Path] = field(default_factory=list)
    notes: list[Label] = field(default_factory=list)
    crashes: dict[Path, list[str]] = field(default_factory=dict)
    baselined: int = 0  # how many findings a baseline has taken out

    def describe_crashes(self) -> list[str]:
        return [
            f"internal error in {display_path(path)}: {crash}"
            for path, crashes in self.crashes.items()
            for crash in crashes
        ]


class Linter:
    """Its methods raise UsageError for a bad path or settings file."""

    def __init__(
        self, flags: Flags, *, use_cache: bool = False, workers: Workers | None = None
    ) -> None:
        self._flags = flags
        self.settings = SettingsResolver(flags)
        self._ignore_noqa = flags.ignore_noqa
        self._use_cache = use_cache
        self._workers = workers or Workers()
        self._projects: dict[AnalysisOptions, Projects] = {}
        self._overlays: dict[Path, Source | SourceError] = {}
        self._is_behind = False  # the projects have not seen the latest overlays

    def discover(self, paths: Iterable[str | os.PathLike[str]]) -> Discovery:
        return discover(
            paths, lambda path: self.settings.for_file(path).excludes(path), self.skips_named
        )

    def skips_named(self, path: Path) -> bool:
        """Whether `force-exclude` holds for a path, by its own settings or the project's."""
        candidates = [self.settings.for_file(path)]
        if path.is_relative_to(Path.cwd()):
            candidates.append(self.settings.for_folder(Path.cwd()))
        return any(each.force_exclude and each.excludes_with_folders(path) for each in candidates)

    def overlay_bytes(self, path: Path, data: bytes) -> None:
        """Use this text in place of the file on disk."""
        try:
            source = decode_source(path, data)
            if source != self._overlays.get(path):
                self._overlays[path] = source
        except SourceError as error:
            self._overlays[path] = error
        self._is_behind = True

    def start_over(self, overlays: Mapping[Path, bytes]) -> None:
        """Read the disk again, with only these overlays. Results that still hold are kept."""
        self.settings = SettingsResolver(self._flags)
        self._overlays = {path: self._overlays[path] for path in overlays.keys() & self._overlays}
        self._is_behind = True
        for path, data in overlays.items():
            self.overlay_bytes(path, data)

    def source(self, path: Path) -> Source | None:
        """The text that was linted, or None if the file cannot be read."""
        overlay = self._overlays.get(path)
        if overlay is not None:
            return overlay if isinstance(overlay, Source) else None
        try:
            return read_source(path)
        except SourceError:
            return None

    @rare_collections()
    def check(self, targets: Discovery) -> Results:
        """An internal error costs only its own file. No baseline is applied."""
        results = Results(files=targets.files)
        with contextlib.suppress(Exception):  # it comes up again, for the file that has it
            self.analyse(targets.files)
        for path in self._workers.counted("checking", targets.files):
            outcome = self._outcome(path)
            results.findings += self.reported(path, outcome.findings, outcome.source)
            results.notes += outcome.notes
            if outcome.uses_device:
                results.xla_files.append(path)
            if outcome.is_past_the_budget:
                results.past_the_budget.append(path)
            if outcome.crashes:
                results.crashes[path] = outcome.crashes
        for folder, reason in targets.unreadable_folders.items():
            error = SourceError("XLA001", f"cannot read the folder: {reason}")
            results.findings += self.reported(folder, [error_finding(folder, error)])
        results.findings.sort(key=_order)
        return results

    @rare_collections()
    def analyse(self, paths: Iterable[Path]) -> None:
        """Do now the costly part of checking these files."""
        groups: dict[Projects, list[Path]] = {}
        for path in paths:
            groups.setdefault(self.projects_of(path), []).append(path)
        for projects, its_paths in groups.items():
            projects.prepare(its_paths)

    def projects_of(self, path: Path) -> Projects:
        return self._projects_for(self.settings.for_file(path).analysis)

    def close(self) -> None:
        """Save the cache."""
        while self._projects:
            self._projects.popitem()[1].save()

    def _outcome(self, path: Path) -> FileResult:
        overlay = self._overlays.get(path)
        if isinstance(overlay, SourceError):
            return FileResult([error_finding(path, overlay)])
        projects = self.projects_of(path)
        try:
            return projects.check(path)
        except Exception as error:
            return FileResult(crashes=[describe_crash(error)])

    def _projects_for(self, options: AnalysisOptions) -> Projects:
        if self._is_behind:
            for projects in self._projects.values():
                projects.update(self._readable_overlays())
            self._is_behind = False
        if options not in self._projects:
            self._projects[options] = Projects(
                options, self._readable_overlays(), self._workers, use_cache=self._use_cache
            )
        return self._projects[options]

    def _readable_overlays(self) -> dict[Path, Source]:
        return {path: one for path, one in self._overlays.items() if isinstance(one, Source)}

    def reported(
        self, path: Path, findings: list[Finding], source: Source | None = None
    ) -> list[Finding]:
        """Those of a file's findings that its settings and suppressions leave."""
        settings = self.settings.for_file(path)
        is_enabled = functools.partial(settings.is_enabled, path)
        source = None if self._ignore_noqa else source or self.source(path)
        if source is not None:
            findings = suppress(source, findings, is_enabled)
        return [
            replace(finding, level=settings.levels.get(finding.code, finding.level))
            for finding in findings
            if is_enabled(finding.code)
        ]


def _order(finding: Finding) -> tuple[str, int, Position, str, str]:
    span = finding.span
    return str(span.path), span.cell or 0, span.start, finding.code, finding.message
