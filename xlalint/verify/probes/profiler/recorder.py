"""Lay all that the program asks of the device at a line of its code."""

from __future__ import annotations

import itertools
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import time
from typing import Any

from ..changes import GraphChanges, OpCall, OpChange, OpSite, Shape, flattened
from ..functions import FunctionChanges
from ..interface import CompiledCall, OpKind
from ..journal import Journal
from ..meter import Meter, Totals
from ..monitor import Monitor
from ..protocol import ProbeFailed, ProfilePlan
from . import records
from .attention import Attention
from .backward import BackwardFallbacks
from .records import (
    TARGET,
    Activity,
    ActivityBegan,
    CodePlace,
    GraphChange,
    HostShape,
    Lap,
    ResultFreed,
    StackSeen,
)
from .results import UnusedResults
from .stacks import Stacks

_MAX_READINGS = 1000  # of the clock, at one line
_MAX_HOST_SHAPES = 20_000
_OP_PATIENCE = 4
_ALWAYS_SURVEYED = 16  # passes of a line. After those, only each power of two: it takes long
_READS = ("show", "scalar", "test", "copy")
_WORK = ("light", "heavy", "pick")


@dataclass
class _Tally:
    """What a thread has traced since its last activity."""

    computed: int = 0
    heavy: int = 0
    drawn: int = 0
    placed: int = 0


@dataclass
class _Strand:
    """One thread."""

    rank: str
    changes: GraphChanges
    unused: UnusedResults
    traced: int
    tally: _Tally = field(default_factory=_Tally)
    began: float = 0.0  # the op or read that it is in
    is_in_hook: bool = False
    launches: int = 0  # by barriers
    has_heavy_work: bool = False  # since the last upload or pick
    has_unlaunched: bool = False
    awaits_work: bool = False
    waits_for_dispatch: bool = False
    has_waited: bool = False
    count_earlier_run: Callable[[], int] | None = None  # of what the last clock found pending


