"""Follow the steps of a loop."""

from __future__ import annotations

from typing import Any

from .meter import Meter, Totals
from .monitor import Monitor
from .protocol import BARRIER, FINAL_FLUSH, IN_PLACE, LOOP, OP, READ, Arrival, StepSample, Target
from .watcher import Watcher


class StepWatcher(Watcher):
    """A step lasts from the top of the loop's body to the next, so it has the loader's barrier.

    Where no loop is known, it lasts from one pass of the flagged line to the next.
    """

    def __init__(self, number: int, target: Target, meter: Meter, monitor: Monitor) -> None:
        super().__init__(number, target, meter, monitor)
        self.steps = 0
        self._entries = 0
        self.step_began: Totals | None = None

    @property
    def is_full(self) -> bool:
        return super().is_full and self.steps >= self.target.steps

    def enter(self, role: str) -> None:
        if role == LOOP:
            self.step_began = None
            self._entries += 1
        elif role in (READ, BARRIER, OP) and LOOP not in self.target.places:
            self.enter_body(LOOP)

    def enter_body(self, role: str) -> None:
        if role == LOOP:
            self._end_step(last=False)
            self.step_began = self.meter.read()

    def leave(self, role: str, value: Any) -> Any:
        if role == LOOP:
            self._end_step(last=True)
        return value

    def abandon(self, role: str) -> None:
        if role == LOOP:
            if self.step_began and not self.steps:
                self.monitor.write(Arrival(self.number, self.meter.rank(), role))
            self.step_began = None

    def correct_step(self, last: bool) -> None:
        """Called as a step ends, in a corrected run."""

    def measure_graph(self, step: dict[str, Any]) -> tuple[int, int]:
        """The pending tensors, and the size of the largest graph. Both are slow to find out."""
        return 0, 0

    def _end_step(self, last: bool) -> None:
        began, self.step_began = self.step_began, None
        if began is None or self.steps >= self.target.steps:
            return
        if self.target.correction:
            self.correct_step(last)
        ended = self.meter.read()
        # In this order, or a graph that finishes in between would be taken for the next step's.
        in_flight = self.meter.in_flight(allow_lag=False)
        step = self.between(began, ended)
        pending, graph_size = self.measure_graph(step)
        self.steps += 1
        self.record(
            StepSample(
                **step,
                entry=self._entries,
                is_last=last,
                graph_size=graph_size,
                pending=pending,
                in_flight=in_flight,
            )
        )


class GrowthWatcher(StepWatcher):
    """Watches whether a loop's graph grows. The correction ends each step with a barrier."""

    _piled_up = 0

    def correct_step(self, last: bool) -> None:
        is_final = last or self.steps + 1 == self.target.steps
        if self.target.correction == IN_PLACE:
            self.as_program(self.device.launch)
        elif self.target.correction == FINAL_FLUSH and is_final:
            self.as_program(self.device.launch_and_wait)

    def measure_graph(self, step: dict[str, Any]) -> tuple[int, int]:
        if self.device.on_demand is None:
            return self.device.pending(), self.device.largest_graph(step["began"])
        piled_up = self.device.on_demand.piled_up()
        # Where a launch takes only some work, one that keeps the rest from growing is a barrier.
        step["barriers"] += bool(step["launched"] and piled_up <= self._piled_up)
        self._piled_up = piled_up
        return self.device.pending(), piled_up
