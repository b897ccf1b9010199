"""When the garbage collector runs. Left alone, it would scan every tree again and again."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator

_OBJECTS_BETWEEN_COLLECTIONS = 5_000_000
_OBJECTS_WORTH_A_COLLECTION = 800_000
_NEVER = 1_000_000


@contextlib.contextmanager
def rare_collections() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, _NEVER, _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def collect_recent() -> None:
    """Between two analyses: the last one's facts are cycles, and the trees are scanned once."""
    young, collections, _ = gc.get_count()
    if collections or young > _OBJECTS_WORTH_A_COLLECTION:
        gc.collect(1)


def age_without_scan() -> None:
    """For a process that will end soon: what is young by now is not worth a collection."""
    if not gc.get_freeze_count():
        gc.freeze()
        gc.unfreeze()
