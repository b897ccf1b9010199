"""Follow one runtime or trigger from the files that mention it to those that use their names.

Any number of files may take a device, through any number of functions that return it. But in a
large library nearly everything calls something that works on a device in some case. Such indirect
users are taken nearest first, until a budget is spent, and those that it leaves out are recorded.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from pathlib import Path

from xlalint.project.graph import ImportGraph
from xlalint.project.scanner import Scanner
from xlalint.project.taint import CLEAN, Hops, Lead, Taint, lower

INDIRECT_KILOBYTES = 1_000


class Propagation:
    def __init__(self, lead: Lead, graph: ImportGraph, scanner: Scanner) -> None:
        self._lead = lead
        self._graph = graph
        self._scanner = scanner
        self._budget = INDIRECT_KILOBYTES
        self._admitted = {path for path in graph.files if scanner.mentions(path, lead)}
        self._indirect: set[Path] = set()
        self._taints: dict[Path, Taint] = {}
        self.left_out: set[Path] = set()
        self._run()
        if self.left_out:
            # Which of these fitted is chance. A script that calls one still walks it.
            self.left_out.update(filter(scanner.is_library_module, self._indirect))

    def functions(self, path: Path) -> list[str]:
        """The names of those in a file that may get to the lead. Its top level has an empty one."""
        if path not in self._graph.files:
            return self._scanner.taint(path, self._lead, self._inherited(path)).functions
        return [] if path in self.left_out else self._taints.get(path, CLEAN).functions

    def _run(self) -> None:
        waiting = dict.fromkeys(self._admitted, (-1, 0))
        queue = sorted((rank, str(path), path) for path, rank in waiting.items())
        while queue:
            rank, _, path = heapq.heappop(queue)
            if waiting.get(path) != rank:
                continue
            del waiting[path]
            before = self._taints.get(path, CLEAN).exported
            self._taints[path] = self._visit(path)
            news = dict(self._taints[path].exported.items() - before.items())
            importers = self._graph.importers(path) if news else ()
            for importer in importers:
                if taken := self._graph.taken(importer, path, news):
                    # At one distance, a module that everything imports comes last.
                    rank = min(news[name] for name in taken), len(importers)
                    if importer not in waiting or rank < waiting[importer]:
                        waiting[importer] = rank
                        heapq.heappush(queue, (rank, str(importer), importer))

    def _visit(self, path: Path) -> Taint:
        inherited = self._inherited(path)
        cost = 0 if path in self._admitted else self._scanner.cost(path, inherited)
        if cost > self._budget:
            self.left_out.add(path)
            return self._taints.get(path, CLEAN)
        self.left_out.discard(path)
        taint = self._scanner.taint(path, self._lead, inherited)
        if taint.functions:
            self._admitted.add(path)
            self._budget -= cost
            if cost:
                self._indirect.add(path)
        return taint

    def _inherited(self, path: Path) -> Hops:
        return inherited_by(path, self._graph, lambda one: self._taints.get(one, CLEAN).exported)


def inherited_by(path: Path, graph: ImportGraph, exports: Callable[[Path], Hops]) -> Hops:
    """The names that a file takes from those that it imports."""
    inherited: Hops = {}
    for imported in graph.imported(path) if graph.files else ():
        if exported := exports(imported):
            lower(
                inherited,
                ((name, exported[name]) for name in graph.taken(path, imported, exported)),
            )
    return inherited
