"""One rank's records in order, with what the device had been given and had finished at each."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xlalint.profile.places import CallStack, CodeLines
from xlalint.verify.assess.recording import Ending, Recording, by_rank
from xlalint.verify.probes.profiler import records
from xlalint.verify.probes.profiler.records import (
    TARGET,
    Activity,
    ActivityBegan,
    GraphChange,
    HostShape,
    Lap,
    ResultFreed,
    StackSeen,
)
from xlalint.verify.probes.protocol import Execution, Observation

FEW_TRACED = 12  # ops that are bookkeeping, as after a loop or a launch
_FINISH_LAG = 0.005  # a read returns a moment before its graph is counted as finished
_STUCK_SECONDS = 1.0
_TRIPS = (records.READ, records.FALLBACK)


class Traced(NamedTuple):
    """How much was traced over some activities."""

    tensors: int = 0
    computed: int = 0
    heavy: int = 0
    drawn: int = 0

    def plus(self, one: Activity) -> Traced:
        return Traced(
            self.tensors + one.traced,
            self.computed + one.computed,
            self.heavy + one.heavy,
            self.drawn + one.drawn,
        )


@dataclass(eq=False)
class RankMoment:
    """An activity, and the state in which it found the device."""

    index: int
    activity: Activity
    stack: CallStack
    since_launch: Traced
    since_barrier: Traced
    unawaited: RankMoment | None  # the last launch, if nothing had waited for it
    since_wait: Traced  # of use only where there are no barriers
    device_seconds: float = 0.0  # of the graphs that it launched
    finished: float | None = None  # when those had run
    is_unfinished: bool = False  # the program was stopped in it

    @property
    def kind(self) -> str:
        return self.activity.kind

    @property
    def launches(self) -> bool:
        return self.activity.launched > 0

    @property
    def ends_tracing(self) -> bool:
        return self.launches or self.kind == records.BARRIER

    @property
    def blocks(self) -> bool:
        return self.activity.waits or self.kind in (records.WAIT, *_TRIPS)

    @property
    def stall(self) -> float:
        """The host's time in it, apart from compiling."""
        return max(self.activity.seconds - self.activity.compile_seconds, 0.0)


class Changed(NamedTuple):
    before: int  # the index of the next moment
    record: GraphChange
    stack: CallStack


class Freed(NamedTuple):
    before: int
    heavy: bool
    reading: int
    stack: CallStack


class Subtraction(NamedTuple):
    start: RankMoment
    stop: RankMoment
    stack: CallStack


@dataclass
class RankTrace:
    has_barriers: bool
    moments: list[RankMoment] = field(default_factory=list)
    changes: list[Changed] = field(default_factory=list)
    freed: list[Freed] = field(default_factory=list)
    subtractions: list[Subtraction] = field(default_factory=list)
    is_cut_short: bool = False


def read_traces(recording: Recording, lines: CodeLines, has_barriers: bool) -> list[RankTrace]:
    """One for each thread that has an activity."""
    stacks: dict[tuple[str, int], CallStack] = {}
    for seen in recording.of(TARGET, StackSeen):
        stacks[_process(seen), seen.number] = lines.stack(seen)
    made = reversed(recording.of(TARGET, HostShape))
    makers = {tuple(each.shape): stacks[_process(each), each.stack] for each in made}
    traces = []
    for rank in by_rank(recording.of(TARGET, Observation)):
        unfinished = _unfinished(rank, recording)
        trace = RankTrace(has_barriers)
        _read(trace, [*rank, *unfinished], stacks, makers, recording.executions(rank[0].rank))
        if trace.moments:
            trace.moments[-1].is_unfinished = bool(unfinished)
            trace.is_cut_short = recording.ending is not Ending.EXITED
            traces.append(trace)
    return traces


