"""The settings that change what the analysis sees."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class AnalysisOptions:
    """The tuples hold dotted names of functions that the user vouches for."""

    assume_xla: bool = False
    barriers: tuple[str, ...] = ()
    waits: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    neither: tuple[str, ...] = ()  # they neither launch nor wait
    assume_xla_in: Container[Path] = ()  # the cache tells two apart by their `repr`
    runtimes: tuple[str, ...] | None = None  # by name; None for all

    def for_entry(self, path: Path) -> AnalysisOptions:
        """What is assumed of a file holds in all that it calls."""
        return replace(self, assume_xla=True) if path in self.assume_xla_in else self
