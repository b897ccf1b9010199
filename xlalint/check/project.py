"""Find all the findings in a file, whichever of its project's files they start from."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xlalint.check.cache import PARSED, Cache
from xlalint.check.links import renamed
from xlalint.check.results import Candidate, EntryResult, RuleLine, findings_in
from xlalint.check.workers import in_parallel
from xlalint.coverage import Examined, Subject, combined, on_unknown_device
from xlalint.errors import describe_crash
from xlalint.findings import Finding, Label, Position, Span
from xlalint.options import AnalysisOptions
from xlalint.project import unwalked_timers
from xlalint.project.layout import Layout, Layouts
from xlalint.project.reach import Reach
from xlalint.project.workspace import Dependencies, EntryImporter, Workspace
from xlalint.rule import tool_finding
from xlalint.runtimes import all_models, chosen
from xlalint.source.model import Source, SourceError
from xlalint.source.parse import check_syntax


@dataclass
class FileResult:
    """What the analysis has to say about one file, before selection and suppression."""

    findings: list[Finding] = field(default_factory=list)
    uses_device: bool = False
    is_past_the_budget: bool = False  # it may use a runtime in ways that were not followed
    notes: list[Label] = field(default_factory=list)  # for --verbose
    crashes: list[str] = field(default_factory=list)  # internal errors, one line each


class Projects:
    """Keeps what it has learnt, so ask one about all the files of a run."""

    def __init__(self, options: AnalysisOptions, *, use_cache: bool = False) -> None:
        self.options = options
        self._use_cache = use_cache
        self._overlays: dict[Path, Source] = {}
        self._layouts = Layouts()
        self._projects: dict[Layout, _Project] = {}

    def overlay(self, source: Source) -> None:
        """Use this text in place of the file on disk: stdin, an editor's buffer, a fixed file."""
        self._overlays[source.path] = source
        self.close()

    def check(self, path: Path) -> FileResult:
        """All the findings that lie in one file, XLA001 to XLA003 included."""
        return self._project_of(path).check(path)

    def examined(self, path: Path) -> list[Examined]:
        """Its timers and step loops, and whether each could be judged."""
        return self._project_of(path).examined(path)

    def caused_by(self, paths: Iterable[Path]) -> list[Finding]:
        """What these files' own analyses find in others, whose other callers are not asked."""
        groups: dict[_Project, list[Path]] = {}
        for path in paths:
            groups.setdefault(self._project_of(path), []).append(path)
        return [one for project, named in groups.items() for one in project.caused_by(named)]

    def analyse(self, paths: Iterable[Path], cores: int) -> None:
        """Analyse the files that can reach these, ahead of `check`."""
        entries: dict[_Project, set[Path]] = {}
        for path in paths:
            project = self._project_of(path)
            entries.setdefault(project, set()).update(project.reach.entries(path))
        for project, wanted in entries.items():
            project.analyse(sorted(wanted), cores)

    def _project_of(self, path: Path) -> _Project:
        layout = self._layouts.of_folder(path.parent)
        if layout not in self._projects:
            workspace = Workspace(layout, self.options, self._overlays, all_models())
            cache = Cache(workspace, enabled=self._use_cache)
            reach = Reach(workspace, chosen(self.options), cache.recall)
            self._projects[layout] = _Project(workspace, cache, reach)
        return self._projects[layout]

    def close(self) -> None:
        """Save the cache."""
        while self._projects:
            self._projects.popitem()[1].cache.save()


class _Checked(NamedTuple):
    result: EntryResult
    used: Dependencies | None = None  # None if it is not to be cached
    crash: str = ""


