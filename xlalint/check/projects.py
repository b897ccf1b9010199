"""Put each question about a file to the project that it belongs to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from xlalint.check.project import FileResult, Project
from xlalint.check.workers import Workers
from xlalint.coverage import Examined
from xlalint.findings import Finding
from xlalint.options import AnalysisOptions
from xlalint.project.layout import Layout, Layouts
from xlalint.source.model import Source


class Projects:
    """Keeps what it has learnt, so ask one about all the files of a run."""

    def __init__(
        self,
        options: AnalysisOptions,
        overlays: Mapping[Path, Source],
        workers: Workers,
        *,
        use_cache: bool = False,
    ) -> None:
        """An overlay stands in for a file on disk: stdin, an editor's buffer, a fixed file."""
        self._options = options
        self._overlays = overlays
        self._workers = workers
        self._use_cache = use_cache
        self._layouts = Layouts()
        self._projects: dict[Layout, Project] = {}

    def update(self, overlays: Mapping[Path, Source]) -> None:
        """Forget only what rests on something that has changed, here or on disk."""
        self._overlays, self._layouts = overlays, Layouts()
        for project in self._projects.values():
            project.update(overlays)

    def check(self, path: Path) -> FileResult:
        """All the findings that lie in one file, XLA001 to XLA003 included."""
        return self._project_of(path).check(path)

    def examined(self, path: Path) -> list[Examined]:
        """Its timers and step loops, and whether each could be judged."""
        return self._project_of(path).examined(path)

    def caused_by(self, paths: Iterable[Path]) -> list[Finding]:
        """What these files' own analyses find in others, whose other callers are not asked."""
        groups = self._by_project(paths).items()
        return [one for project, named in groups for one in project.caused_by(named)]

    def prepare(self, paths: Iterable[Path]) -> None:
        """Do the costly part of checking these files, ahead of `check`."""
        for project, named in self._by_project(paths).items():
            project.prepare(named)

    def save(self) -> None:
        for project in self._projects.values():
            project.cache.save()

    def _by_project(self, paths: Iterable[Path]) -> dict[Project, list[Path]]:
        groups: dict[Project, list[Path]] = {}
        for path in paths:
            groups.setdefault(self._project_of(path), []).append(path)
        return groups

    def _project_of(self, path: Path) -> Project:
        layout = self._layouts.of_folder(path.parent)
        if layout not in self._projects:
            self._projects[layout] = Project(
                layout, self._options, self._overlays, self._workers, use_cache=self._use_cache
            )
        return self._projects[layout]
