"""Changes to files, held in memory until they are saved."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from xlalint.atomic import write_file
from xlalint.source.paths import display_path
from xlalint.source.text import read_bytes


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes
    after: bytes


class Draft:
    def __init__(self) -> None:
        self._original: dict[Path, bytes] = {}
        self._current: dict[Path, bytes] = {}
        self._stamps: dict[Path, tuple[int, int] | None] = {}

    def watch(self, paths: Iterable[Path]) -> None:
        """Call this before linting, so that no edit lands in text that it was not made for."""
        self._stamps = {path: _stamp(path) for path in paths}

    def start_from(self, path: Path, data: bytes) -> None:
        self._original[path] = self._current[path] = data

    def read(self, path: Path) -> bytes:
        """Raises SourceError."""
        if path not in self._current:
            self.start_from(path, read_bytes(path))
        return self._current[path]

    def write(self, path: Path, data: bytes) -> None:
        self._current[path] = data

    def changes(self) -> list[Change]:
        return [
            Change(path, self._original[path], data)
            for path, data in sorted(self._current.items())
            if data != self._original[path]
        ]

    def save(self) -> list[str]:
        """Returns a message for each file that could not be written, and is as it was."""
        failures = []
        for change in self.changes():
            try:
                if self._is_untouched(change):
                    write_file(change.path, change.after)
                    continue
                reason: str | None = "something else changed it during the run"
            except OSError as error:
                reason = error.strerror
            failures.append(f"{display_path(change.path)} was not written: {reason}")
        return failures

    def _is_untouched(self, change: Change) -> bool:
        stamp = _stamp(change.path)
        is_same = self._stamps.get(change.path, stamp) == stamp
        return is_same and change.path.read_bytes() == change.before


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
