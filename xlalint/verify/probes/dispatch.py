"""The object that rewritten code calls. It hands each event to its target's watcher."""

from __future__ import annotations

import os
import threading
from time import time
from types import TracebackType
from typing import Any

from .barriers import BarrierWatcher
from .device import Device
from .journal import Journal
from .monitor import Monitor
from .protocol import CALL, OUTERMOST, Called, Plan, ProbeFailed, Site
from .reads import ReadWatcher
from .steps import StepWatcher
from .timers import TimerWatcher
from .watcher import Watcher


def _watcher_type(code: str) -> type[Watcher]:
    if code == "XLA304":
        return StepWatcher
    return {"XLA1": TimerWatcher, "XLA2": ReadWatcher, "XLA3": BarrierWatcher}[code[:4]]


class Probes:
    def __init__(self, plan: Plan, device: Device, journal: Journal, monitor: Monitor) -> None:
        self._plan = plan
        self._device = device
        self._journal = journal
        self._monitor = monitor
        self._threads = threading.local()
        self._calls_made: set[Site] = set()
        self._off = self._running_at_fork = False
        os.register_at_fork(before=self._before_fork, after_in_child=self._after_fork)

    def enter(self, site: Site) -> Site:
        self.send("enter", site)
        return site

    def leave(self, site: Site, value: Any) -> Any:
        return self.send("leave", site, value)

    def step(self, site: Site) -> bool:
        self.send("enter_body", site)
        return True

    def around(self, site: Site) -> _Scope:
        return _Scope(self, site, "enter", "leave")

    def around_item(self, site: Site) -> _Scope:
        return _Scope(self, site, "enter_with", "leave")

    def body(self, site: Site) -> _Scope:
        return _Scope(self, site, "enter_body", "leave_body")

    def timed_call(self) -> _TimedCall:
        """Goes around each repeat of `timeit`."""
        timers = [
            watcher
            for watcher in self._watchers().values()
            if isinstance(watcher, TimerWatcher) and watcher.times_each_call
            if not watcher.finished
        ]
        return _TimedCall(self, timers)

    def send(self, event: str, site: Site, value: Any = None) -> Any:
        number, role = site
        if role.startswith(CALL):
            if site not in self._calls_made:
                self._calls_made.add(site)
                self._journal.write(Called(number, role))
            return value
        watchers = self._watchers()
        if number not in watchers:
            target = self._plan.targets[number]
            watchers[number] = _watcher_type(target.code)(
                number, target, self._device, self._monitor
            )
        watcher = watchers[number]
        if watcher is None or self._off or watcher.finished:
            return value
        if role == OUTERMOST:
            if event == "leave":
                self.call(watcher, "note_last_pass")
            return value
        arguments = (role, value) if event == "leave" else (role,)
        return self.call(watcher, event, *arguments, otherwise=value)

    def call(self, watcher: Watcher, event: str, *arguments: Any, otherwise: Any = None) -> Any:
        """A probe that fails is switched off, and the program goes on."""
        lane = self._device.lane
        lane.probe_began = time()
        try:
            return getattr(watcher, event)(*arguments)
        except Exception as error:
            self._watchers()[watcher.number] = None
            lane.skip_barriers = False
            message = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            self._journal.write(ProbeFailed(watcher.number, message))
            return otherwise
        finally:
            lane.overhead += time() - (lane.probe_began or time())
            lane.probe_began = None

    def _watchers(self) -> dict[int, Watcher | None]:
        watchers: dict[int, Watcher | None] = vars(self._threads).setdefault("watchers", {})
        return watchers

    def _before_fork(self) -> None:
        self._running_at_fork = self._device.running

    def _after_fork(self) -> None:
        # A running runtime does not survive a fork, as into a data loader's worker.
        self._off = self._running_at_fork
        self._monitor.after_fork(can_go_on=not self._off)


class _Scope:
    def __init__(self, probes: Probes, site: Site, opening: str, closing: str) -> None:
        self._probes, self._site, self._opening, self._closing = probes, site, opening, closing

    def __enter__(self) -> None:
        self._probes.send(self._opening, self._site)

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._probes.send(self._closing if kind is None else "abandon", self._site)

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, trace)


class _TimedCall:
    def __init__(self, probes: Probes, timers: list[TimerWatcher]) -> None:
        self._probes, self._timers = probes, timers
        for timer in timers:
            probes.call(timer, "begin", True)

    def result(self, value: object) -> None:
        for timer in self._timers:
            self._probes.call(timer, "note_result", "work", value)

    def end(self) -> None:
        for timer in self._timers:
            self._probes.call(timer, "end")
