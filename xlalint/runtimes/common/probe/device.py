"""The counts that a runtime's hooks keep, and the way from those hooks to the listeners."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from time import time
from typing import Any, NamedTuple

from .launches import LaunchQueue

_MAX_UNREPORTED = 100_000


class FunctionCompile(NamedTuple):
    """A `CompiledCall`, which `xlalint.verify.probes.interface` describes."""

    source: str
    function: object
    built_at: object
    is_op: bool
    inputs: Sequence[tuple[int, ...]]
    outputs: Sequence[tuple[int, ...]]
    constants: Sequence[tuple[str, object]]


class HookedDevice:
    """As it stands, for a runtime that launches each op at once and so has nothing pending."""

    finish_lag = 0.0
    on_demand: Any = None

    def __init__(self) -> None:
        self.listener: Any = None
        self.compile_listener: Any = None
        self.program: Any = None  # only under `--profile`
        self.watches_ops = False
        self.queue = LaunchQueue()
        self._compiles = self._cache_loads = 0
        self._compile_seconds = 0.0
        self._compilations: deque[tuple[float, float]] = deque(maxlen=_MAX_UNREPORTED)
        self._compiling: set[int] = set()  # threads
        self._last_transfer = 0.0

    def follow_imports(self, after_import: Callable[..., None]) -> None:
        """Hook the modules that the runtime loads later."""

    def follow_program(self, after_import: Callable[..., None]) -> None:
        """Add the hooks that only `--profile` needs."""

    def detach(self) -> None:
        self.listener = self.compile_listener = self.program = None
        self.queue = LaunchQueue()

    @property
    def running(self) -> bool:
        return self.listener is not None and self.traced() > 0

    def has_other_hosts(self) -> bool:
        return False

    def traced(self) -> int:
        return self.launched()

    def launched(self) -> int:
        return self.queue.launched

    def finished(self) -> int:
        return self.queue.launched - self.queue.unfinished()

    def compiled(self) -> tuple[int, float, int]:
        return self._compiles, self._compile_seconds, self._cache_loads

    def is_compiling(self) -> bool:
        return bool(self._compiling)

    def is_tracing(self) -> bool:
        return False

    def new_executions(self) -> list[tuple[float, float]]:
        return self.queue.new_executions()

    def new_compilations(self) -> list[tuple[float, float]]:
        return [self._compilations.popleft() for _ in range(len(self._compilations))]

    def last_transfer(self) -> float:
        return self._last_transfer

    def pending(self) -> int:
        return 0

    def any_pending(self, tensors: list[Any]) -> bool:
        return False

    def largest_graph(self, since: float) -> int:
        return 0

    def launch(self) -> None:
        """All has been launched."""

    def launch_tensors(self, tensors: list[Any]) -> None:
        """So have these."""

    def begin_compile(self) -> None:
        self._compiling.add(threading.get_ident())

    def end_compile(self) -> None:
        self._compiling.discard(threading.get_ident())

    def count_compile(self, began: float, ended: float, is_cached: bool = False) -> None:
        self._compiles += 1
        self._cache_loads += is_cached
        self._compile_seconds += ended - began
        self._compilations.append((began, ended))

    def report_build(self) -> object:
        return self.compile_listener.on_build() if self.compile_listener else None

    def report_work(self, call: Callable[[], Any], op: str, kind: str) -> Any:
        """With no `op`, the call is of one of the program's compiled functions."""
        if self.program:
            return self.program.on_work(call, op, kind)
        return self.listener.on_launch(call)

    def report_read(self, call: Callable[[], Any], kind: str, tensor: object) -> Any:
        return self.program.on_read("", kind, tensor, call) if self.program else call()

    def report_update(self) -> None:
        if self.program:
            self.program.on_update()

    def note_awaited(self, is_all: bool = True) -> None:
        """The host has waited for all that was launched, or else for all but a few light ops."""
        self.queue.unfinished()
        if is_all:
            self._last_transfer = time()
        if self.program:
            self.program.note_awaited()
