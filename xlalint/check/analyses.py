"""The result of each entry's analysis, kept for as long as all that it rests on stays the same."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from xlalint.check.cache import Cache, Record
from xlalint.check.results import Candidate, EntryResult, RuleLine, error_finding
from xlalint.check.workers import Task, Workers
from xlalint.errors import describe_crash
from xlalint.project.reach import Reach
from xlalint.project.workspace import EntryImporter, Workspace
from xlalint.source.model import Source, SourceError

# What an analysis costs, in characters of a syntax check.
_COST_OF_A_CHARACTER = 30
_COST_OF_AN_ENTRY = 400_000


class _Analysed(NamedTuple):
    record: Record
    is_cacheable: bool = True
    crash: str = ""


class Analyses:
    def __init__(self, workspace: Workspace, cache: Cache, workers: Workers) -> None:
        self._workspace = workspace
        self._cache = cache
        self._workers = workers
        self._done: dict[Path, _Analysed] = {}

    def results(self, entries: Sequence[Path], reach: Reach) -> dict[Path, EntryResult]:
        for task in self.tasks(entries, reach):
            task.keep(task.work())
        return {entry: self._done[entry].record.result for entry in entries}

    def crashes(self, entry: Path) -> list[str]:
        return list(filter(None, [self._done[entry].crash]))

    def tasks(self, entries: Sequence[Path], reach: Reach) -> list[Task]:
        """For those that have no result yet."""
        unknown = [entry for entry in entries if not self._recall(entry, reach.scope(entry))]
        if unknown:
            importlib.import_module("xlalint.check.entry")  # once, and not in each process
        return [
            Task(
                _COST_OF_AN_ENTRY + _COST_OF_A_CHARACTER * self._workspace.size(entry),
                functools.partial(self._analyse, entry, reach),
                functools.partial(self._keep, entry),
            )
            for entry in unknown
        ]

    def drop_outdated(self) -> None:
        kept = self._done.items()
        self._done = {entry: one for entry, one in kept if one.record.used.hold_in(self._workspace)}

    def _recall(self, entry: Path, scope: list[str]) -> bool:
        if entry in self._done:
            return self._done[entry].record.scope == scope
        record = self._cache.load(entry)
        if record and record.scope == scope and record.used.hold_in(self._workspace):
            self._done[entry] = _Analysed(record)
        return entry in self._done

    def _keep(self, entry: Path, analysed: _Analysed) -> None:
        self._done[entry] = analysed
        if analysed.is_cacheable:
            self._cache.store(entry, analysed.record)

    def _analyse(self, entry: Path, reach: Reach) -> _Analysed:
        # LibCST is slow to import, and a cached run needs none.
        from xlalint.check.entry import check_entry

        self._workspace.trim()
        importer = EntryImporter(self._workspace, entry, self._workers.check_in)
        record = functools.partial(Record, reach.scope(entry), importer.used)
        try:
            file = self._workspace.parsed(entry)
            if not isinstance(file, SourceError):
                options = self._workspace.options_for(entry)
                return _Analysed(
                    record(check_entry(file, reach.runtimes(entry), importer, options))
                )
            failure = file
        except RecursionError:
            failure = SourceError("XLA003", "the code nests too deeply to analyse")
        except SourceError as error:
            failure = error
        except Exception as error:  # a bug of ours must cost no more than this file
            return _Analysed(record(EntryResult()), is_cacheable=False, crash=describe_crash(error))
        source = self._workspace.source(entry)
        finding = error_finding(entry, failure, source if isinstance(source, Source) else None)
        candidate = Candidate(finding, RuleLine(failure.code, entry, failure.position.row))
        return _Analysed(record(EntryResult([candidate])), is_cacheable=False)
