"""Follow a barrier and the one after it. The correction skips it."""

from __future__ import annotations

from functools import partial
from typing import Any

from .meter import Meter, Totals
from .monitor import Monitor
from .protocol import BARRIER, BarrierSample, NextBarrier, Target
from .steps import StepWatcher


class BarrierWatcher(StepWatcher):
    def __init__(self, number: int, target: Target, meter: Meter, monitor: Monitor) -> None:
        super().__init__(number, target, meter, monitor)
        self._began: Totals | None = None
        self._pending = 0

    def enter(self, role: str) -> None:
        super().enter(role)
        if role == BARRIER:
            self._pending = self.device.pending() if self.calls < self.target.calls else 0
            # Once finished, this watcher would not see the call end.
            self.meter.thread.skip_barriers = bool(self.target.correction) and not self.finished
            self._began = self.meter.read()

    def leave(self, role: str, value: Any) -> Any:
        if role == BARRIER:
            self.meter.thread.skip_barriers = False
            self._record()
        return super().leave(role, value)

    def _record(self) -> None:
        began, self._began = self._began, None
        if began is None or self.calls >= self.target.calls:
            return
        ended = self.meter.read()
        self.calls += 1
        self.record(BarrierSample(**self.between(began, ended), pending=self._pending))
        if ended.barriers > began.barriers:
            self.meter.thread.after_barrier.append(
                partial(self._record_next_barrier, self.calls - 1, ended)
            )

    def _record_next_barrier(self, call: int, first: Totals, launched: int) -> None:
        device, meter = self.device, self.meter
        launched_by_reads = device.launched() - launched - first.launched
        read_its_result = device.last_transfer() > first.time and not launched_by_reads
        needed = read_its_result or meter.thread.last_wait > first.time
        self.monitor.write(
            NextBarrier(self.number, meter.rank(), call, launched, self._began is not None, needed)
        )
