"""Follow a read."""

from __future__ import annotations

import threading
from typing import Any

from .containers import replace_tensors
from .meter import Meter, Totals
from .monitor import Monitor
from .protocol import LOOP, READ, ReadSample, Target
from .steps import StepWatcher


class ReadWatcher(StepWatcher):
    """The correction has the read see a finished tensor from an earlier step.

    The step still computes the real one, as it would for a step closure.
    """

    def __init__(self, number: int, target: Target, meter: Meter, monitor: Monitor) -> None:
        super().__init__(number, target, meter, monitor)
        self._began: Totals | None = None
        self._busy = self._tensor_seen = False
        self._stand_ins: dict[object, Any] = {}
        self._unread: list[Any] = []

    def enter(self, role: str) -> None:
        super().enter(role)
        if role == READ:
            self._tensor_seen = False
            self._begin()

    def leave(self, role: str, value: Any) -> Any:
        if role == "tensor" and self._began is not None and not self._tensor_seen:
            self._tensor_seen = True
            self._begin()  # computing the operand is no part of reading it
            if self.target.correction and self.step_began is not None:
                return self._replace(value)
        elif role == READ:
            self._record()
        value = super().leave(role, value)
        if role == LOOP:
            self._halt_if_done()
        return value

    def enter_body(self, role: str) -> None:
        super().enter_body(role)
        self._halt_if_done()

    def correct_step(self, last: bool) -> None:
        if unread := self._unread[:]:  # no barrier came, so launch just what the read did
            self._unread.clear()
            self.as_program(lambda: self.device.launch_tensors(unread))

    def _halt_if_done(self) -> None:
        """The program has seen stale values, so it must not go on to save its results."""
        if self._stand_ins and self.steps >= self.target.steps:
            threading.Event().wait()

    def _begin(self) -> None:
        self._busy = self.target.watch.notes_busy and (
            self.meter.unawaited() or self.meter.in_flight(allow_lag=False) > 0
        )
        self._began = self.meter.read()

    def _replace(self, value: Any) -> Any:
        replaced: list[Any] = []
        is_tensor = self.meter.tensors.is_on_device
        self.as_program(lambda: replaced.append(replace_tensors(value, is_tensor, self._stand_in)))
        return replaced[0]

    def _stand_in(self, tensor: Any) -> Any:
        key = self.meter.tensors.layout(tensor)
        if key not in self._stand_ins:
            self._stand_ins[key] = copy = self.meter.tensors.detached_copy(tensor)
            self.device.launch_tensors([copy])
        elif self.device.any_pending([tensor]):
            if not self._unread:
                self.meter.thread.after_barrier.append(lambda _: self._unread.clear())
            self._unread.append(tensor)
        return self._stand_ins[key]

    def _record(self) -> None:
        began, self._began = self._began, None
        if began is None or self.calls >= self.target.calls:
            return
        ended = self.meter.read()
        transferred = self.device.last_transfer() >= began.time
        self.calls += 1
        self.record(
            ReadSample(**self.between(began, ended), transferred=transferred, busy=self._busy)
        )
