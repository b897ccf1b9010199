"""Follow the steps of a loop. On its own this watches XLA304."""

from __future__ import annotations

from typing import Any

from .device import Device, Reading
from .monitor import Monitor
from .protocol import IN_PLACE, PAY_UP, Arrival, StepSample, Target
from .watcher import Watcher


class StepWatcher(Watcher):
    """A step lasts from the top of the loop's body to the next, so it has the loader's barrier.

    Where no loop is known, it lasts from one pass of the flagged line to the next.
    """

    def __init__(self, number: int, target: Target, device: Device, monitor: Monitor) -> None:
        super().__init__(number, target, device, monitor)
        self.steps = 0
        self._entries = 0
        self.step_began: Reading | None = None

    @property
    def is_full(self) -> bool:
        return super().is_full and self.steps >= self.target.steps

    def enter(self, role: str) -> None:
        if role == "loop":
            self.step_began = None
            self._entries += 1
        elif role in ("read", "barrier") and "loop" not in self.target.places:
            self.enter_body("loop")

    def enter_body(self, role: str) -> None:
        if role == "loop":
            self._end_step(last=False)
            self.step_began = self.device.read()

    def leave(self, role: str, value: Any) -> Any:
        if role == "loop":
            self._end_step(last=True)
        return value

    def abandon(self, role: str) -> None:
        if role == "loop":
            if self.step_began and not self.steps:
                self.monitor.write(Arrival(self.number, self.device.rank(), role))
            self.step_began = None

    def correct_step(self, last: bool) -> None:
        """Called as a step ends, in a corrected run."""
        if self.target.code != "XLA304":
            return
        if self.target.correction == IN_PLACE:
            self.as_program(self.device.launch)
        elif self.target.correction == PAY_UP and (last or self.steps + 1 == self.target.steps):
            self.as_program(self.device.settle)

    def _end_step(self, last: bool) -> None:
        began, self.step_began = self.step_began, None
        if began is None or self.steps >= self.target.steps:
            return
        if self.target.correction:
            self.correct_step(last)
        ended = self.device.read()
        # In this order, or a graph that finishes in between would be taken for the next step's.
        in_flight = self.device.in_flight(patient=False)
        pending = graph_size = 0
        if self.target.code == "XLA304":
            pending, graph_size = self.device.pending(), self.device.largest_graph(began.time)
        self.steps += 1
        self.record(
            StepSample(
                **self.between(began, ended),
                entry=self._entries,
                is_last=last,
                graph_size=graph_size,
                pending=pending,
                in_flight=in_flight,
            )
        )
