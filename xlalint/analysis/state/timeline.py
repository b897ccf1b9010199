"""What the device has been told, and what it has finished.

`pending` and `in_flight` hold work that is so on some path; `launched` and `done`, work that got
that far on some path. So work is surely pending if it is in `pending` and not in `launched`, and
paths join with a plain `or`.
"""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable, Iterable, Sequence
from operator import and_, or_

from xlalint.analysis.facts import Barrier, BarrierKind, Facts, Op, Read, ReadKind, Weight
from xlalint.analysis.places import LoopKind, Place
from xlalint.analysis.state.history import Launched, Traced
from xlalint.analysis.state.liveness import Liveness
from xlalint.analysis.state.ops import OpTable, below
from xlalint.analysis.state.store import Cell, Store, both, either
from xlalint.analysis.state.values import Lineage, Snapshot, Tensor, Value, is_host_data
from xlalint.analysis.stretch import Stretch
from xlalint.source.tree import Site


def _on_either(a: Place | None, b: Place | None) -> Place | None:
    return a if a is not None else b


class Timeline:
    def __init__(
        self,
        store: Store,
        facts: Facts,
        roots: Callable[[], Iterable[Value]],
        *,
        finished: bool = False,
    ) -> None:
        self.facts = facts
        self._finished = finished  # all work is ready as soon as it is traced
        self.ops = OpTable()
        self.liveness = Liveness(store, roots)
        self.now = 0  # counts events, so that they can be put in order
        self.eager = Cell(False, either)
        self.grad_enabled = Cell(True, both)
        self.weights = Cell(Lineage(), Lineage.__or__)
        self.gradients = Cell(Lineage(), Lineage.__or__)
        self.unresolved: list[tuple[int, Place]] = []
        self.placements: list[int] = []  # when a network was moved to the device
        self.checkpoints: list[int] = []  # when one was saved, or the processes met
        self.root_began = 0
        self.has_tensors = False
        self.waits = 0
        self.reads = 0
        self._set = store.set
        self._pending = Cell(0, or_)
        self._in_flight = Cell(0, or_)
        self._launched = Cell(0, or_)
        self._done = Cell(0, or_)
        self._executed = Cell(0, or_)  # compiled and run, or running
        self._dispatched = Cell(0, or_)
        self._blurred = Cell(0, or_)  # might have been run by an unresolved call
        self._launched_rarely = Cell(0, or_)  # by a barrier that most steps skip
        self._relaunched = Cell(0, and_)  # run by a read, and in flight again on every path
        self._last_launched = Cell(0, or_)
        self._unknown_work = Cell(False, either)
        self._last_launch: Cell[Place | None] = Cell(None, _on_either)
        self._epoch = Stretch(store)
        # The last thing that happened, if it was an unresolved call whose result is kept.
        self.presumed: Cell[Place | None] = Cell(None, _on_either)
        self._launch_ends: list[int] = []
        self._reruns: list[tuple[int, int]] = []  # when work that was done finished once more

    @property
    def pending(self) -> int:
        return self._pending.value

    def _add(self, cell: Cell[int], bits: int) -> None:
        if bits:
            self._set(cell, cell.value | bits)

    def tick(self) -> int:
        self.now += 1
        return self.now

    def lineage(self, tensor: Tensor) -> Lineage:
        own = tensor.lineage.value
        return own | tensor.shared.value if tensor.shared else own

    def graph(self, tensors: Iterable[Tensor]) -> int:
        """What it would take to compute these now."""
        graph = 0
        for lineage in map(self.lineage, tensors):
            if lineage.own & self._pending.value:
                graph |= lineage.graph
        return graph & self._pending.value

    def trace(self, work: Op, inputs: Sequence[Tensor], *, from_unknown: bool = False) -> Lineage:
        if self._finished:
            return Lineage()
        # Only of bare ops on a straight path can it be known for sure that no result is left.
        if from_unknown or work.in_network or work.place.iterations or work.place.guards:
            self.stir()
        else:
            self.tick()
        graph = self.graph(inputs)
        ancestry = 0
        for tensor in inputs:
            ancestry |= self.lineage(tensor).ancestry
        self._note_growth(work.place, graph & ~self._launched.value)
        oldest = self.ops.first(graph & self.ops.computed)
        self.facts.history.events.append(Traced(work, oldest))
        bit = self.ops.add(work)
        self._add(self._pending, bit)
        self._epoch.note_work(bit, ancestry)
        if from_unknown:
            self._lose_track_of(bit)
        elif self.eager.value:
            self._launch(work.place, graph | bit)
            for one in work.place.iterations:
                one.loop.unsure = True
        return Lineage(bit, graph | bit, ancestry | bit)

    def _note_growth(self, place: Place, graph: int) -> None:
        for one in place.iterations:
            earlier_passes = (graph & below(one.first_op)) >> one.loop.first_op
            if earlier_passes and not one.loop.carries:
                # Using the last pass's result makes no chain, unless that came from here too.
                chain = self.ops.listed(earlier_passes << one.loop.first_op)
                if any(work.place.is_same_code(place) for work in chain):
                    one.loop.carries = place

    def stir(self) -> None:
        """Something may have been traced, or uploaded."""
        self.now += 1
        self._epoch.note_unseen_work()

    def note_upload(self) -> None:
        self.stir()
        self._epoch.note_upload()

    def barrier(self, place: Place, kind: BarrierKind, *, dispatches: bool = False) -> Barrier:
        live = self._pending.value & ~self.liveness.dead(self._pending.value)
        barrier = self._describe_barrier(place, kind, live, dispatches=dispatches)
        self.facts.barriers.append(barrier)
        self.facts.history.events.append(Launched(barrier))
        repeated = live & self._done.value & ~self._blurred.value
        is_asked = repeated or self._epoch.copies.value
        held = self._held(self._pending.value & ~self._launched.value) if is_asked else 0
        self._epoch.end_with(barrier, held)
        self._add(self._relaunched, repeated & held)
        if live:
            self._set(self._last_launched, live & self.ops.computed)
        self._launch(place, live | self._presumed_work(barrier), dispatches=dispatches)
        self._add(self._launched, self._pending.value)
        if dispatches:
            self._add(self._dispatched, self._in_flight.value)
        if place.step and place.in_few(place.step):
            self._add(self._launched_rarely, live)
        self._set(self._pending, 0)
        inner = False
        for one in reversed(place.iterations):
            one.loop.inner_barrier |= inner
            one.loop.own_barrier |= not inner
            inner |= one.loop.over is not LoopKind.STRUCTURE
        return barrier

    def _describe_barrier(
        self, place: Place, kind: BarrierKind, live: int, *, dispatches: bool
    ) -> Barrier:
        stretch = self._epoch
        # A program that is running on the host has no use for any of its barriers.
        in_use = self.has_tensors or self.root_began or self.unresolved
        is_idle = in_use and not self.eager.value and self._nothing_to_launch(live)
        return Barrier(
            place,
            BarrierKind.IMPLIED if place.implicit and kind is BarrierKind.EXPLICIT else kind,
            self.ops.listed(live & ~self._launched.value & self.ops.computed),
            stretch.clear_since.value if is_idle else None,
            self.ops.listed(stretch.traced.value) if is_idle else (),
            may_launch=bool(self._pending.value),
            dispatches=dispatches,
            builds_on_previous=bool(
                stretch.ancestry.value & self._last_launched.value & self.ops.heavy
            ),
            ends_set_up=stretch.sets_up.value,
            made_at=self.now,
            next_op=len(self.ops.entries),
            callers_known=self.now > self.root_began or not self.root_began,
        )

    def _nothing_to_launch(self, live: int) -> bool:
        pending = self._pending.value
        if not self._epoch.clear_since.value or live & ~self._done.value:
            return False
        return not pending or not pending & (self.liveness.escaped | self._held(pending))

    def _presumed_work(self, barrier: Barrier) -> int:
        """Whoever writes a barrier right after a call expects that call to have traced work."""
        call = self.presumed.value
        self._set(self.presumed, None)
        if call is None or barrier.kind is not BarrierKind.EXPLICIT or barrier.launches:
            return 0
        bit = self.ops.add(Op(call, Weight.LIGHT, "unresolved"))
        self._add(self._blurred, bit)
        return bit

    def _held(self, unlaunched: int) -> int:
        """The graphs of the tensors with this work that the program is seen to hold."""
        held = 0
        tensors = map(self.lineage, self.liveness.tensors())
        for lineage in (*tensors, self.gradients.value, self.weights.value):
            if lineage.own & unlaunched:
                # After a join it stands for several tensors, and those that are ready hold nothing.
                held |= lineage.graph & ~(lineage.own & ~unlaunched)
        return held

    def launch(self, place: Place, tensors: Sequence[Tensor], *, dispatches: bool) -> None:
        """Launch only what these tensors need."""
        self.need()
        self._launch(place, self.graph(tensors))
        for tensor in tensors if dispatches else ():
            if own := self.lineage(tensor).own & self._in_flight.value:
                self._add(
                    self._dispatched, self._in_flight.value & self._launched_no_later_than(own)
                )
        for one in place.iterations:
            one.loop.unsure = True

    def _launch(self, place: Place, bits: int, *, dispatches: bool = False) -> None:
        self.now += 1
        if bits:
            self._set(self._pending, self._pending.value & ~bits)
            for cell in (self._in_flight, self._launched, self._executed):
                self._add(cell, bits)
            self._add(self._dispatched, bits if dispatches else 0)
            self._set(self._last_launch, place)
            self._launch_ends.append(len(self.ops.entries))

    def wait(self, place: Place) -> None:
        self.waits += 1
        self._epoch.note_wait()
        self._finish(place, self._in_flight.value)

    def _finish(self, place: Place, bits: int) -> None:
        self.now += 1
        self._set(self.presumed, None)
        if bits & self._done.value:
            self._reruns.append((self.now, bits & self._done.value))
            self._set(self._relaunched, self._relaunched.value & ~bits)
        self._add(self._done, bits)
        self._set(self._in_flight, self._in_flight.value & ~bits)
        for one in place.iterations:
            one.loop.waits = True

    def run_again_since(self, moment: int) -> int:
        first = bisect.bisect(self._reruns, (moment, 0))
        return functools.reduce(or_, (bits for _, bits in self._reruns[first:]), 0)

    def read(
        self, place: Place, tensor: Tensor, kind: ReadKind, operand: Site | None, *, copies: bool
    ) -> Read:
        """A read that copies leaves the tensor ready. One that does not leaves it pending."""
        self.reads += 1
        own, _, ancestry = self.lineage(tensor)
        graph = self.graph([tensor])
        launched = self._launched.value
        if place.step and place.in_every(place.step):
            launched &= ~(self._launched_rarely.value & ~self._blurred.value)
        computed = 0 if own & launched else graph & ~launched & self.ops.computed
        read = Read(place, kind, operand, self.ops.last(computed), None, tensor.made_at)
        if not computed and not own & self._done.value:
            # A step may have several barriers.
            this_step = own & ~below(place.step.first_op) if place.step else 0
            awaited = (ancestry & self._last_launched.value | this_step) & self._in_flight.value
            if awaited & ~self._done.value:
                read.launched_by = next(iter(self._epoch.began_with.value), None)
        # A read that has to run newer work gains nothing from the barrier before it.
        if not computed or kind not in (ReadKind.SCALAR, ReadKind.TEST):
            self.need()
        if graph:
            self._add(self._executed, graph)
            self._finish(place, graph | self._in_flight.value)
            for one in place.iterations:
                one.loop.read = one.loop.read or place
        elif own & self._in_flight.value:
            self._finish(place, self._in_flight.value & self._launched_no_later_than(own))
        if graph and copies:
            self._set(self._pending, self._pending.value & ~own)
            self._add(self._launched, own)
            # After a join, a tensor's own op may be held by what another path made instead.
            computed &= ~own if place.guards else -1
            if kind is ReadKind.COPY and computed:
                self._epoch.note_copy(read, computed)
        return read

    def _launched_no_later_than(self, own: int) -> int:
        position = bisect.bisect_left(self._launch_ends, own.bit_length())
        return below(self._launch_ends[position]) if position < len(self._launch_ends) else -1

    def need(self) -> None:
        """Something relies on the last barrier."""
        self._epoch.note_need()

    def blur(self, place: Place | None, *, given_tensors: bool = False) -> None:
        """Something unresolved happened, which might have traced, launched or waited."""
        self.stir()
        self.need()
        self._set(self.presumed, None)
        self._lose_track_of(self._pending.value | self._in_flight.value)
        if given_tensors:
            self._set(self._unknown_work, True)
        if place:
            self.unresolved.append((self.now, place))
            for one in place.iterations:
                one.loop.unsure = one.loop.blurred = True

    def maybe_barrier(self, place: Place) -> None:
        """An unresolved iterable may be a device loader, which launches and does not wait."""
        self.stir()
        self.need()
        self._set(self._launched_rarely, 0)
        for cell in (self._launched, self._executed, self._in_flight):
            self._add(cell, self._pending.value)
        for one in place.iterations:
            one.loop.unsure = True

    def maybe_read(self, place: Place, value: Value) -> None:
        """A read of something unknown. It may wait for anything, and it is no barrier."""
        if not is_host_data(value):
            self.need()
            self._set(self.presumed, None)
            unfinished = self._pending.value | self._in_flight.value
            for cell in (self._done, self._executed, self._blurred):
                self._add(cell, unfinished)
            self.unresolved.append((self.tick(), place))
            for one in place.iterations:
                one.loop.waits = True

    def _lose_track_of(self, bits: int) -> None:
        for cell in (self._launched, self._done, self._executed, self._blurred):
            self._add(cell, bits)

    def snapshot(self, place: Place) -> Snapshot:
        """Called for each clock read."""
        self._epoch.note_clock(place, self._pending.value, self.ops)
        done, unlaunched = self._done.value, self._pending.value & ~self._launched.value
        held = self._held(unlaunched) if self.reads and self._pending.value else -1
        return Snapshot(
            now=self.tick(),
            next_op=len(self.ops.entries),
            traced=self._pending.value | self._launched.value,
            pending=unlaunched & ~done,
            in_flight=self._in_flight.value & ~done,
            paid_for=done & ~self._blurred.value,
            dispatched=self._dispatched.value,
            executed=self._executed.value,
            dead=self.liveness.dead(self._pending.value),
            blurred=self._blurred.value,
            last_launch=self._last_launch.value,
            unknown_work=self._unknown_work.value,
            reads=self.reads,
            held=held,
            pending_again=unlaunched & done & held,
            in_flight_again=self._relaunched.value,
        )

    def end_root(self) -> None:
        self._epoch.end()

    def forget_from(self, index: int) -> None:
        """Free the bits of a root that has been undone, so that the sets stay short."""
        self.ops.forget_from(index)
        self.liveness.forget_from(index)
        del self._launch_ends[bisect.bisect_right(self._launch_ends, index) :]
        self.unresolved.clear()
        self._reruns.clear()
