"""Find the op of the forward pass whose backward pass runs on the host."""

from __future__ import annotations

from collections.abc import Callable
from time import time
from typing import Any, NamedTuple

from ..interface import SingleOpProbe

_OPS_AFTER_A_SURPRISE = 20_000


class BackwardTrip(NamedTuple):
    seconds: float
    stack: int


class BackwardFallbacks:
    """Hooks are dear. Every op gets them for one step, and then only the kinds found guilty."""

    def __init__(self, ops: SingleOpProbe, suspect: Callable[[str], None]) -> None:
        self._ops, self._suspect = ops, suspect
        self._lines: set[int] = set()
        self._guilty: set[str] = set()
        self._ops_to_try = 0
        self._trips: list[BackwardTrip] = []
        self._began, self._host_trips = 0.0, 0

    def wants(self, op: str) -> bool:
        self._ops_to_try -= 1
        return self._ops_to_try > 0 or op in self._guilty

    def follow(self, op: str, stack: int, inputs: list[Any], results: list[Any]) -> None:
        def after() -> None:
            if self._ops.host_trips() != self._host_trips:
                self._guilty.add(op)
                self._suspect(op)
                self._trips.append(BackwardTrip(time() - self._began, stack))

        self._ops.around_backward(inputs, results, self._before, after)

    def explain(self, stack: int) -> BackwardTrip | None:
        """A fallback that has just been seen at this line. Of several causes, the dearest."""
        trips, self._trips = self._trips, []
        self._ops_to_try = 0 if stack in self._lines else _OPS_AFTER_A_SURPRISE
        self._lines.add(stack)
        return (
            BackwardTrip(sum(trip.seconds for trip in trips), max(trips).stack) if trips else None
        )

    def _before(self) -> None:
        self._began, self._host_trips = time(), self._ops.host_trips()
