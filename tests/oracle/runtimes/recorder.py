"""What the recorders of JAX and MLX share: clocks, loops, compiled functions and NumPy."""

from __future__ import annotations

import contextlib
import gc
import io
import itertools
import sys
import time
import timeit
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from unittest import mock

import numpy as np

from tests.oracle.rendering import CLOCK_WRAPPERS
from tests.oracle.runtimes.instrumenting import FILE, RECORDER, instrumented
from tests.oracle.runtimes.record import NEVER, Build, Clock, Loop, Record, Rows, Timer, Work

_CLOCKS = ("time", "perf_counter", "perf_counter_ns", "monotonic")
_NUMPY = ("array", "asarray", "mean", "sum")


def _frames() -> list:
    """The program's own, innermost first."""
    frames = traceback.walk_stack(sys._getframe())
    return [frame for frame, _ in frames if frame.f_code.co_filename == FILE]


def rows() -> Rows:
    return tuple(frame.f_lineno for frame in _frames())


def _clock_row() -> int:
    """The clock read, or the `with` line, the `stop()` call, the `timeit` call, the decorator."""
    frame = next(one for one in _frames() if one.f_code.co_name not in {*CLOCK_WRAPPERS, "timing"})
    if frame.f_code.co_name == "wrapper":
        return frame.f_locals["function"].__code__.co_firstlineno
    return frame.f_lineno


class _Reading(float):
    """A clock reading that tells the record when it is subtracted."""

    def __sub__(self, start: _Reading) -> _Duration:
        duration = _Duration(1.0)
        duration.timer = Timer(start.clock, self.clock)
        self.record.timers.append(duration.timer)
        return duration


class _Duration(float):
    def __truediv__(self, count: float) -> float:
        self.timer.is_averaged = True
        return 1.0


class _Compiled:
    """Stands for a compiled function, and keeps it alive for just as long."""

    def __init__(self, recorder: Recorder, build: Build, function: Callable) -> None:
        self._recorder, self._build, self._function = recorder, build, function

    def __call__(self, *args, **kwargs):
        return self._recorder.call(self._build, self._function, args, kwargs)

    def __getattr__(self, name: str):
        return getattr(self._function, name)


class Recorder:
    """One run of one program. No hook launches or waits."""

    def __init__(self) -> None:
        self.record = Record()
        self.tick = itertools.count(1).__next__
        self.patches = contextlib.ExitStack()
        self._lines: list[str] = []

    def line(self, row: int) -> str:
        return self._lines[row - 1].strip()

    # What a runtime has to say

    def watch_runtime(self) -> None:
        raise NotImplementedError

    def is_tracing(self) -> bool:
        raise NotImplementedError

    def call(self, build: Build, function: Callable, args: tuple, kwargs: dict):
        raise NotImplementedError

    def read(self, tree: object) -> None:
        """The host has had the data of these arrays."""
        raise NotImplementedError

    # What the program calls

    def value(self, value):
        return value

    def statement(self) -> None:
        pass

    def loop(self, items: Iterable, row: int) -> Iterator:
        if self.is_tracing():
            yield from items
            return
        loop = Loop(row)
        self.record.loops.append(loop)
        for item in items:
            loop.edges.append(self.tick())
            yield item
        loop.edges.append(self.tick())

    # Watching

    def awaited(self, last: Work) -> None:
        """The device runs work in order, which `calibration` tests on JAX."""
        if last.launched == NEVER:
            return
        moment = self.tick()
        for work in self.record.work:
            if work.launched <= last.launched:
                work.awaited = min(work.awaited, moment)

    def watch(self, owner: object, name: str, watcher: Callable) -> None:
        real = getattr(owner, name)

        def watched(*args, **kwargs):
            return watcher(real, *args, **kwargs)

        self.patches.enter_context(mock.patch.object(owner, name, watched))

    def watch_program(self, owner: object, name: str, watcher: Callable) -> None:
        """The same, but libraries get the real thing."""

        def choose(real, *args, **kwargs):
            if sys._getframe(2).f_code.co_filename == FILE:
                return watcher(real, *args, **kwargs)
            return real(*args, **kwargs)

        self.watch(owner, name, choose)

    def build(self, real: Callable, function: Callable, **options) -> _Compiled:
        # A reference would keep the library's cache alive, and an id can come round again.
        key = getattr(function, "__dict__", {}).setdefault("_oracle_key", object())
        key = object() if hasattr(function, "__self__") else key
        return _Compiled(self, Build(self.tick(), rows(), key), real(function, **options))

    def _clock(self, real: Callable | None = None) -> _Reading:
        self.value(None)
        reading = _Reading()
        reading.record = self.record
        reading.clock = Clock(self.tick(), _clock_row(), self.is_tracing())
        return reading

    def _timeit(self, real: Callable, function: Callable, **options):
        def statement() -> None:
            function()
            self.statement()

        return real(statement, timer=self._clock, **options)

    def _numpy(self, real: Callable, *args, **kwargs):
        """NumPy reads through the buffer protocol, which has no hook. Its result tells."""
        result = real(*args, **kwargs)
        if isinstance(result, np.ndarray | np.generic):
            self.read(args)
        return result

    def run(self, source: str, arguments: list[str]) -> Record:
        code, names = instrumented(source), {"__name__": "__main__", RECORDER: self}
        self._lines = source.splitlines()
        gc.collect()
        gc.freeze()  # so that looking for the program's objects need not walk the libraries'
        with self.patches, warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore", RuntimeWarning)  # products overflow
            self.patches.enter_context(mock.patch.object(sys, "argv", ["program", *arguments]))
            self.patches.callback(names.clear)
            for owner, members, watcher in (
                (time, _CLOCKS, self._clock),
                (timeit, ("timeit", "repeat"), self._timeit),
                (np, _NUMPY, self._numpy),
            ):
                for member in members:
                    self.watch_program(owner, member, watcher)
            self.watch_runtime()
            exec(code, names)
        return self.record
