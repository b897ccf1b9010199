"""Follow a read: XLA201 to XLA205."""

from __future__ import annotations

import threading
from typing import Any

from .device import Device, Reading
from .monitor import Monitor
from .protocol import ReadSample, Target
from .steps import StepWatcher
from .tensors import detached_copy, layout, replace_tensors


class ReadWatcher(StepWatcher):
    """The correction has the read see a finished tensor from an earlier step.

    The step still computes the real one, as it would for a step closure.
    """

    def __init__(self, number: int, target: Target, device: Device, monitor: Monitor) -> None:
        super().__init__(number, target, device, monitor)
        self._began: Reading | None = None
        self._busy = self._tensor_seen = False
        self._stand_ins: dict[object, Any] = {}
        self._unread: list[Any] = []

    def enter(self, role: str) -> None:
        super().enter(role)
        if role == "read":
            self._tensor_seen = False
            self._mark()

    def leave(self, role: str, value: Any) -> Any:
        if role == "tensor" and self._began is not None and not self._tensor_seen:
            self._tensor_seen = True
            self._mark()  # computing the operand is no part of reading it
            if self.target.correction and self.step_began is not None:
                return self._replace(value)
        elif role == "read":
            self._record()
        value = super().leave(role, value)
        if role == "loop":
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

    def _mark(self) -> None:
        self._busy = self.target.code == "XLA204" and (
            self.device.unawaited() or self.device.in_flight(patient=False) > 0
        )
        self._began = self.device.read()

    def _replace(self, value: Any) -> Any:
        replaced: list[Any] = []
        self.as_program(lambda: replaced.append(replace_tensors(value, self._stand_in)))
        return replaced[0]

    def _stand_in(self, tensor: Any) -> Any:
        key = layout(tensor)
        if key not in self._stand_ins:
            self._stand_ins[key] = copy = detached_copy(tensor)
            self.device.launch_tensors([copy])
        elif self.device.any_pending([tensor]):
            if not self._unread:
                self.device.lane.after_barrier.append(lambda _: self._unread.clear())
            self._unread.append(tensor)
        return self._stand_ins[key]

    def _record(self) -> None:
        began, self._began = self._began, None
        if began is None or self.calls >= self.target.calls:
            return
        ended = self.device.read()
        transferred = self.device.last_transfer() >= began.time
        self.calls += 1
        self.record(
            ReadSample(**self.between(began, ended), transferred=transferred, busy=self._busy)
        )
