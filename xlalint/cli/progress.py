"""Show on a terminal how far a long run has got."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from xlalint.check.workers import Workers
from xlalint.cli import streams

Item = TypeVar("Item")

SILENT_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 0.1
_ERASE_LINE = "\r\x1b[K"


class TerminalWorkers(Workers):
    """One line of standard error is redrawn, and erased before anything else is written."""

    def __init__(self, cores: int, *, is_quiet: bool) -> None:
        super().__init__(cores)
        self._is_live = sys.stderr.isatty() and not is_quiet
        self._next_line_at = time.monotonic() + SILENT_SECONDS

    def counted(self, stage: str, items: Sequence[Item]) -> Iterator[Item]:
        is_shown = False
        try:
            for done, item in enumerate(items):
                if self._is_live and (now := time.monotonic()) >= self._next_line_at:
                    self._next_line_at, is_shown = now + _SECONDS_BETWEEN_LINES, True
                    streams.write_aside(f"{_ERASE_LINE}{stage}: {done:,} of {len(items):,} files")
                yield item
        finally:
            if is_shown:
                streams.write_aside(_ERASE_LINE)
