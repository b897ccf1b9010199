"""What has happened since the last barrier, which says whether that one and the next are needed."""

from __future__ import annotations

from operator import or_

from xlalint.analysis.facts import Barrier, Read
from xlalint.analysis.places import Place
from xlalint.analysis.state.ops import OpTable, below
from xlalint.analysis.state.store import Cell, Store, either, union

_MAX_COPIES = 8


def _on_both(a: Barrier | None, b: Barrier | None) -> Barrier | None:
    return a if b is not None else None


class Stretch:
    def __init__(self, store: Store) -> None:
        self._set = store.set
        self.began_with: Cell[tuple[Barrier, ...]] = Cell((), union)  # one for each path
        # That barrier, as long as all that has been traced since is in plain sight.
        self.clear_since: Cell[Barrier | None] = Cell(None, _on_both)
        self.traced = Cell(0, or_)
        self.ancestry = Cell(0, or_)  # of what was traced
        self.sets_up = Cell(True, either)
        self.copies: Cell[tuple[tuple[Read, int], ...]] = Cell((), union)  # each with its graph

    def note_work(self, bit: int, ancestry: int) -> None:
        self._set(self.traced, self.traced.value | bit)
        self._set(self.ancestry, self.ancestry.value | ancestry)

    def note_unseen_work(self) -> None:
        if self.clear_since.value:
            self._set(self.clear_since, None)

    def note_upload(self) -> None:
        self._set(self.sets_up, True)

    def note_copy(self, read: Read, graph: int) -> None:
        self._set(self.copies, (*self.copies.value[-_MAX_COPIES:], (read, graph)))

    def note_need(self) -> None:
        for barrier in self.began_with.value:
            barrier.needed = True

    def note_wait(self) -> None:
        for barrier in self.began_with.value:
            barrier.awaited = barrier.needed = True

    def note_clock(self, place: Place, pending: int, ops: OpTable) -> None:
        """A clock needs a barrier, unless real work comes between them."""
        for barrier in self.began_with.value:
            later = ops.latest(pending & ops.substantial & ~below(barrier.next_op))
            if all(work.place.excludes(barrier.place) for work in later):
                barrier.needed = True
                barrier.timed |= not self.traced.value and place.always_follows(barrier.place)

    def end_with(self, follower: Barrier, held: int) -> None:
        """`held` is what that barrier launches for the tensors that are seen to be alive."""
        for read, graph in self.copies.value:
            if graph & held:
                read.repeated_by = follower
        self.end(follower)
        self._set(self.traced, 0)
        self._set(self.ancestry, 0)
        self._set(self.sets_up, False)
        self._set(self.clear_since, follower)
        self._set(self.began_with, (follower,))

    def end(self, follower: Barrier | None = None) -> None:
        for barrier in self.began_with.value:
            barrier.followers.append(follower)
        self._set(self.began_with, ())
        self._set(self.copies, ())
