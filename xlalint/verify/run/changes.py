"""Find which files have changed, where there was no overlay to protect them."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path

from xlalint.verify.probes.touches import FOLDER, Stamp, stamp

# For each folder. A home folder, or a data set in a project, may be too large to search.
_MAX_ENTRIES = 200_000
_MAX_SECONDS = 5.0
_SKIPPED = ("__pycache__", "site-packages")
_ORDER = ("deleted", "changed", "created")


class FileStamps:
    def __init__(self, folders: Iterable[Path], leaving_out: Path) -> None:
        self.is_whole = True
        self._left_out = str(leaving_out)
        self._stamps: dict[str, Stamp | None] = {}
        self._listed: set[str] = set()
        for folder in folders:
            self._search(str(folder))

    def add(self, stamps: Mapping[str, Stamp | None]) -> None:
        """Follow more paths, given what each was before it was first touched."""
        for path, before in stamps.items():
            if str(Path(path).parent) not in self._listed:
                self._stamps.setdefault(path, before)

    def changes(self) -> list[tuple[str, str]]:
        """What happened to each path, worst first. A new or deleted folder stands for its files."""
        before = dict(self._stamps)
        for folder in self._listed:
            before.update((path, None) for path in self._list(folder) if path not in before)
        kinds = {}
        for path, old in before.items():
            if (new := stamp(path)) != old:
                kinds[path] = "deleted" if new is None else "created" if old is None else "changed"
        changes = [
            (kind, path)
            for path, kind in kinds.items()
            if kinds.get(str(Path(path).parent)) != kind
        ]
        return sorted(changes, key=lambda change: (_ORDER.index(change[0]), change[1]))

    def _search(self, start: str) -> None:
        waiting, seen, deadline = deque([start]), 0, time.monotonic() + _MAX_SECONDS
        while waiting and seen < _MAX_ENTRIES and time.monotonic() < deadline:
            if (folder := waiting.popleft()) in self._listed:
                continue
            self._listed.add(folder)
            for path in self._list(folder):
                seen += 1
                self._stamps[path] = stamp(path)
                if self._stamps[path] == FOLDER:
                    waiting.append(path)
        self.is_whole = self.is_whole and not waiting

    def _list(self, folder: str) -> list[str]:
        try:
            with os.scandir(folder) as entries:
                paths = [entry.path for entry in entries if entry.name not in _SKIPPED]
        except OSError:
            return []
        return [path for path in paths if path != self._left_out]