@dataclass(eq=False)
class _Project:
    workspace: Workspace
    cache: Cache
    reach: Reach
    results: dict[Path, EntryResult] = field(default_factory=dict)
    crashes: dict[Path, str] = field(default_factory=dict)

    def check(self, path: Path) -> FileResult:
        source = self.workspace.source(path)
        if isinstance(source, SourceError):
            return FileResult([error_finding(path, source)])
        found = FileResult(
            [tool_finding(error.code, error.message, span) for error, span in source.problems]
        )
        reaching = self.reach.entries(path)
        self.analyse(reaching)
        links = self.reach.other_names(path)
        entries = {entry: renamed(self.results[entry], links, path) for entry in reaching}
        if path not in entries and (error := self._syntax_error(source)):
            found.findings.append(error_finding(path, error, source))
        found.findings += findings_in(path, entries.values(), self.reach.users)
        found.uses_device = (path in entries and entries[path].uses_device) or any(
            not finding.code.startswith("XLA0") for finding in found.findings
        )
        notes = (one for result in entries.values() for one in result.notes)
        own = dict.fromkeys(one for one in notes if one.span.path == path)
        found.notes = sorted(own, key=lambda note: (note.span.cell or 0, note.span.start))
        found.is_past_the_budget = path in self.reach.past_the_budget
        found.crashes = [self.crashes[path]] if path in self.crashes else []
        return found

    def examined(self, path: Path) -> list[Examined]:
        source = self.workspace.source(path)
        if isinstance(source, SourceError):
            return []
        reaching = self.reach.entries(path)
        self.analyse(reaching)
        visits = (one for entry in reaching for one in self.results[entry].examined)
        walked = [one for one in visits if one.span.path == path]
        unknown = on_unknown_device(Subject.TIMER)
        unwalked = [Examined(source.span(at, at), unknown) for at in self._unwalked_timers(source)]
        return combined([*walked, *unwalked])

    def caused_by(self, named: list[Path]) -> list[Finding]:
        entries = [path for path in named if self.reach.runtimes(path)]
        self.analyse(entries)
        results = [self.results[entry] for entry in entries]
        reached = {one.finding.span.path for result in results for one in result.candidates}
        others = sorted(reached - {*named})
        return [one for path in others for one in findings_in(path, results, self.reach.users)]

    def _unwalked_timers(self, source: Source) -> Iterator[Position]:
        for runtime in chosen(self.workspace.options):
            if runtime.has_barriers and unwalked_timers.may_have_some(source.text, runtime.library):
                find = functools.partial(
                    unwalked_timers.on_unknown_devices, source.text, runtime.library
                )
                stops = self.cache.recall(source.path, f"{runtime.name} timers", find)
                yield from (Position(*stop) for stop in stops)

    def _syntax_error(self, source: Source) -> SourceError | None:
        try:
            self.cache.recall(source.path, PARSED, lambda: check_syntax(source))
        except SourceError as error:
            return error
        return None

    def analyse(self, entries: list[Path], cores: int = 1) -> None:
        unknown = [entry for entry in entries if not self._recall(entry)]
        if unknown:
            importlib.import_module("xlalint.check.entry")  # once, and not in each process
        done = dict(in_parallel(self._check_entry, unknown, cores))
        for entry in unknown:
            self._record(entry, done.get(entry) or self._check_entry(entry))

    def _scope(self, entry: Path) -> list[str]:
        """What a result rests on, beside files: which functions were walked, for which runtime."""
        runtimes = self.reach.runtimes(entry)
        return [" ".join((runtime.name, *functions)) for runtime, functions in runtimes.items()]

    def _recall(self, entry: Path) -> bool:
        if entry not in self.results and (cached := self.cache.load(entry, self._scope(entry))):
            self.results[entry] = cached
        return entry in self.results

    def _record(self, entry: Path, checked: _Checked) -> None:
        self.results[entry] = checked.result
        if checked.used:
            self.cache.store(entry, self._scope(entry), checked.used, checked.result)
        if checked.crash:
            self.crashes[entry] = checked.crash

    def _check_entry(self, entry: Path) -> _Checked:
        # LibCST is slow to import, and a cached run needs none.
        from xlalint.check.entry import check_entry

        self.workspace.trim()
        importer = EntryImporter(self.workspace, entry)
        try:
            file = self.workspace.parsed(entry)
            if isinstance(file, SourceError):
                return self._failure(entry, file)
            options = self.workspace.options_for(entry)
            result = check_entry(file, self.reach.runtimes(entry), importer, options)
        except RecursionError:
            too_deep = SourceError("XLA003", "the code nests too deeply to analyse")
            return self._failure(entry, too_deep)
        except SourceError as error:
            return self._failure(entry, error)
        except Exception as error:  # a bug of ours must cost no more than this file
            return _Checked(EntryResult(), crash=describe_crash(error))
        return _Checked(result, importer.used)

    def _failure(self, entry: Path, error: SourceError) -> _Checked:
        source = self.workspace.source(entry)
        finding = error_finding(entry, error, source if isinstance(source, Source) else None)
        return _Checked(
            EntryResult([Candidate(finding, RuleLine(error.code, entry, error.position.row))])
        )


def error_finding(path: Path, error: SourceError, source: Source | None = None) -> Finding:
    start = error.position
    end = Position(start.row, start.column + 1)
    span = source.span(start, end) if source else Span(path, start, end)
    return tool_finding(error.code, error.message, span)
