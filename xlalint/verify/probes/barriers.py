"""Follow a barrier and the one after it: XLA301 to XLA303. The correction skips it."""

from __future__ import annotations

from functools import partial
from typing import Any

from .device import Device, Reading
from .monitor import Monitor
from .protocol import BarrierSample, Sequel, Target
from .steps import StepWatcher


class BarrierWatcher(StepWatcher):
    def __init__(self, number: int, target: Target, device: Device, monitor: Monitor) -> None:
        super().__init__(number, target, device, monitor)
        self._began: Reading | None = None
        self._pending = 0

    def enter(self, role: str) -> None:
        super().enter(role)
        if role == "barrier":
            self._pending = self.device.pending() if self.calls < self.target.calls else 0
            # Once finished, this watcher would not see the call end.
            self.device.lane.skip_barriers = bool(self.target.correction) and not self.finished
            self._began = self.device.read()

    def leave(self, role: str, value: Any) -> Any:
        if role == "barrier":
            self.device.lane.skip_barriers = False
            self._record()
        return super().leave(role, value)

    def _record(self) -> None:
        began, self._began = self._began, None
        if began is None or self.calls >= self.target.calls:
            return
        ended = self.device.read()
        self.calls += 1
        self.record(BarrierSample(**self.between(began, ended), pending=self._pending))
        if ended.barriers > began.barriers:
            self.device.lane.after_barrier.append(
                partial(self._record_sequel, self.calls - 1, ended)
            )

    def _record_sequel(self, call: int, first: Reading, launched: int) -> None:
        device = self.device
        launched_by_reads = device.launched() - launched - first.launched
        read_its_result = device.last_transfer() > first.time and not launched_by_reads
        needed = read_its_result or device.lane.last_wait > first.time
        self.monitor.write(
            Sequel(self.number, device.rank(), call, launched, self._began is not None, needed)
        )
