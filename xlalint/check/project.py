"""Find all the findings in a file, whichever of its project's files they start from."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from xlalint.check.analyses import Analyses
from xlalint.check.cache import PARSED, Cache
from xlalint.check.links import renamed
from xlalint.check.results import EntryResult, error_finding, findings_in
from xlalint.check.workers import Task, Workers
from xlalint.coverage import Examined, Subject, combined, on_unknown_device
from xlalint.findings import Finding, Label, Position, Span
from xlalint.models import python
from xlalint.options import AnalysisOptions
from xlalint.project import unwalked_timers
from xlalint.project.layout import Layout
from xlalint.project.reach import Reach
from xlalint.project.scanner import Scanner
from xlalint.project.workspace import Workspace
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
    source: Source | None = None  # as it was linted


class Project:
    def __init__(
        self,
        layout: Layout,
        options: AnalysisOptions,
        overlays: Mapping[Path, Source],
        workers: Workers,
        *,
        use_cache: bool,
    ) -> None:
        self._workers = workers
        self._workspace = Workspace(layout, options, overlays, all_models())
        self.cache = Cache(self._workspace, enabled=use_cache)
        self._scanner = Scanner(self._workspace, chosen(options), self.cache.recall)
        self._analyses = Analyses(self._workspace, self.cache, workers)
        self._chosen: Reach | None = None

    @property
    def reach(self) -> Reach:
        if self._chosen is None:
            for path in self._workers.counted("reading", self._workspace.layout.files):
                self._scanner.leads(path)
            self._chosen = Reach(self._workspace, self._scanner)
        return self._chosen

    def update(self, overlays: Mapping[Path, Source]) -> None:
        has_other_files = self._workspace.list_again()
        edited = self._workspace.update(overlays)
        changes = [not self._scanner.answers_stand(path) for path in edited]
        if has_other_files or any(changes):
            self._chosen = None
        if has_other_files or edited:
            self._analyses.drop_outdated()

    def check(self, path: Path) -> FileResult:
        source = self._workspace.source(path)
        if isinstance(source, SourceError):
            return FileResult([error_finding(path, source)])
        found = FileResult(
            [tool_finding(error.code, error.message, span) for error, span in source.problems],
            source=source,
        )
        entries = self._results_in(path)
        if path not in entries and (error := self._syntax_error(path)):
            found.findings.append(error_finding(path, error, source))
        found.findings += findings_in(path, entries.values(), self.reach.users)
        found.uses_device = (path in entries and entries[path].uses_device) or any(
            not finding.code.startswith("XLA0") for finding in found.findings
        )
        notes = (one for result in entries.values() for one in result.notes)
        own = dict.fromkeys(one for one in notes if one.span.path == path)
        found.notes = sorted(own, key=lambda note: (note.span.cell or 0, note.span.start))
        found.is_past_the_budget = path in self.reach.past_the_budget
        found.crashes = self._analyses.crashes(path) if path in entries else []
        return found

    def _results_in(self, path: Path) -> dict[Path, EntryResult]:
        """What each entry that can reach a file has found there."""
        results = self._analyses.results(self.reach.entries(path), self.reach)
        if links := self.reach.other_names(path):
            return {entry: renamed(result, links, path) for entry, result in results.items()}
        return {entry: result.within(path) for entry, result in results.items()}

    def examined(self, path: Path) -> list[Examined]:
        results = self._analyses.results(self.reach.entries(path), self.reach).values()
        walked = [one for result in results for one in result.within(path).examined]
        unknown = on_unknown_device(Subject.TIMER)
        unwalked = [Examined(span, unknown) for span in self._unwalked_timers(path)]
        return combined([*walked, *unwalked])

    def caused_by(self, named: list[Path]) -> list[Finding]:
        entries = [path for path in named if self.reach.runtimes(path)]
        results = self._analyses.results(entries, self.reach).values()
        reached = {one.finding.span.path for result in results for one in result.candidates}
        return [
            finding
            for path in sorted(reached - {*named})
            for finding in findings_in(
                path, (one.within(path) for one in results), self.reach.users
            )
        ]

    def prepare(self, named: list[Path]) -> None:
        entries = {entry for path in named for entry in self.reach.entries(path)}
        self._scanner.forget_outlines()  # the analyses need the memory
        tasks = self._analyses.tasks(sorted(entries), self.reach)
        if self._workers.cores > 1:
            tasks += self._syntax_tasks([path for path in named if path not in entries])
        self._workers.run(tasks)

    def _syntax_tasks(self, paths: list[Path]) -> list[Task]:
        def task(path: Path) -> Task:
            def keep(is_valid: bool) -> None:
                if is_valid:
                    self.cache.recall(path, PARSED, lambda: None)

            return Task(self._workspace.size(path), lambda: not self._syntax_error(path), keep)

        return [task(path) for path in paths if not self.cache.knows(path, PARSED)]

    def _syntax_error(self, path: Path) -> SourceError | None:
        source = self._workspace.source(path)
        if isinstance(source, SourceError):
            return source
        try:
            self.cache.recall(path, PARSED, lambda: check_syntax(source))
        except SourceError as error:
            return error
        return None

    def _unwalked_timers(self, path: Path) -> Iterator[Span]:
        for runtime in chosen(self._workspace.options):
            if runtime.has_barriers and self._scanner.mentions(path, python.CLOCK):
                source = self._workspace.source(path)
                assert isinstance(source, Source)
                find = functools.partial(
                    unwalked_timers.on_unknown_devices, source.text, runtime.library
                )
                for stop in self.cache.recall(path, f"{runtime.name} timers", find):
                    yield source.span(Position(*stop), Position(*stop))
