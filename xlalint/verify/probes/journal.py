"""Write this process's records, a line each, so that killing it loses none."""

from __future__ import annotations

import os
from pathlib import Path

from .protocol import JournalRecord, encode


class Journal:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._pid = -1
        self._descriptor = -1

    def write(self, record: JournalRecord) -> None:
        if self._pid != os.getpid():  # a forked process gets a file of its own
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            self._descriptor = os.open(self._folder / str(os.getpid()), flags, 0o600)
            self._pid = os.getpid()
        os.write(self._descriptor, encode(record))
