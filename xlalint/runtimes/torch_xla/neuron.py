"""Give the replays a Neuron compile cache of their own.

A compile that is killed leaves a lock in the cache, and every later job waits for it for ever.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from pathlib import Path

CACHE_VARIABLE = "NEURON_COMPILE_CACHE_URL"
FLAGS_VARIABLE = "NEURON_CC_FLAGS"
CACHE_FLAG = r"""--cache[_-]dir[= ]\s*("[^"]*"|'[^']*'|\S+)"""  # it overrides the variable

_DEFAULT_CACHE = "/var/tmp/neuron-compile-cache"
_ENTRIES = "neuronxcc-*/MODULE_*"
_FINISHED = "model.done"


def prepare_cache(cache: Path, has_overlay: bool) -> None:
    """Before each run. The runs share what they have compiled."""
    if not cache.exists():
        cache.mkdir()
        if has_overlay:  # or a write through a link would reach the user's cache
            _link_finished_entries(cache)
    for entry in cache.glob(_ENTRIES):
        if not (entry / _FINISHED).exists() or any(entry.glob("*.lock")):
            shutil.rmtree(entry, ignore_errors=True)


def _link_finished_entries(cache: Path) -> None:
    flag = re.search(CACHE_FLAG, os.environ.get(FLAGS_VARIABLE, ""))
    named = flag[1].strip("\"'") if flag else os.environ.get(CACHE_VARIABLE)
    users = Path(named or _DEFAULT_CACHE).absolute()
    for finished in users.glob(f"{_ENTRIES}/{_FINISHED}"):
        with contextlib.suppress(OSError):
            entry = cache / finished.parent.relative_to(users)
            entry.mkdir(parents=True)
            for file in finished.parent.iterdir():
                if file.suffix != ".lock":
                    (entry / file.name).symlink_to(file)
