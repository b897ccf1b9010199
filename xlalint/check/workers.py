"""Get through a run's tasks, on as many cores as pay, and say how far that has got."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from xlalint.check.processes import in_parallel

Item = TypeVar("Item")

# Each process parses the shared modules again, and keeps its own trees.
_COST_FOR_A_PROCESS = 30_000_000
_COST_OF_A_BATCH = 1_500_000  # neighbouring files import the same ones


class Task(NamedTuple):
    cost: int  # a guess, in characters of a syntax check
    work: Callable[[], Any]  # which may run in another process
    keep: Callable[[Any], None]  # takes its result, in this one


class Workers:
    """A front end overrides `check_in` to end a run early, and `counted` to show progress."""

    def __init__(self, cores: int = 1) -> None:
        self.cores = cores

    def check_in(self) -> None:
        """It is called often, and may raise a BaseException."""

    def counted(self, stage: str, items: Sequence[Item]) -> Iterator[Item]:
        """Each long pass over files goes through this."""
        for item in items:
            self.check_in()
            yield item

    def run(self, tasks: Sequence[Task]) -> None:
        batches = _batches(tasks)
        processes = min(self.cores, sum(task.cost for task in tasks) // _COST_FOR_A_PROCESS)
        elsewhere = in_parallel(
            lambda number: [task.work() for task in batches[number]], range(len(batches)), processes
        )
        results = (result for _, batch in elsewhere for result in batch)
        with contextlib.closing(elsewhere):
            for task in self.counted("analysing", [task for batch in batches for task in batch]):
                found = next(results, task)
                task.keep(task.work() if found is task else found)
            next(results, None)  # lets the processes end


def _batches(tasks: Sequence[Task]) -> list[list[Task]]:
    """The costliest first, so that no process is left with a long one at the end."""
    batches: list[list[Task]] = []
    room = 0
    for task in tasks:
        if task.cost > room:
            batches.append([])
            room = _COST_OF_A_BATCH
        batches[-1].append(task)
        room -= task.cost
    return sorted(batches, key=lambda batch: -batch[0].cost // _COST_OF_A_BATCH)
