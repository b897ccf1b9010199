"""Give the replays a Neuron compile cache of their own.

A compile that is killed leaves a lock in the cache, and every later job waits for it for ever.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path

from xlalint.runtimes.torch_xla.installation import (
    NEURON_CACHE_VARIABLE,
    NEURON_DEFAULT_CACHE,
    NEURON_ENTRIES,
    NEURON_FINISHED,
    NEURON_FLAGS_VARIABLE,
)
from xlalint.verify.probes.environment import NEURON_CACHE_FLAG


class NeuronCache:
    def __init__(self, folder: Path, has_overlay: bool) -> None:
        self.folder = folder
        folder.mkdir()
        if has_overlay:  # or a write through a link would reach the user's cache
            self._link_finished_entries()

    def clear_unfinished(self) -> None:
        """Between runs, which share what they have compiled."""
        for entry in self.folder.glob(NEURON_ENTRIES):
            if not (entry / NEURON_FINISHED).exists() or any(entry.glob("*.lock")):
                shutil.rmtree(entry, ignore_errors=True)

    def _link_finished_entries(self) -> None:
        flag = NEURON_CACHE_FLAG.search(os.environ.get(NEURON_FLAGS_VARIABLE, ""))
        named = flag[1].strip("\"'") if flag else os.environ.get(NEURON_CACHE_VARIABLE)
        users = Path(named or NEURON_DEFAULT_CACHE).absolute()
        for finished in users.glob(f"{NEURON_ENTRIES}/{NEURON_FINISHED}"):
            with contextlib.suppress(OSError):
                entry = self.folder / finished.parent.relative_to(users)
                entry.mkdir(parents=True)
                for file in finished.parent.iterdir():
                    if file.suffix != ".lock":
                        (entry / file.name).symlink_to(file)
