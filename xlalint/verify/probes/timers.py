"""Follow a timer from its start to its stop."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .containers import find_tensors
from .meter import Meter, Totals
from .monitor import Monitor
from .protocol import (
    AT_GUARDS,
    DECORATOR,
    START_GUARD,
    STOP_GUARD,
    TIMER,
    Arrival,
    Target,
    TimerSample,
)
from .watcher import Watcher

_STARTS = ("start", TIMER)
_STOPS = ("stop", TIMER)
_GUARDS = {"start": START_GUARD, "stop": STOP_GUARD}
_MAX_ALIASES = 16  # each keeps a result in memory


@dataclass
class _TimedRegion:
    start: Totals
    pending: int
    busy: bool
    per_call: bool
    is_traced: bool
    count_earlier_run: Callable[[], int] | None
    work_seen: bool = False
    work_began: Totals | None = None
    launched_before_work: int | None = None  # as of the last work that made tensors
    barriers_after_work: int = 0
    result: list[weakref.ref[Any]] = field(default_factory=list)
    kept: object = None
    results: int = 0
    never_run: int = 0
    # Where a launch runs only what is asked for: late results, and aliases that outlive them.
    aliases: list[tuple[weakref.ref[Any], Any]] = field(default_factory=list)


class TimerWatcher(Watcher):
    """A clock may serve many timers, so a read counts only while this timer is armed for it."""

    def __init__(self, number: int, target: Target, meter: Meter, monitor: Monitor) -> None:
        super().__init__(number, target, meter, monitor)
        self._region: _TimedRegion | None = None
        self._decorates = DECORATOR in target.places
        self._has_clocks = "start_clock" in target.places or "stop_clock" in target.places
        self._start_armed = self._stop_armed = self._started = self._has_body = False
        self._depth = 0  # of calls to the decorated function
        self._arrived: set[str] = set()
        self._inside_library_call = False

    @property
    def is_full(self) -> bool:
        # Ranks that never pass a rank guard count no calls, and all must go on correcting alike.
        return super().is_full and self.target.correction != AT_GUARDS

    @property
    def times_each_call(self) -> bool:
        """Whether `timeit` is running for this timer, and each repeat is a sample."""
        return self._inside_library_call and self.target.watch.each_repeat

    def enter(self, role: str) -> None:
        if role in (START_GUARD, STOP_GUARD):
            self._arrive("start" if role == START_GUARD else "stop", at_guard=True)
        elif role in ("work", "drop"):
            if self._region and (role == "drop" or not self._region.work_began):
                self._region.work_began = self.meter.read()
        elif role == "stop_clock":
            if self._stop_armed:
                self.end()
        elif role != "start_clock":
            self._enter_timer(role)

    def enter_with(self, role: str) -> None:
        # The stop of a `with` item is armed only once its body has ended.
        self._has_body = role in _STARTS + _STOPS
        self.enter(role)

    def _enter_timer(self, role: str) -> None:
        if role in _STOPS and not self._has_body:
            self._arm_stop()
        if role in _STARTS:
            self._arrive("start")
            self._start_armed, self._started = True, False
        if role == TIMER and not self._has_body and not self._has_clocks:
            # A lap's clock read ends one region and begins the next. `timeit` encloses its own.
            self.end()
            self.begin()
            self._inside_library_call = True

    def leave(self, role: str, value: Any) -> Any:
        if role in ("work", "drop"):
            self.note_result(role, value)
        elif role == "start_clock":
            if self._start_armed or (self._decorates and not self._depth):
                self.begin()
        elif role == TIMER and self._inside_library_call:
            self._inside_library_call = self._start_armed = False
            region = self._region
            if region and (region.work_seen or self.meter.read().traced > region.start.traced):
                self.end()
        elif role != "stop_clock" and role not in _GUARDS.values():
            # Where no clock read was seen, the timer's own call stands in for it.
            if role in _STOPS and self._stop_armed:
                self.end()
            if role in _STARTS and self._start_armed and not self._started:
                self.begin()
            self._start_armed = self._has_body = False
        return value

    def enter_body(self, role: str) -> None:
        if role == DECORATOR:
            self._depth += 1
            self._arrive("start")
            self._stop_armed = False
            if self._region is None:
                self.begin()
        elif role in _STARTS:
            if not self._started:
                self.begin()
            self._start_armed = self._has_body = False

    def leave_body(self, role: str) -> None:
        if role == DECORATOR:
            self._depth -= 1
            if not self._depth:
                self._arm_stop()
                if "stop_clock" not in self.target.places:
                    self.end()
        elif role in _STOPS:
            self._arm_stop()

    def abandon(self, role: str) -> None:
        if role not in ("work", "drop"):
            self._region, self._depth = None, 0
            self._start_armed = self._stop_armed = self._has_body = False

    def begin(self, per_call: bool = False) -> None:
        device, meter = self.device, self.meter
        if self.target.correction and self.target.correction != AT_GUARDS:
            self.as_program(device.launch_and_wait)
        busy = meter.in_flight() > 0 or meter.unawaited()
        pending = device.pending()
        earlier = device.on_demand.follow_pending(False) if device.on_demand and pending else None
        is_traced = device.is_tracing()
        self._region = _TimedRegion(meter.read(), pending, busy, per_call, is_traced, earlier)
        self._started, self._stop_armed = True, False

    def _arm_stop(self) -> None:
        self._arrive("stop")
        self._stop_armed = True

    def _arrive(self, edge: str, at_guard: bool = False) -> None:
        if at_guard != (_GUARDS[edge] in self.target.places):
            return
        if edge not in self._arrived:
            self._arrived.add(edge)
            self.monitor.write(Arrival(self.number, self.meter.rank(), edge))
        if self.target.correction == AT_GUARDS and (edge == "start" or self._corrects_stop):
            self.as_program(self.device.launch_and_wait)

    @property
    def _corrects_stop(self) -> bool:
        return self.target.correction is not None and self.target.watch.corrects_stop

    def note_result(self, role: str, value: object) -> None:
        region = self._region
        if region is None:
            return
        region.work_seen = True
        began, now = region.work_began or region.start, self.meter.read()
        region.work_began = None
        tensors = find_tensors(value, self.meter.tensors.is_on_device)
        if self._corrects_stop and tensors:
            region.kept = value
        if role == "drop" and self.target.correction and self.target.correction != AT_GUARDS:
            self.as_program(self.device.launch)
        # A parameter is not a result, and torch cannot swap one that has a weak reference.
        tensors = [tensor for tensor in tensors if not self.meter.tensors.is_parameter(tensor)]
        already_noted = any(known() is tensors[0] for known in region.result) if tensors else False
        # On demand, the work inside a dropped statement runs only if that result does.
        is_part = self.device.on_demand and role == "work" and "drop" in self.target.places
        if now.traced == began.traced or already_noted or is_part:
            return
        region.results += bool(tensors)
        region.launched_before_work, region.barriers_after_work = began.launched, now.barriers
        region.result = [weakref.ref(tensor) for tensor in tensors]
        if tensors and self.device.on_demand:
            if role != "drop":
                region.aliases.clear()
            elif len(region.aliases) >= _MAX_ALIASES:
                self._count_never_run(region)
            region.aliases.append((region.result[0], self.meter.tensors.detached_copy(tensors[0])))
        elif tensors and self.device.any_pending(tensors):
            weakref.finalize(tensors[0], self._note_death, weakref.ref(region), now).atexit = False

    def _note_death(self, reference: weakref.ref[_TimedRegion], born: Totals) -> None:
        region = reference()
        if region and self.meter.thread.barriers == born.barriers:
            region.never_run += self.device.launched() == born.launched

    def _count_never_run(self, region: _TimedRegion) -> None:
        aliases, region.aliases = region.aliases, []
        if self.device.on_demand:
            freed = [alias for result, alias in aliases if result() is None]
            region.never_run += self.device.on_demand.count_pending(freed)

    def _is_unlaunched(self, region: _TimedRegion, stop: Totals, pending: int) -> bool:
        if region.launched_before_work == stop.launched:
            return True
        if region.aliases and self.device.any_pending([region.aliases[-1][1]]):
            return True
        if stop.traced == max(region.start.traced, self.meter.thread.traced_at_barrier):
            return False
        if stop.launched == region.start.launched:
            return pending > 0 or not region.work_seen
        # A read leaves behind what autograd has saved, though it ran all that was timed.
        result = [reference() for reference in region.result]
        was_read = (
            region.barriers_after_work == stop.barriers
            and bool(result)
            and all(tensor is not None for tensor in result)
            and not self.device.any_pending(result)
        )
        return pending > 0 and not was_read

    def end(self) -> None:
        region, device, meter = self._region, self.device, self.meter
        self._stop_armed = False
        if region is None:
            return
        self._region = None
        stop = meter.read()
        launched_here = stop.launched > region.start.launched
        in_flight = meter.in_flight() if launched_here else 0
        last_launch = meter.thread.last_launch
        unawaited = last_launch > region.start.time and meter.unawaited()
        waited = max(meter.thread.last_wait, device.last_transfer()) > region.start.time
        unlaunched = self._is_unlaunched(region, stop, device.pending())
        self._count_never_run(region)
        earlier = region.count_earlier_run
        spared = region.pending if earlier and launched_here and not earlier() else 0
        correction = 0.0
        if self._corrects_stop and self.target.correction != AT_GUARDS:
            correction = self.as_program(device.launch_and_wait)
            stop = meter.read()
        self.calls += 1
        if self.calls > self.target.calls:
            return
        self.record(
            TimerSample(
                **self.between(region.start, stop),
                correction_seconds=correction,
                pending_at_start=region.pending - spared,
                busy_at_start=region.busy,
                waited=waited,
                unlaunched=unlaunched,
                in_flight=in_flight,
                unawaited=unawaited,
                last_launch=last_launch,
                results=region.results,
                never_run=region.never_run,
                per_call=region.per_call,
                is_traced=region.is_traced or device.is_tracing(),
                spared=spared,
            )
        )
