"""Spread calls over forked processes, which start with all that this one has read."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_PROCESSES = 8

_function: Callable[[Any], Any]  # in a worker


def usable_cores() -> int:
    """One, where a fork is not safe."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], processes: int
) -> Generator[tuple[Item, Result]]:
    """Each item with its result. It stops short if the processes cannot start, or die."""
    if processes < 2:
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    try:
        with contextlib.suppress(OSError, NotImplementedError, BrokenExecutor):
            fork = multiprocessing.get_context("fork")
            pool = ProcessPoolExecutor(processes, fork, _start_worker, (function,))
            yield from zip(items, pool.map(_call, items), strict=True)
            pool.shutdown()
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