def _unfinished(rank: Sequence[Observation], recording: Recording) -> list[Activity]:
    """The one in which the program was stopped, if it had been long about it."""
    last = next((r for r in reversed(rank) if isinstance(r, (Activity, ActivityBegan))), None)
    if not isinstance(last, ActivityBegan) or recording.ended_at - last.began < _STUCK_SECONDS:
        return []
    seconds, compiles = recording.ended_at - last.began, int(recording.is_compiling)
    return [
        Activity(
            *(TARGET, last.rank, last.began, recording.ended_at, seconds, last.traced),
            launched=1,
            compiles=compiles,
            compile_seconds=seconds * compiles,
            cache_loads=0,
            barriers=0,
            kind=last.kind,
            stack=last.stack,
            watched=False,
            computed=0,
            heavy=0,
            drawn=0,
            placed=0,
            how="copy",
        )
    ]


def _process(record: Observation) -> str:
    return record.rank.partition(" ")[0]


def _read(
    trace: RankTrace,
    rank: Iterable[Observation],
    stacks: dict[tuple[str, int], CallStack],
    makers: dict[tuple[int, ...], CallStack],
    executions: Sequence[Execution],
) -> None:
    device = _DeviceQueue(executions)
    since_launch = since_barrier = since_wait = Traced()
    unawaited: RankMoment | None = None
    readings: dict[int, RankMoment] = {}
    for record in rank:
        if not isinstance(record, (Activity, GraphChange, ResultFreed, Lap)):
            continue
        stack, index = stacks[_process(record), record.stack], len(trace.moments)
        if isinstance(record, GraphChange):
            maker = makers.get(tuple(record.arrived)) if record.arrived else None
            trace.changes.append(Changed(index, record, maker or stack))
        elif isinstance(record, ResultFreed):
            trace.freed.append(Freed(index, record.heavy, record.reading, stack))
        elif isinstance(record, Lap):
            if record.start != record.stop and {record.start, record.stop} <= readings.keys():
                ends = readings[record.start], readings[record.stop]
                trace.subtractions.append(Subtraction(*ends, stack))
        # With no barriers every launch is hooked, so one that has no place is another thread's.
        elif trace.has_barriers or record.kind != records.UNPLACED:
            since_launch, since_barrier = since_launch.plus(record), since_barrier.plus(record)
            since_wait = Traced() if record.waits else since_wait.plus(record)
            moment = RankMoment(
                index, record, stack, since_launch, since_barrier, unawaited, since_wait
            )
            device.run(moment)
            trace.moments.append(moment)
            readings[record.reading] = moment
            unawaited = _left_in_flight(moment, trace.has_barriers)
            since_launch = Traced() if moment.ends_tracing else since_launch
            since_barrier = Traced() if record.kind == records.BARRIER else since_barrier


def _left_in_flight(moment: RankMoment, has_barriers: bool) -> RankMoment | None:
    earlier = moment.unawaited
    if not has_barriers:  # the probe has seen what each call waited for
        return None if moment.activity.waits else moment if moment.launches else earlier
    if moment.kind in (records.WAIT, records.UNPLACED) or (moment.blocks and moment.launches):
        return None
    if moment.blocks and earlier:  # a read of a tensor that was ready waits for nothing
        is_running = (earlier.finished or 0.0) > moment.activity.ended + _FINISH_LAG
        return earlier if is_running and moment.activity.age != 1 else None
    return moment if moment.launches else earlier


class _DeviceQueue:
    """Gives each launch its executions. The device runs them in order, one at a time."""

    def __init__(self, executions: Sequence[Execution]) -> None:
        self._graphs = sorted(executions, key=lambda graph: graph.queued)
        self._next = 0
        self._free_at = 0.0

    def run(self, moment: RankMoment) -> None:
        activity = moment.activity
        if not moment.launches:
            return
        first = self._next
        if moment.kind != records.UNPLACED:
            first = bisect.bisect_left(self._graphs, activity.began, first, key=lambda g: g.queued)
        self._next = min(first + activity.launched, len(self._graphs))
        for graph in self._graphs[first : self._next]:
            moment.device_seconds += max(graph.finished - max(graph.queued, self._free_at), 0.0)
            moment.finished = self._free_at = max(graph.finished, self._free_at)
