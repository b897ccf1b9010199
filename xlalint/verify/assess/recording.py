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
    JournalRecord,
    Observation,
    Sample,
    StepSample,
)

M = TypeVar("M", bound=Observation)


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
    ended_at: float = 0.0  # on the wall clock
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    started: dict[str, bool] = field(default_factory=dict)  # whether each process is the command
    ended: set[str] = field(default_factory=set)
    is_on_pod: bool = False
    device: protocol.DeviceInfo | None = None
    import_failure: str | None = None
    imported: set[str] = field(default_factory=set)  # the runtimes, if the program was profiled
    probe_failures: dict[int, str] = field(default_factory=dict)
    calls_made: set[protocol.ProbeId] = field(default_factory=set)
    touched: dict[str, list[int] | None] = field(default_factory=dict)
    heartbeats: dict[str, protocol.Heartbeat] = field(default_factory=dict)
    unreported: set[str] = field(
        default_factory=set
    )  # processes with samples since their heartbeat
    observations: dict[int, list[Observation]] = field(default_factory=lambda: defaultdict(list))
    collectives: dict[str, list[str]] = field(default_factory=dict)  # of a lone rank, by process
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
        ranks = {
            observation.rank
            for observations in self.observations.values()
            for observation in observations
        }
        return any(
            self.started.get(process) is False and process not in self.ended
            for process in map(_process_of, ranks)
        )

    def is_command(self, rank: str) -> bool:
        return self.started.get(_process_of(rank), False)

    @property
    def is_compiling(self) -> bool:
        return any(heartbeat.compiling for heartbeat in self.heartbeats.values())

    @property
    def processes(self) -> int:
        """How many of this host's have a rank."""
        return self.device.local_processes if self.device else 0

    def add(self, process: str, record: JournalRecord) -> None:
        if isinstance(record, Observation):
            if process in self.heartbeats:
                self.unreported.add(process)
            record.rank = f"{process} {record.rank}"
            self.observations[record.target].append(record)
        elif isinstance(record, Execution):
            bisect.insort(self._executions[process], record, key=lambda graph: graph.finished)
        elif isinstance(record, Compilation):
            self._compilations[process].append(record)
        elif isinstance(record, protocol.Heartbeat):
            self.heartbeats[process] = record
            self.unreported.discard(process)
        elif isinstance(record, protocol.DeviceInfo):
            self.device = record
            self.heartbeats.setdefault(process, protocol.Heartbeat(0, 0, compiling=False))
        elif isinstance(record, protocol.CollectivesLaunched):
            self.collectives.setdefault(process, []).extend(record.names)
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
        elif isinstance(record, protocol.Imported):
            self.imported.add(record.runtime)
        elif isinstance(record, protocol.Started):
            self.started[process] = record.is_command
        else:
            self.ended.add(process)

    def of(self, target: int, kind: type[M]) -> list[M]:
        return [
            observation
            for observation in self.observations.get(target, ())
            if isinstance(observation, kind)
        ]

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

    def on_every_rank(self, observations: Iterable[Observation]) -> bool:
        ranks = {observation.rank for observation in observations}
        return len(ranks) >= (self.device.local_ranks if self.device else 1)


def _process_of(rank: str) -> str:
    return rank.partition(" ")[0]


def by_rank(observations: Iterable[M]) -> list[list[M]]:
    ranks: dict[str, list[M]] = defaultdict(list)
    for observation in observations:
        ranks[observation.rank].append(observation)
    return list(ranks.values())


def count_calls(observations: Iterable[Observation]) -> int:
    return sum(
        isinstance(observation, Sample) and not isinstance(observation, StepSample)
        for observation in observations
    )


def count_steps(observations: Iterable[Observation]) -> int:
    return sum(isinstance(observation, StepSample) for observation in observations)