class ProfileRecorder:
    """The listener of the device, the ops and the clocks. If it fails, the program goes on."""

    skips_barriers = False

    def __init__(self, plan: ProfilePlan, meter: Meter, journal: Journal, monitor: Monitor) -> None:
        self._ops, self._meter, self._device = meter.ops, meter, meter.device
        self._journal, self._monitor = journal, monitor
        self.stacks = Stacks(plan, meter.ops.role_of, self._announce)
        self._attention = Attention()
        self._backward = BackwardFallbacks(meter.ops, self._attention.note_hidden)
        self._threads = threading.local()
        self._strands: dict[int, _Strand] = {}
        self._host_makers: dict[Shape, OpSite] = {}
        self._functions = FunctionChanges(self._note_change, _OP_PATIENCE)
        self._passes: Counter[int] = Counter()
        self._readings = itertools.count(1)
        self._off = self._is_worker = self._running_at_fork = False
        # What the activities so far account for.
        self._totals, self._trips = meter.read(), 0
        os.register_at_fork(before=self._before_fork, after_in_child=self._after_fork)

    @property
    def watches(self) -> bool:
        return (self._attention.watches or self._attention.has_suspects) and not self._off

    def on_barrier(self, call: Callable[[], Any]) -> Any:
        return self._around(records.BARRIER, call)

    def on_launch(self, call: Callable[[], Any]) -> Any:
        return self._around(records.LAUNCH, call)

    def on_work(self, call: Callable[[], Any], op: str, kind: OpKind) -> Any:
        def counted() -> Any:
            result, tally = call(), self._strand().tally
            tally.computed += kind in _WORK
            tally.heavy += kind == "heavy"
            return result

        return self._around(records.LAUNCH if op else records.CALL, counted, launched_op=op)

    def note_awaited(self) -> None:
        strand = self._strand()
        strand.has_waited = strand.is_in_hook

    def note_op(self, kind: OpKind, inputs: list[Any], results: list[Any]) -> None:
        if not self._off:
            self._guarded(self._note_traced, self._strand(), kind, inputs, results)

    def on_build(self) -> int | None:
        return None if self._off else self._guarded(self.stacks.here)

    def on_compile(self, call: CompiledCall) -> None:
        if not self._off:
            self._guarded(self._functions.note, self.stacks.here(), call)

    def on_wait(self, call: Callable[[], Any]) -> Any:
        return self._around(records.WAIT, call)

    def on_read(self, op: str, kind: OpKind, tensor: Any, call: Callable[[], Any]) -> Any:
        if self._off or self._strand().began:
            return call()
        return self._around(records.READ, call, op=op, **self._about_read(kind, [tensor]))

    def note_dispatch_wait(self) -> None:
        self._strand().waits_for_dispatch = True

    def on_update(self) -> None:
        if not self._off:
            self._guarded(self._mark, records.UPDATE)

    def on_clock(self) -> int | None:
        return None if self._off else self._guarded(self._note_clock)

    def on_lap(self, start: int, stop: int) -> None:
        if not self._off:
            self._journal.write(Lap(TARGET, self._strand().rank, start, stop, self.stacks.here()))

    def on_op(
        self,
        op: str,
        kind: OpKind,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        strand = self._strand()
        if strand.began or self._off:
            result = function(*args, **kwargs)
            if self._is_worker:
                self._guarded(self._note_host_op, op, result)
            return result
        call, arguments = None, (*args, *kwargs.values())
        if not self._attention.watches:  # or it would take the blame for an op that was let by
            self._guarded(self._catch_up, strand)
        if self._attention.examines:
            call = self._guarded(self._examine, strand, op, arguments)
        began = strand.began = time()
        try:
            result = function(*args, **kwargs)
            self._guarded(self._note_op, strand, op, kind, arguments, call, result, began)
        finally:
            strand.began = 0.0
        return result

    def _guarded(self, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except Exception as error:
            self._off, self._is_worker = True, False
            message = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            self._journal.write(ProbeFailed(TARGET, message))
            return None

    def _strand(self) -> _Strand:
        try:
            strand: _Strand = self._threads.strand
        except AttributeError:
            changes = GraphChanges(self._ops, self._host_makers, self._note_change)
            unused = UnusedResults(self._note_freed)
            strand = _Strand(self._meter.rank(), changes, unused, self._device.traced())
            self._threads.strand = self._strands[threading.get_ident()] = strand
        return strand

    def _around(self, kind: str, call: Callable[[], Any], **details: Any) -> Any:
        strand = self._strand()
        if self._off or strand.is_in_hook:
            return call()
        self._guarded(self._begin, strand, kind)
        before, outer = self._meter.read(), strand.began
        strand.began, strand.is_in_hook = before.time, True
        try:
            return call()
        finally:
            self._guarded(self._record, strand, kind, before, details)
            strand.began, strand.is_in_hook = outer, False
            self._adjust(strand)

    def _begin(self, strand: _Strand, kind: str) -> None:
        self._catch_up(strand)
        if kind != records.WAIT and self._attention.examines:
            traced, stack = self._device.traced() - strand.traced, self.stacks.here()
            self._monitor.write(ActivityBegan(TARGET, strand.rank, kind, stack, time(), traced))

    def _mark(self, kind: str, **details: Any) -> None:
        strand = self._strand()
        self._catch_up(strand)
        self._record(strand, kind, self._meter.read(), details)
        self._adjust(strand)

    def _adjust(self, strand: _Strand) -> None:
        if not self._attention.examines:
            strand.changes.lineages.clear()
        self._ops.narrow(None if self._attention.watches else self._attention.suspects)
        if not strand.began:
            self._ops.watch(self.watches)

    def _is_unaccounted(self, strand: _Strand) -> bool:
        """The runtime's counts are the process's, so they may be another thread's doing."""
        if (self._device.launched(), self._ops.host_trips()) == (
            self._totals.launched,
            self._trips,
        ):
            return False
        since = strand.began or time()
        others = (other for other in list(self._strands.values()) if other is not strand)
        return not any(other.is_in_hook or 0 < other.began < since for other in others)

    def _catch_up(self, strand: _Strand) -> None:
        if self._is_unaccounted(strand):
            self._attention.note_missed(self._record_hidden(strand, records.UNPLACED, time(), {}))

    def _record_hidden(
        self,
        strand: _Strand,
        kind: str,
        began: float,
        details: dict[str, Any],
        stack: int | None = None,
    ) -> int:
        return self._record(strand, kind, self._totals._replace(time=began), details, stack)

    def _record(
        self,
        strand: _Strand,
        kind: str,
        before: Totals,
        details: dict[str, Any],
        stack: int | None = None,
    ) -> int:
        after, attention = self._meter.read(), self._attention
        stack = self.stacks.here() if stack is None else stack
        launched = after.launched - before.launched
        compiles, is_barrier = after.compiles - before.compiles, kind == records.BARRIER
        if launched or is_barrier:
            strand.changes.note_launch()
        self._monitor.write(
            Activity(
                TARGET,
                strand.rank,
                before.time,
                after.time,
                after.time - before.time,
                after.traced - strand.traced,
                launched,
                compiles,
                after.compile_seconds - before.compile_seconds,
                after.cache_loads - before.cache_loads,
                int(is_barrier),
                kind,
                stack,
                attention.watches,
                **vars(strand.tally),
                graph_size=self._device.largest_graph(before.time) if compiles else 0,
                waits_for_dispatch=strand.waits_for_dispatch,
                waits=strand.has_waited,
                piled_up=self._survey(kind, stack, launched),
                **details,
            )
        )
        strand.has_unlaunched |= after.traced > strand.traced
        strand.traced, strand.tally, strand.waits_for_dispatch = after.traced, _Tally(), False
        strand.has_waited = False
        if kind not in (records.CLOCK, records.WORK, records.FEED, records.UPDATE):
            if (trips := self._ops.host_trips()) != self._trips:
                self._ops.new_host_ops()
            self._totals, self._trips = after, trips
        if is_barrier:
            strand.launches += bool(launched)
            strand.has_unlaunched = False
            strand.unused.forget()
        if launched or is_barrier:
            attention.note_launch((strand.rank, stack), is_barrier)
        if compiles:
            attention.note_compile(stack)
        if not self._passes[stack] and kind != records.UNPLACED:
            attention.note_new_line()
        self._passes[stack] += 1
        self._off |= self._monitor.has_enough(TARGET)
        return stack

    def _survey(self, kind: str, stack: int, launched: int) -> int | None:
        graph, passes = self._device.on_demand, self._passes[stack]
        if graph is None or not (launched or kind in (records.UPDATE, records.FEED)):
            return None
        is_due = passes < _ALWAYS_SURVEYED or not passes & (passes - 1)
        return graph.piled_up() if is_due else None

    def _note_clock(self) -> int | None:
        strand, stack = self._strand(), self.stacks.here()
        if self._passes[stack] >= _MAX_READINGS or not self.stacks.has_own_frames(stack):
            return None
        may_be_pending = strand.has_unlaunched or self._device.traced() > strand.traced
        reading = next(self._readings)
        pending, is_traced = may_be_pending and self._device.pending(), self._device.is_tracing()
        earlier_run = strand.count_earlier_run() if strand.count_earlier_run else 0
        graph = self._device.on_demand
        strand.count_earlier_run = graph.follow_pending(True) if graph and pending else None
        self._mark(
            records.CLOCK,
            reading=reading,
            pending=pending,
            is_traced=is_traced,
            earlier_run=earlier_run,
        )
        strand.unused.reading, strand.awaits_work = reading, self._attention.watches
        return reading

    def _examine(self, strand: _Strand, op: str, arguments: object) -> OpCall | None:
        if not self._ops.names_device(arguments_in := [*flattened(arguments)]):
            return None
        site = OpSite(self.stacks.here(), op)
        return strand.changes.before(site, arguments_in, self._attention.is_compiling_again)

    def _note_op(
        self,
        strand: _Strand,
        op: str,
        kind: OpKind,
        args: Sequence[Any],
        call: OpCall | None,
        result: Any,
        began: float,
    ) -> None:
        on_device = self._meter.tensors.is_on_device
        results = [each for each in flattened(result) if on_device(each)]
        first = next(flattened(args), None)
        if not (results or on_device(first)):
            if self._attention.examines:
                self._note_host_op(op, result)
            return
        is_upload = kind == "copy" and not on_device(first)
        is_copy = kind in _READS and self._ops.is_tensor(result) and not results
        if is_copy or self._is_unaccounted(strand):
            doing = "light" if is_upload else kind  # in eager mode, even that launches
            self._note_hidden(strand, op, doing, call.tensors if call else [first], began)
        else:
            self._count(strand, kind, first, results, is_upload)
        if results and self._backward.wants(op):
            inputs = [each for each in flattened(args) if self._ops.is_tensor(each)]
            self._backward.follow(op, self.stacks.here(), inputs, results)
        if call:
            is_fresh = kind == "factory" or is_upload
            strand.changes.after(call, results, strand.launches, is_fresh)
            strand.unused.note_op(call.tensors, results, kind in _WORK, kind == "heavy")

    def _note_traced(
        self, strand: _Strand, kind: OpKind, inputs: list[Any], results: list[Any]
    ) -> None:
        if results and not strand.is_in_hook:
            self._count(strand, kind, next(iter(inputs), None), results, is_upload=False)
        strand.unused.note_op(inputs, results, kind in _WORK, kind == "heavy")

    def _note_host_op(self, op: str, result: Any) -> None:
        if not self._ops.is_tensor(result) or len(self._host_makers) >= _MAX_HOST_SHAPES:
            return
        if (shape := self._ops.shape(result)) not in self._host_makers:
            stack = self.stacks.here()
            if self.stacks.has_own_frames(stack):
                self._host_makers[shape] = OpSite(stack, op)
                if not self._device.running:
                    self._journal.write(HostShape(TARGET, self._meter.rank(), stack, [*shape]))

    def _note_hidden(
        self, strand: _Strand, op: str, kind: OpKind, tensors: list[Any], began: float
    ) -> None:
        self._attention.note_hidden(op)
        how, name = self._ops.why_on_host(op, self._ops.new_host_ops())
        if how == "fallback":
            stack = self.stacks.here()
            if trip := self._backward.explain(stack):
                stack, began = trip.stack, time() - trip.seconds
            self._record_hidden(strand, records.FALLBACK, began, {"op": name}, stack)
        elif how or kind in _READS:
            about = self._about_read(how or kind, tensors)
            self._record_hidden(strand, records.READ, began, {"op": name, **about})
        else:
            self._record_hidden(strand, records.LAUNCH, began, {"op": op})

    def _about_read(self, how: str, tensors: list[Any]) -> dict[str, Any]:
        strand = self._strand()
        strand.unused.note_op(tensors, [], is_work=False, is_heavy=False)
        known = strand.changes.lineage(tensors[0]) if len(tensors) == 1 else None
        if known is None:
            return {"how": how}
        return {"how": how, "age": strand.launches - known.born, "is_fresh": known.is_fresh}

    def _count(
        self, strand: _Strand, kind: OpKind, first: Any, results: list[Any], is_upload: bool
    ) -> None:
        ops, tally = self._ops, strand.tally
        # Beside real work, bookkeeping on single numbers does not matter.
        is_bulk = any(ops.is_tensor(each) and ops.shape(each) for each in (first, *results))
        is_work = kind == "heavy" or (kind in _WORK and is_bulk)
        if strand.awaits_work and is_work:
            strand.awaits_work = False
            self._record(strand, records.WORK, self._meter.read(), {})
            tally = strand.tally
        tally.computed += is_work
        tally.heavy += kind == "heavy"
        tally.drawn += kind == "factory" and is_bulk
        tally.placed += is_upload and self._meter.tensors.is_parameter(first)
        strand.has_heavy_work |= kind == "heavy"
        if strand.has_heavy_work and (is_upload or kind == "pick"):
            strand.has_heavy_work = False
            how = "upload" if is_upload else kind
            self._record(strand, records.FEED, self._meter.read(), {"how": how})

    def _announce(
        self, number: int, frames: list[CodePlace], library: CodePlace | None, roles: list[str]
    ) -> None:
        self._journal.write(StackSeen(TARGET, self._meter.rank(), number, frames, library, roles))

    def _note_change(self, change: OpChange) -> None:
        kind, site, text, shape = change
        arrived = None if shape is None else [*shape]
        self._journal.write(GraphChange(TARGET, self._meter.rank(), kind, *site, text, arrived))

    def _note_freed(self, heavy: bool, reading: int) -> None:
        if not self._off:
            rank, stack = self._meter.rank(), self.stacks.here()
            self._journal.write(ResultFreed(TARGET, rank, stack, heavy, reading))

    def _before_fork(self) -> None:
        self._running_at_fork = self._device.running

    def _after_fork(self) -> None:
        # A running runtime does not survive a fork, as into a data loader's worker.
        self._off = self._is_worker = self._running_at_fork
        self._monitor.after_fork(can_go_on=not self._off)
        self.stacks.forget()
        self._host_makers.clear()
        if self._is_worker:
            self._meter.detach()
            self._ops.narrow(None)
