"""Note each path that Python is about to change, where there is no overlay to protect it."""

from __future__ import annotations

import os
import stat
import sys
from typing import Any

from .journal import Journal
from .paths import absolute, is_device
from .protocol import Touched

Stamp = list[int]  # equal for as long as a file is unchanged
FOLDER: Stamp = []

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each audit event, the positions of the paths that it changes, and of their `dir_fd`.
_EVENTS: dict[str, tuple[tuple[int, int | None], ...]] = {
    "open": ((0, None),),
    "os.link": ((1, 3),),
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.rmdir": ((0, 1),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "sqlite3.connect": ((0, None),),
}
_lstat = os.lstat  # the diversion replaces it with one that hides the real file


def stamp(path: str) -> Stamp | None:
    try:
        status = _lstat(path)
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    return [status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns]


def note_touches(journal: Journal, scratch: str) -> None:
    seen: set[str] = set()

    def note(path: str) -> None:
        is_noise = path.startswith(scratch) or is_device(path) or "__pycache__" in path
        if path not in seen and not is_noise:
            seen.add(path)
            journal.write(Touched(path, stamp(path)))

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or (event == "open" and not arguments[2] & _WRITES):
            return
        for position, folder in _EVENTS[event]:
            descriptor = -1 if folder is None else arguments[folder]
            path = absolute(arguments[position], descriptor if descriptor >= 0 else None)
            if path and not path.startswith(scratch):
                parent, name = os.path.split(path)
                note(os.path.join(os.path.realpath(parent), name))  # noqa: PTH118
                note(os.path.realpath(path))

    sys.addaudithook(audit)
