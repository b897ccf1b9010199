"""Tell which files and folders have changed on disk, without reading them."""

from __future__ import annotations

import os
from pathlib import Path


class Stamps:
    def __init__(self) -> None:
        self._stamps: dict[Path, object] = {}

    def note(self, path: Path) -> None:
        """Call this before reading, so that a write in between is not missed."""
        self._stamps[path] = _stamp(path)

    def changed(self) -> set[Path]:
        return {path for path, stamp in self._stamps.items() if _stamp(path) != stamp}


def _stamp(path: Path) -> object:
    try:
        status = os.stat(path)  # noqa: PTH116 - it is called for every file, after every edit
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
