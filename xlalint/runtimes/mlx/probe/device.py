"""Follow what MLX evaluates. It cannot say whether a launch has finished, short of a wait."""

from __future__ import annotations

import functools
import os
import resource
import weakref
from collections.abc import Callable
from time import time
from typing import Any

from ...common.probe.device import HookedDevice
from ...common.probe.slots import around_method, before_buffer
from . import kinds
from .graph import GraphDrawing, PendingGraph
from .tensors import arrays_in
from .tracing import HookedFunction, MlxTracing

_ON_CPU_VARIABLE = "XLALINT_MLX_ON_CPU"  # MLX has none of its own
_BLOCKED_SECONDS = 0.0002
_MAX_UNAWAITED = 256


class MlxDeviceProbe(HookedDevice):
    def __init__(self) -> None:
        super().__init__()
        self._mx: Any = None
        self._graph = PendingGraph(lambda *args, **kwargs: self._mx.export_to_dot(*args, **kwargs))
        self.on_demand = self._graph
        self._tracing = MlxTracing(self, self._graph)
        self._launches = 0
        self._unawaited: list[float] = []  # when each call of `async_eval` began
        self._latest: list[weakref.ref[Any]] = []  # the arrays of the last of those
        self._kernels: set[str] = set()

    def attach(self, mx: Any, listener: Any) -> None:
        """Raises RuntimeError if this MLX lacks something that the probes need."""
        try:
            self._mx, self._eval, self._synchronize = mx, mx.eval, mx.synchronize
            if os.environ.get(_ON_CPU_VARIABLE):
                mx.set_default_device(mx.cpu)
            if not self._graph.draw([mx.array(0) + 1]).pending:
                raise TypeError("it does not show which arrays are pending")
            hooks: dict[str, Callable[..., Any]] = {
                "eval": functools.partial(self._on_eval, ""),
                "async_eval": self._on_async_eval,
                "synchronize": self._on_synchronize,
                **dict.fromkeys(kinds.SAVES, functools.partial(self._on_eval, "copy")),
            }
            for name, hook in hooks.items():
                setattr(mx, name, HookedFunction(getattr(mx, name), hook))
            for name in kinds.READ_METHODS.keys() & vars(mx.array):
                hook = functools.partial(self._on_eval, kinds.READ_METHODS[name])
                around_method(mx.array, name, hook)
            before_buffer(mx.array, functools.partial(self._on_eval, "copy", self._eval))
            self._tracing.hook(mx, type(self._eval))
        except (AttributeError, KeyError, TypeError) as error:
            raise RuntimeError(f"MLX {mx.__version__} is not supported: {error}") from None
        self.listener = listener

    def follow_imports(self, after_import: Callable[..., None]) -> None:
        after_import(
            "mlx.optimizers",
            lambda module: around_method(module.Optimizer, "apply_gradients", self._on_update),
        )

    def describe(self) -> tuple[str, str, int, int]:
        return "CPU" if self._mx.default_device().type == self._mx.cpu else "GPU", "", 1, 1

    def traced(self) -> int:
        return self._tracing.ops

    def launched(self) -> int:
        return self._launches

    def finished(self) -> int:
        """So no verdict says that work was still running: only that nothing had waited for it."""
        return self._launches

    def is_tracing(self) -> bool:
        return self._tracing.thread.compiles > 0

    def pending(self) -> int:
        return len(self._graph.survey().pending)

    def any_pending(self, tensors: list[Any]) -> bool:
        return bool(self._graph.draw(tensors).pending)

    def launch(self) -> None:
        self.launch_tensors(self._graph.survey().pending)

    def launch_tensors(self, tensors: list[Any]) -> None:
        if tensors and not self._tracing.thread.placeholders:
            self._mx.eval(tensors)

    def launch_and_wait(self) -> None:
        if self.running:
            self.launch()
            self._mx.synchronize()

    def _on_eval(self, read: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`read` is its kind, if it also brings the values to the host."""
        call = functools.partial(original, *args, **kwargs)
        arrays = arrays_in((args, kwargs))
        if self.listener is None or self._tracing.thread.placeholders or not arrays:
            return call()
        drawing = self._graph.draw(arrays)
        if not drawing.pending:
            wait = functools.partial(self._wait, call, self._has_latest(arrays))
            return self.report_read(wait, read or "wait", arrays[0]) if self._unawaited else call()

        def run() -> Any:
            result, queued = self._launch(call, arrays, drawing)
            self._unawaited.append(queued)
            self._settle(has_blocked=True)
            return result

        return self.report_read(run, read, arrays[0]) if read else self._report_run(run)

    def _report_run(self, run: Callable[[], Any]) -> Any:
        """The verifier takes a launch for one that has returned at once."""
        return self.listener.on_launch(run) if self.program else run()

    def _on_async_eval(self, original: Any, /, *args: Any) -> Any:
        arrays = arrays_in(args)
        if self.listener is None or not (drawing := self._graph.draw(arrays)).pending:
            return original(*args)

        def launch() -> None:
            _, queued = self._launch(functools.partial(original, *args), arrays, drawing)
            self._unawaited.append(queued)
            self._latest = [*map(weakref.ref, arrays)]
            if len(self._unawaited) > _MAX_UNAWAITED:
                oldest = self._unawaited.pop(0)
                self.queue.add_finished(oldest, oldest)

        return self.listener.on_launch(launch)

    def _on_synchronize(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = functools.partial(original, *args, **kwargs)
        if self.listener is None:
            return call()
        return self.listener.on_wait(functools.partial(self._wait, call, True))

    def _on_update(self, original: Any, optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(optimizer, *args, **kwargs)
        self._tracing.thread.updates += 1
        if not self._tracing.thread.transforms:
            # Its count of steps stays pending unless it is asked for, and that does no harm.
            self._graph.forget(arrays_in(optimizer.state.get("step")))
            self.report_update()
        return result

    def _launch(
        self, call: Callable[[], Any], arrays: list[Any], drawing: GraphDrawing
    ) -> tuple[Any, float]:
        """Returns the call's result, and when the device got the work."""
        if self.program:
            self.program.note_op("view", arrays, [])
        kernels = drawing.kernels
        began, built = time(), _compiler_seconds() if kernels else 0.0
        if new := kernels - self._kernels:
            self.begin_compile()
        try:
            result = call()
        finally:
            self.end_compile()
        # A fused kernel is built at its first launch, by a compiler in another process. Its name
        # leaves out its constants, so one that is known may be built again.
        built = min(_compiler_seconds() - built, time() - began) if kernels else 0.0
        if new or built:
            self._kernels |= new
            self.count_compile(began, began + built, is_cached=not built)
        self._launches += 1
        self._graph.note_launch(arrays)
        return result, began + built

    def _has_latest(self, arrays: list[Any]) -> bool:
        wanted = set(map(id, arrays))
        return any(id(reference()) in wanted for reference in self._latest)

    def _wait(self, call: Callable[[], Any], is_for_all: bool) -> Any:
        began = time()
        result = call()
        has_blocked = time() - began > _BLOCKED_SECONDS
        if is_for_all:
            self._settle(has_blocked)
        elif self._unawaited[1:]:  # as a decoder reads the token before the one that it launched
            oldest = self._unawaited.pop(0)
            self.queue.add_finished(oldest, time() if has_blocked else oldest)
        elif has_blocked:
            self._settle(has_blocked)
        return result

    def _settle(self, has_blocked: bool) -> None:
        """Where the wait did not block, the work's time on the device is not known."""
        now = time()
        for queued in self._unawaited:
            self.queue.add_finished(queued, now if has_blocked else queued)
        self._unawaited, self._latest = [], []
        self.note_awaited()


def _compiler_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
