"""Which files can use a runtime, and through which of them each file can be reached."""

from __future__ import annotations

import functools
import os
from pathlib import Path

from xlalint.models.runtime import Runtime
from xlalint.project.graph import ImportGraph, closure
from xlalint.project.scanner import Scanner
from xlalint.project.spread import Propagation, inherited_by
from xlalint.project.taint import CLEAN, Hops, Taint
from xlalint.project.workspace import Workspace

_NEAR_IMPORTS = 2


class Reach:
    def __init__(self, workspace: Workspace, scanner: Scanner) -> None:
        self._workspace = workspace
        self._scanner = scanner
        self._graph = ImportGraph(workspace.resolver, scanner.imports)
        self._spread = functools.cache(lambda lead: Propagation(lead, self._graph, scanner))
        self._target = functools.cache(_target_of)
        self._use = functools.cache(self._use_of)
        self.runtimes = functools.cache(self._runtimes_of)
        self.scope = functools.cache(self._scope_of)  # the same, as text
        files = workspace.layout.files
        self._mentioned = {lead for path in files for lead in scanner.leads(path)}
        if any(one.name in self._mentioned for one in scanner.runtimes):
            self._graph.add(files)
            self._mentioned.update(*(scanner.leads(path) for path in self._graph.files))

    def _runtimes_of(self, path: Path) -> dict[Runtime, list[str]]:
        """Those that a file may use, each with the names of the functions that may use it."""
        present = self._mentioned.union(self._scanner.leads(path))
        runtimes = (one for one in self._scanner.runtimes if one.name in present)
        return {one: functions for one in runtimes if (functions := self._functions(one, path))}

    def _scope_of(self, path: Path) -> list[str]:
        return [" ".join((one.name, *functions)) for one, functions in self.runtimes(path).items()]

    def _functions(self, runtime: Runtime, path: Path) -> list[str]:
        if not runtime.evidence.triggers:
            return self._spread(runtime).functions(path)
        spreads = [self._spread(one) for one in runtime.evidence.triggers]
        functions = {name for spread in spreads for name in spread.functions(path)}
        if not functions or self._scanner.rules_out(path, runtime):
            return []
        is_too_large = any(spread.left_out for spread in spreads)
        if (
            is_too_large
            and not self._scanner.mentions(path, runtime)
            and self._scanner.is_library_module(path)
        ):
            return []
        # A trigger alone gives no finding: the same function has to get to the runtime too.
        return sorted(functions.intersection(self._use(runtime, path, _NEAR_IMPORTS).functions))

    def _use_of(self, runtime: Runtime, path: Path, imports: int) -> Taint:
        """A script takes its device or its network from a file that it imports, or the next."""

        def exports(imported: Path) -> Hops:
            return self._use(runtime, imported, imports - 1).exported if imports else {}

        if self._scanner.mentions(path, runtime) and self._scanner.rules_out(path, runtime):
            return CLEAN
        return self._scanner.taint(path, runtime, inherited_by(path, self._graph, exports))

    @functools.cached_property
    def past_the_budget(self) -> set[Path]:
        """The files into which a runtime was not followed, and those that import them."""
        spreads = (self._spread(one) for one in self._scanner.runtimes if not one.evidence.triggers)
        left_out = (path for spread in spreads for path in spread.left_out)
        return {
            path
            for path in closure(left_out, self._graph.importers)
            if not (self._workspace.options_for(path).assume_xla and self.runtimes(path))
        }

    def entries(self, path: Path) -> list[Path]:
        """The files that use a runtime, from which a call can get here: itself first."""
        reached = (self._callers.get(name, ()) for name in (path, *self.other_names(path)))
        callers = set[Path]().union(*reached) - {path}
        return [path] * bool(self.runtimes(path)) + sorted(callers, key=str)

    def other_names(self, path: Path) -> set[Path]:
        """The links to a file, or a link's target and its other links."""
        target = self._target(path)
        return (self._links.get(target, set()) | ({target} & self._graph.files)) - {path}

    @functools.cached_property
    def _links(self) -> dict[Path, set[Path]]:
        links: dict[Path, set[Path]] = {}
        for path in self._graph.files:
            if (target := self._target(path)) != path:
                links.setdefault(target, set()).add(path)
        return links

    def users(self, path: Path, name: str) -> set[Path]:
        """The other files that take a name from this one, directly or not, and use it."""
        found: set[Path] = set()
        homes = {path, *self.other_names(path)}
        waiting = [(home, name) for home in homes]
        seen = set(waiting)
        while waiting:
            home, name = waiting.pop()
            for importer in self._graph.importers(home):
                outline = self._scanner.outline(importer)
                if not self._graph.taken(importer, home, {name}):
                    continue
                pairs = (pair for one in outline.imports for pair in one.names)
                aliases = {name, *(alias for original, alias in pairs if original == name)}
                if name in outline.text and outline.uses(aliases):
                    found.add(importer)
                handed_on = {(importer, alias) for alias in aliases} - seen
                seen |= handed_on
                waiting += handed_on
        return found - homes

    @functools.cached_property
    def _callers(self) -> dict[Path, set[Path]]:
        callers: dict[Path, set[Path]] = {}
        for entry in filter(self.runtimes, self._graph.files):
            for path in closure([entry], self._graph.imported):
                callers.setdefault(path, set()).add(entry)
        return callers


def _target_of(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114
