"""Report from the side what the compiler and the device do, so that no probe has to wait."""

from __future__ import annotations

import atexit
import os
import threading
from time import sleep, time

from .interface import DeviceProbe, RankProbe
from .journal import Journal
from .protocol import (
    CollectivesLaunched,
    Compilation,
    DeviceInfo,
    Execution,
    Heartbeat,
    JournalRecord,
    Pod,
)

_POLL_SECONDS = 0.05
_EXIT_WAIT_SECONDS = 10.0


class Monitor:
    def __init__(self, device: DeviceProbe, journal: Journal, enough: str) -> None:
        self._device = device
        self._journal = journal
        self._enough = enough
        self._lock = threading.Lock()
        self._is_watching = self._has_described = self._has_counted_hosts = False
        self._wanted = 0  # report executions until this many have finished
        self._records = self._records_reported = 0
        self._heartbeat = Heartbeat(0, 0, False)
        self._ranks: RankProbe | None = None
        self._collectives_reported = 0

    def follow_collectives(self, ranks: RankProbe) -> None:
        self._ranks = ranks

    def start(self) -> None:
        """Once the runtime is imported: the first compile may come before the first sample."""
        atexit.register(self._finish)
        self._start_thread()

    def after_fork(self, can_go_on: bool) -> None:
        was_watching, self._is_watching = self._is_watching, False
        self._lock = threading.Lock()
        if was_watching and can_go_on:
            self._start_thread()

    def write(self, record: JournalRecord) -> None:
        """Write a record, and follow the graphs that had been launched by then."""
        if not self._has_described and self._device.running:
            self._has_described = True
            on_demand = self._device.on_demand is not None
            self._journal.write(DeviceInfo(*self._device.describe(), on_demand))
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
        deadline = time() + _EXIT_WAIT_SECONDS
        while self._report() and time() < deadline:
            sleep(_POLL_SECONDS)
        self._lock.acquire()  # the thread must not call the runtime while that shuts down

    def _report(self) -> int:
        with self._lock:
            records, unfinished, launched = self._records, 0, self._device.launched()
            # Not before a launch: while the runtime starts, asking it anything could deadlock.
            if launched and not self._has_counted_hosts:
                self._has_counted_hosts = True
                if self._device.has_other_hosts():
                    self._journal.write(Pod())
            if self._ranks and (names := self._ranks.launched()[self._collectives_reported :]):
                self._collectives_reported += len(names)
                self._journal.write(CollectivesLaunched(names))
            fresh = records != self._records_reported
            if fresh or self._heartbeat.unfinished:
                unfinished = max(self._wanted - self._device.finished(), 0)
                self._report_intervals()
            heartbeat = Heartbeat(launched, unfinished, self._device.is_compiling())
            if fresh or heartbeat != self._heartbeat:
                self._journal.write(heartbeat)
            self._heartbeat, self._records_reported = heartbeat, records
            return unfinished

    def _report_intervals(self) -> None:
        for interval in self._device.new_executions():
            self._journal.write(Execution(*interval))
        for interval in self._device.new_compilations():
            self._journal.write(Compilation(*interval))
