"""Keep count of what each thread has asked of the device, whichever runtime that is."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import sleep, time
from typing import Any, NamedTuple

from .interface import CompiledCall, OpKind, RankProbe, RuntimeProbe


class Totals(NamedTuple):
    """Running totals at one moment. All but the last two are shared by a process's threads."""

    time: float
    traced: int
    launched: int
    compiles: int
    compile_seconds: float
    cache_loads: int
    barriers: int
    overhead: float


@dataclass
class ThreadState(threading.local):
    """What one thread has done. A launcher may run each rank as a thread."""

    number: int = field(default_factory=itertools.count().__next__)
    barriers: int = 0
    traced_at_barrier: int = 0
    last_launch: float = 0.0  # when a launch that does not wait last returned
    last_wait: float = 0.0
    launched_at_wait: int = -1
    overhead: float = 0.0  # seconds spent in probes that have returned
    probe_began: float | None = None
    skip_barriers: bool = False
    on_op: Callable[..., Any] | None = None  # of the watcher whose expression is being evaluated
    on_compile: dict[int, Callable[[CompiledCall], None]] = field(default_factory=dict)  # by target
    evaluating: frozenset[int] = frozenset()  # the targets whose expression it is in
    after_barrier: list[Callable[[int], None]] = field(default_factory=list)


class Meter:
    """Every barrier, launch and wait of the program passes through it, and each watched op."""

    def __init__(self, runtime: RuntimeProbe) -> None:
        self.device = runtime.make_device_probe()
        self.ops = runtime.make_op_probe()
        self._make_rank_probe = runtime.make_rank_probe
        self.tensors = runtime.tensors
        self.thread = ThreadState()

    @functools.cached_property
    def ranks(self) -> RankProbe:
        assert self._make_rank_probe, "only a runtime with rules about ranks is asked"
        return self._make_rank_probe()

    def detach(self) -> None:
        self.device.detach()
        self.ops.detach()

    def rank(self) -> str:
        """A thread's name, which is the same before the runtime starts and after."""
        return str(self.thread.number)

    def read(self) -> Totals:
        compiled = self.device.compiled()
        thread, now = self.thread, time()
        return Totals(
            now,
            self.device.traced(),
            self.device.launched(),
            *compiled,
            thread.barriers,
            thread.overhead + (now - thread.probe_began if thread.probe_began else 0.0),
        )

    def in_flight(self, allow_lag: bool = True) -> int:
        device = self.device
        launched = device.launched()
        if launched in (0, self.thread.launched_at_wait):
            return 0
        deadline = time() + device.finish_lag * allow_lag
        while (behind := launched - device.finished()) > 0 and time() < deadline:
            if device.last_transfer() <= self.thread.last_launch:
                break
            sleep(device.finish_lag / 10)
        return max(behind, 0)

    def unawaited(self) -> bool:
        """Whether no wait and no read has followed this thread's last launch."""
        last_launch = self.thread.last_launch
        return last_launch > self.thread.last_wait and last_launch > self.device.last_transfer()

    @property
    def skips_barriers(self) -> bool:
        return self.thread.skip_barriers

    def on_barrier(self, call: Callable[[], Any]) -> Any:
        thread = self.thread
        if thread.skip_barriers:
            return None
        before = self.device.launched()
        result = call()
        returned = time()
        thread.barriers += 1
        thread.traced_at_barrier = self.device.traced()
        launched = self.device.launched() - before
        listeners, thread.after_barrier = thread.after_barrier, []
        for listener in listeners:
            listener(launched)
        if launched:
            thread.last_launch = returned
        if thread.probe_began is None:
            thread.overhead += time() - returned
        return result

    def on_launch(self, call: Callable[[], Any]) -> Any:
        before = self.device.launched()
        result = call()
        if self.device.launched() != before:
            self.thread.last_launch = time()
        return result

    def on_op(
        self,
        op: str,
        kind: OpKind,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        if self.thread.on_op is None:
            return function(*args, **kwargs)
        return self.thread.on_op(op, function, args, kwargs)

    def on_build(self) -> frozenset[int]:
        return self.thread.evaluating

    def on_compile(self, call: CompiledCall) -> None:
        built_at = call.built_at if isinstance(call.built_at, frozenset) else frozenset()
        for target in self.thread.evaluating | built_at:
            if listener := self.thread.on_compile.get(target):
                listener(call)

    def on_wait(self, call: Callable[[], Any]) -> Any:
        launched = self.device.launched()
        result = call()
        self.thread.last_wait, self.thread.launched_at_wait = time(), launched
        return result
