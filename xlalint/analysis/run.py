"""Analyse one entry file: its top level, then each function that nothing has called."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from xlalint.analysis.effects import (  # noqa: F401 - importing them registers their handlers
    autograd,
    clocks,
    host,
    iterables,
    networks,
    objects,
    optimizers,
    reads,
    runtime,
    sketches,
    tensors,
    unresolved,
)
from xlalint.analysis.facts import Facts
from xlalint.analysis.machine import Importer, Machine
from xlalint.analysis.python import comparisons, loops, modules  # noqa: F401
from xlalint.analysis.uncalled import Roots, end_root
from xlalint.options import AnalysisOptions
from xlalint.source.tree import ParsedFile

_RECURSION_LIMIT = 8000


def analyse(
    entry: ParsedFile,
    importer: Importer,
    options: AnalysisOptions,
    may_use_device: Callable[[str], bool],
) -> Facts:
    """`may_use_xla` is asked about a function's name, to spare those that cannot matter."""
    m = Machine(entry, importer, options)
    m.frame.scope = modules.new_module_scope(m, entry, "__main__")
    with _deep_recursion():
        m.execute(entry.tree.body)
        end_root(m)
        Roots(m).run([found for found in m.defined if may_use_device(found[0].name)])
    return m.facts


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
