"""Report from the side what the compiler and the device do, so that no probe has to wait."""

from __future__ import annotations

import atexit
import os
import threading
from time import sleep, time

from .device import COMPILE_METRICS, EXECUTE_METRICS, Device
from .journal import Journal
from .protocol import Compilation, Execution, Pod, Pulse, Record

_POLL_SECONDS = 0.05
_EXIT_PATIENCE = 10.0


class Monitor:
    def __init__(self, device: Device, journal: Journal, enough: str) -> None:
        self._device = device
        self._journal = journal
        self._enough = enough
        self._lock = threading.Lock()
        self._is_watching = self._has_described = self._has_counted_hosts = False
        self._wanted = 0  # report executions until this many have finished
        self._records = self._records_reported = 0
        self._pulse = Pulse(0, 0, False)
        self._compiles_begun = self._compiles_ended = self._compiles_running = 0
        self._reported_until = dict.fromkeys(EXECUTE_METRICS + COMPILE_METRICS, 0.0)

    def start(self) -> None:
        """Once torch_xla is imported: the first compile may come before the first sample."""
        atexit.register(self._finish)
        self._start_thread()

    def after_fork(self, can_go_on: bool) -> None:
        was_watching, self._is_watching = self._is_watching, False
        self._lock = threading.Lock()
        if was_watching and can_go_on:
            self._start_thread()

    def write(self, record: Record) -> None:
        """Write a record, and follow the graphs that had been launched by then."""
        if not self._has_described and self._device.running:
            self._has_described = True
            self._journal.write(self._device.describe())
        self._wanted = self._device.launched()
        self._journal.write(record)
        self._records += 1

    def has_enough(self, target: int) -> bool:
        return os.access(f"{self._enough}/{target}", os.F_OK)

    def _start_thread(self) -> None:
        self._is_watching = True
        threading.Thread(target=self._watch, name="xlalint", daemon=True).start()

    def _watch(self) -> None:
        while True:
            sleep(_POLL_SECONDS)
            self._report()

    def _finish(self) -> None:
        if not self._is_watching:
            return
        deadline = time() + _EXIT_PATIENCE
        while self._report() and time() < deadline:
            sleep(_POLL_SECONDS)
        self._lock.acquire()  # the thread must not call torch_xla while that shuts down

    def _report(self) -> int:
        with self._lock:
            records, owed, launched = self._records, 0, self._device.launched()
            # Not before a launch: while the runtime starts, asking it anything could deadlock.
            if launched and not self._has_counted_hosts:
                self._has_counted_hosts = True
                if self._device.has_other_hosts():
                    self._journal.write(Pod())
            fresh = records != self._records_reported
            if fresh or self._pulse.owed:
                owed = max(self._wanted - self._device.finished(), 0)
                self._report_intervals()
            pulse = Pulse(launched, owed, self._is_compiling())
            if fresh or pulse != self._pulse:
                self._journal.write(pulse)
            self._pulse, self._records_reported = pulse, records
            return owed

    def _is_compiling(self) -> bool:
        """A counter goes up as a compile begins, and a metric gets a sample as it ends."""
        ended, begun = self._device.compiles_ended(), self._device.compiles_begun()
        change = (begun - self._compiles_begun) - (ended - self._compiles_ended)
        # Gathering a sharded tensor ends a compile that was not counted as it began.
        self._compiles_running = max(self._compiles_running + change, 0)
        self._compiles_begun, self._compiles_ended = begun, ended
        return self._compiles_running > 0

    def _report_intervals(self) -> None:
        for metric, until in self._reported_until.items():
            kind = Execution if metric in EXECUTE_METRICS else Compilation
            for began, ended in self._device.intervals(metric):
                if ended > until:
                    self._journal.write(kind(began, ended))
                    self._reported_until[metric] = max(self._reported_until[metric], ended)
