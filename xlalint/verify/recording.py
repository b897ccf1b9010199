"""The records of one replay, merged over its processes."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeVar

from xlalint.verify.probes import protocol
from xlalint.verify.probes.protocol import (
    Compilation,
    Execution,
    Mark,
    Record,
    Sample,
    StepSample,
)

M = TypeVar("M", bound=Mark)


class Ending(Enum):
    RUNNING = "running"
    EXITED = "exited"
    SAMPLED = "sampled"  # stopped, with all the samples that it was going to give
    TIME_LIMIT = "time limit"
    INTERRUPTED = "interrupted"


@dataclass
class Recording:
    ending: Ending = Ending.RUNNING
    seconds: float = 0.0
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    started: dict[str, bool] = field(default_factory=dict)  # whether each process is the command
    ended: set[str] = field(default_factory=set)
    is_on_pod: bool = False
    runtime: protocol.Runtime | None = None
    import_failure: str | None = None
    probe_failures: dict[int, str] = field(default_factory=dict)
    calls_made: set[protocol.Site] = field(default_factory=set)
    touched: dict[str, list[int] | None] = field(default_factory=dict)
    pulses: dict[str, protocol.Pulse] = field(default_factory=dict)
    unreported: set[str] = field(default_factory=set)  # processes with samples since their pulse
    marks: dict[int, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    _executions: dict[str, list[Execution]] = field(default_factory=lambda: defaultdict(list))
    _compilations: dict[str, list[Compilation]] = field(default_factory=lambda: defaultdict(list))

    @property
    def crashed(self) -> bool:
        return self.ending is Ending.EXITED and self.exit_code != 0

    @property
    def is_complete(self) -> bool:
        return self.ending is Ending.EXITED and self.exit_code == 0 and not self.lost_a_process

    @property
    def lost_a_process(self) -> bool:
        """One that gave samples has not ended well. `python train.py | tee log` would hide that."""
        ranks = {mark.rank for marks in self.marks.values() for mark in marks}
        return any(
            self.started.get(process) is False and process not in self.ended
            for process in map(_process_of, ranks)
        )

    def is_command(self, rank: str) -> bool:
        return self.started.get(_process_of(rank), False)

    @property
    def is_compiling(self) -> bool:
        return any(pulse.compiling for pulse in self.pulses.values())

    @property
    def processes(self) -> int:
        """How many of this host's have a rank."""
        return self.runtime.local_processes if self.runtime else 0

    def add(self, process: str, record: Record) -> None:
        if isinstance(record, Mark):
            if process in self.pulses:
                self.unreported.add(process)
            record.rank = f"{process} {record.rank}"
            self.marks[record.target].append(record)
        elif isinstance(record, Execution):
            bisect.insort(self._executions[process], record, key=lambda graph: graph.finished)
        elif isinstance(record, Compilation):
            self._compilations[process].append(record)
        elif isinstance(record, protocol.Pulse):
            self.pulses[process] = record
            self.unreported.discard(process)
        elif isinstance(record, protocol.Runtime):
            self.runtime = record
            self.pulses.setdefault(process, protocol.Pulse(0, 0, compiling=False))
        elif isinstance(record, protocol.Pod):
            self.is_on_pod = True
        elif isinstance(record, protocol.ProbeFailed):
            self.probe_failures[record.target] = record.message
        elif isinstance(record, protocol.Called):
            self.calls_made.add((record.target, record.role))
        elif isinstance(record, protocol.Touched):
            self.touched.setdefault(record.path, record.before)
        elif isinstance(record, protocol.ImportFailed):
            self.import_failure = record.message
        elif isinstance(record, protocol.Started):
            self.started[process] = record.is_command
        else:
            self.ended.add(process)

    def of(self, target: int, kind: type[M]) -> list[M]:
        return [mark for mark in self.marks.get(target, ()) if isinstance(mark, kind)]

    def executions(self, rank: str) -> list[Execution]:
        return self._executions.get(_process_of(rank), [])

    def compilations(self, rank: str) -> list[Compilation]:
        return self._compilations.get(_process_of(rank), [])

    def finished_after(self, rank: str, moment: float, most: int) -> list[Execution]:
        graphs = self.executions(rank)
        first = bisect.bisect(graphs, moment, key=lambda graph: graph.finished)
        return graphs[first : first + most]

    def finish_time(self, step: StepSample) -> float:
        """When both the host and the device were done with a step."""
        behind = self.finished_after(step.rank, step.ended, step.in_flight)
        return behind[-1].finished if behind else step.ended

    def on_every_rank(self, marks: Iterable[Mark]) -> bool:
        ranks = {mark.rank for mark in marks}
        return len(ranks) >= (self.runtime.local_ranks if self.runtime else 1)


def _process_of(rank: str) -> str:
    return rank.partition(" ")[0]


def by_rank(marks: Iterable[M]) -> list[list[M]]:
    ranks: dict[str, list[M]] = defaultdict(list)
    for mark in marks:
        ranks[mark.rank].append(mark)
    return list(ranks.values())


def count_calls(marks: Iterable[Mark]) -> int:
    return sum(isinstance(mark, Sample) and not isinstance(mark, StepSample) for mark in marks)


def count_steps(marks: Iterable[Mark]) -> int:
    return sum(isinstance(mark, StepSample) for mark in marks)
