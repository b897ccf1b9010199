"""Find what a user may write to and does not own.

An overlay copies a file, and the folders above it, when the program first changes it. It cannot
copy what belongs to another user or group, so the view makes those copies in advance.
"""

import contextlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from .mounts import Mounts

_MAX_ENTRIES = 20_000
_MAX_SECONDS = 1.0


def shared_paths(folders: Iterable[Path]) -> list[str]:
    """Looks under the folders and under each writable mount, nearest first."""
    if not os.geteuid():  # root's namespace has every user
        return []
    mounts = Mounts()
    found: dict[Path, None] = {}
    for start in dict.fromkeys((*folders, *mounts.writable())):
        found.update(dict.fromkeys((start, *_search(start, mounts))))
    return [str(path) for path in found]


def _search(start: Path, mounts: Mounts) -> Iterator[Path]:
    own = os.geteuid(), os.getegid()
    waiting, seen, deadline = deque([start]), 0, time.monotonic() + _MAX_SECONDS
    while waiting:
        folder = waiting.popleft()
        with contextlib.suppress(OSError):
            if not mounts.holds_files(folder):
                continue
            outer = folder.stat()
            for entry in list(os.scandir(folder)):
                if (seen := seen + 1) > _MAX_ENTRIES or time.monotonic() > deadline:
                    return
                status = entry.stat(follow_symlinks=False)
                foreign = (status.st_uid, status.st_gid) != own
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry))
                elif not entry.is_file(follow_symlinks=False):
                    continue
                if (foreign or (outer.st_uid, outer.st_gid) != own) and os.access(entry, os.W_OK):
                    yield Path(entry)
