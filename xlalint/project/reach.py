"""Which files can use a runtime, and through which of them each file can be reached."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from xlalint.models.runtime import Runtime, Trigger
from xlalint.project.evidence import Detector, DeviceDetector, TriggerDetector, mentioned
from xlalint.project.graph import ImportGraph, closure
from xlalint.project.outline import Outline
from xlalint.project.spread import Propagation
from xlalint.project.taint import CLEAN, Hops, Taint, Tainter
from xlalint.project.workspace import Workspace

# Gives what was computed earlier from the same content under the same key, or computes it.
Memo = Callable[[Path, str, Callable[[], Any]], Any]
# What is followed from file to file: a runtime's device, or else each of its triggers.
Lead = Runtime | Trigger

_NEAR_IMPORTS = 2


class Reach:
    def __init__(self, workspace: Workspace, runtimes: Sequence[Runtime], memo: Memo) -> None:
        self._workspace = workspace
        self._memo = memo
        self._runtimes = runtimes
        self._is_seed = functools.cache(self._mentions)
        self._outline = functools.cache(lambda path: Outline(workspace.text(path)))
        self._tainter = functools.lru_cache(200)(self._new_tainter)
        self._near = functools.lru_cache(1)(self._near_files)
        self._spread = functools.cache(self._new_spread)
        self.runtimes = functools.cache(self._runtimes_of)
        self._graph = ImportGraph(
            workspace.resolver,
            lambda path: memo(path, "imports", lambda: self._outline(path).imports),
        )
        files = workspace.layout.files
        if any(self._is_seed(runtime, path) for runtime in runtimes for path in files):
            self._graph.add(files)

    def _runtimes_of(self, path: Path) -> dict[Runtime, list[str]]:
        """Those that a file may use, each with the names of the functions that may use it."""
        found = {}
        for runtime in self._runtimes:
            taints = [self._spread(one).taint(path) for one in self._leads(runtime, path)]
            if any(one.uses_device for one in taints):
                found[runtime] = sorted({name for one in taints for name in one.functions})
        return found

    def _leads(self, runtime: Runtime, path: Path) -> Sequence[Lead]:
        if not runtime.evidence.triggers:
            return [runtime]
        evidence, text_of = runtime.evidence, self._workspace.text
        seeds = (one for one in self._near(path) if self._is_seed(runtime, one))
        is_used = any(not evidence.rules_out(text_of(one)) for one in seeds)
        return evidence.triggers if is_used and not evidence.rules_out(text_of(path)) else ()

    def _near_files(self, path: Path) -> set[Path]:
        """A script takes its device or its network from a file that it imports, or the next."""
        near = {path}
        for _ in range(_NEAR_IMPORTS if self._graph.files else 0):
            near = near.union(*map(self._graph.imported, near))
        return near

    @functools.cached_property
    def past_the_budget(self) -> set[Path]:
        """The files into which a runtime was not followed, and those that import them."""
        spreads = (self._spread(one) for one in self._runtimes if not one.evidence.triggers)
        left_out = (path for spread in spreads for path in spread.left_out)
        return {
            path
            for path in closure(left_out, self._graph.importers)
            if not (self._workspace.options_for(path).assume_xla and self.runtimes(path))
        }

    def entries(self, path: Path) -> list[Path]:
        """The files that use a runtime, from which a call can get here: itself first."""
        names = {path, *self.other_names(path)}
        callers = {caller for name in names for caller in self._callers.get(name, ())} - {path}
        return [path] * bool(self.runtimes(path)) + sorted(callers, key=str)

    def other_names(self, path: Path) -> set[Path]:
        """The links to a file, or a link's target and its other links."""
        target = _target(path)
        return (self._links.get(target, set()) | ({target} & self._graph.files)) - {path}

    @functools.cached_property
    def _links(self) -> dict[Path, set[Path]]:
        links: dict[Path, set[Path]] = {}
        for path in self._graph.files:
            if (target := _target(path)) != path:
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
                outline = self._outline(importer)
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

    def _mentions(self, lead: Lead, path: Path) -> bool:
        text = self._workspace.text(path)
        if isinstance(lead, Trigger):
            return lead.is_in(text)
        return mentioned(lead, text, self._workspace.options_for(path))

    def _new_spread(self, lead: Lead) -> Propagation:
        seeds = (path for path in self._graph.files if self._is_seed(lead, path))
        work_out = functools.partial(self._work_out, lead)
        return Propagation(self._graph, self._workspace.text, seeds, work_out)

    def _work_out(self, lead: Lead, path: Path, inherited: Hops) -> Taint:
        if not inherited and not self._is_seed(lead, path):
            return CLEAN
        key = f"{lead.name} {sorted(inherited.items())}"
        return Taint(*self._memo(path, key, lambda: self._tainter(lead, path).taint(inherited)))

    def _new_tainter(self, lead: Lead, path: Path) -> Tainter:
        outline = self._outline(path)
        detector: Detector | None = None
        if self._is_seed(lead, path) and isinstance(lead, Trigger):
            detector = TriggerDetector(lead, outline.imports)
        elif self._is_seed(lead, path) and isinstance(lead, Runtime):
            detector = DeviceDetector(lead, outline.imports, self._workspace.options_for(path))
        needs_loop = isinstance(lead, Trigger) and lead.needs_loop
        return Tainter(outline, detector, is_package=path.stem == "__init__", needs_loop=needs_loop)


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114
