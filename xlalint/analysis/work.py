"""How far each op has got, on all the paths to some point."""

from __future__ import annotations

from operator import or_
from typing import NamedTuple


class WorkState(NamedTuple):
    """Sets of ops, with one bit for each op.

    Each holds the ops that are so on some path, and so paths join with a plain `or`. An op is
    surely at one stage if no path has taken it to the next.
    """

    pending: int = 0
    in_flight: int = 0
    # These only grow.
    launched: int = 0
    dispatched: int = 0  # the host has waited until it was compiled and handed over
    done: int = 0
    compiled: int = 0  # and run, or running
    unknown: int = 0  # an unresolved call may have run it

    def __or__(self, other: WorkState) -> WorkState:
        return WorkState(*map(or_, self, other))

    @property
    def never_launched(self) -> int:
        """A read may have run some of this, and left it in the graph."""
        return self.pending & ~self.launched

    @property
    def surely_pending(self) -> int:
        return self.never_launched & ~self.done

    @property
    def surely_in_flight(self) -> int:
        return self.in_flight & ~self.done

    @property
    def known_finished(self) -> int:
        return self.done & ~self.unknown

    def adding(self, bits: int, *stages: str) -> WorkState:
        sets = list(self)
        for stage in stages:
            sets[self._fields.index(stage)] |= bits
        return WorkState(*sets)

    def after_trace(self, bits: int) -> WorkState:
        return WorkState(self.pending | bits, *self[1:])

    def after_launch(self, bits: int) -> WorkState:
        pending, in_flight, launched, dispatched, done, compiled, unknown = self
        pending &= ~bits
        in_flight |= bits
        launched |= bits
        compiled |= bits
        return WorkState(pending, in_flight, launched, dispatched, done, compiled, unknown)

    def after_finish(self, bits: int) -> WorkState:
        return self._replace(in_flight=self.in_flight & ~bits, done=self.done | bits)

    def after_unknown(self, bits: int, *, may_launch: bool, may_wait: bool) -> WorkState:
        stages = ["compiled", *["launched"] * may_launch]
        return self.adding(bits, *stages, *(("done", "unknown") if may_wait else ("in_flight",)))
