"""Follow JAX's launches, waits and compiles.

Every launch is the call of a jitted function, the program's or JAX's own. The hook is on their
type, so a warm call still takes JAX's fast path.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from time import time
from typing import Any

from ...common.probe.device import HookedDevice
from ...common.probe.slots import around_calls, around_method, before_buffer
from . import functions
from .tensors import arrays_in

_COMPILE_EVENTS = "/jax/core/compile/"
_COMPILED = "/jax/core/compile/backend_compile_duration"
_CACHE_HIT = "/jax/compilation_cache/cache_hits"
_STAGING = "DynamicJaxprTrace"
_MAX_RECENT = 64
_BLOCKED_SECONDS = 0.0002


class _JaxThread(threading.local):
    since = 0.0  # in a hooked call, when it began or last finished a compile
    has_compiled = is_cached = has_updated = is_waiting = False


class JaxDeviceProbe(HookedDevice):
    def __init__(self) -> None:
        super().__init__()
        self._jax: Any = None
        self._core: Any = None
        self._device: Any = None
        self._thread = _JaxThread()
        # The results of each launch since the last heavy one, if nothing has waited for them.
        self._recent: deque[list[weakref.ref[Any]]] = deque(maxlen=_MAX_RECENT)
        self._heavy: list[weakref.ref[Any]] = []
        self._training_steps: set[str] = set()

    def attach(self, jax: Any, listener: Any) -> None:
        """Raises RuntimeError if this JAX lacks something that the probes need."""
        try:
            self._jax, self._core = jax, sys.modules["jax._src.core"]
            self._is_eager = self._core.trace_state_clean
            self.is_tracing()
            array = sys.modules["jax._src.array"].ArrayImpl
            around_calls(type(jax.jit(lambda: None)), self._on_call)
            if pmapped := getattr(getattr(jax._src.lib, "pmap_lib", None), "PmapFunction", None):
                around_calls(pmapped, self._on_call)  # a newer `pmap` is made of `jit`
            around_method(sys.modules["jax._src.pjit"], "make_jit", self._on_build)
            around_method(jax.stages.Compiled, "__call__", self._on_call)
            around_method(jax.stages.Lowered, "compile", self._on_compile_only)
            around_method(array, "block_until_ready", functools.partial(self._on_wait, "wait"))
            around_method(array, "_value", functools.partial(self._on_wait, "copy"))
            around_method(array, "__dlpack__", functools.partial(self._on_wait, "copy"))
            around_method(jax, "block_until_ready", functools.partial(self._on_wait, "wait"))
            before_buffer(array, functools.partial(self._on_wait, "copy", array.block_until_ready))
            jax.monitoring.register_event_duration_secs_listener(self._on_duration)
            jax.monitoring.register_event_listener(self._on_event)
        except (AttributeError, KeyError, TypeError) as error:
            raise RuntimeError(f"JAX {jax.__version__} is not supported: {error}") from None
        self.listener = listener

    def follow_program(self, after_import: Callable[..., None]) -> None:
        for module in ("optax", "equinox"):
            after_import(module, lambda it: around_method(it, "apply_updates", self._on_update))

    def describe(self) -> tuple[str, str, int, int]:
        device = self._device or self._jax.local_devices()[0]
        return device.platform.upper(), device.device_kind, 1, 1

    def has_other_hosts(self) -> bool:
        return bool(self._jax.process_count() > 1)

    def is_tracing(self) -> bool:
        """Under `grad` or `vmap` alone, a function still runs in every call."""
        trace = self._core.trace_ctx.trace if self._core else None
        while trace is not None and type(trace).__name__ != _STAGING:
            trace = getattr(trace, "parent_trace", None)
        return trace is not None

    def launch_and_wait(self) -> None:
        if self.running:
            for result in self._latest_results()[:1]:  # more exact than polling
                with contextlib.suppress(RuntimeError):  # it was deleted
                    result.block_until_ready()
            self.listener.on_wait(self.queue.wait)
            self._recent.clear()

    def _latest_results(self) -> list[Any]:
        latest = self._recent[-1] if self._recent else ()
        return [result for reference in latest if (result := reference()) is not None]

    def _on_build(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        jitted = original(*args, **kwargs)
        setattr(jitted, functions.BUILT_AT, self.report_build())
        return jitted

    def _on_call(self, original: Any, jitted: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Under a transformation it launches nothing itself, though it may lead to calls that do.
        if self.listener is None or self._thread.since or not self._is_eager():
            return original(jitted, *args, **kwargs)
        op = functions.name_of(jitted) if functions.is_op(jitted) else ""
        if not op and self._jax.config.jax_disable_jit:
            return original(jitted, *args, **kwargs)
        kind = functions.kind_of(op) if op else "heavy"

        def launch() -> Any:
            thread, queue = self._thread, self.queue
            thread.since, thread.has_compiled, thread.has_updated = time(), False, False
            queue.is_launching = True
            try:
                result = original(jitted, *args, **kwargs)
                if thread.has_updated:
                    self._training_steps.add(functions.source_of(jitted))
                if self._training_steps and functions.source_of(jitted) in self._training_steps:
                    self.report_update()
                results = arrays_in(result)
                self._note_launch(thread.since, results, kind == "heavy")
            finally:
                thread.since, queue.is_launching = 0.0, False
                self.end_compile()
            if thread.has_compiled and self.compile_listener:
                self.compile_listener.on_compile(functions.describe(jitted, args, kwargs, results))
            return result

        return self.report_work(launch, op, kind)

    def _note_launch(self, queued: float, results: list[Any], is_heavy: bool) -> None:
        if is_heavy:
            self._recent.clear()
        self._recent.append([*map(weakref.ref, results)])
        self._heavy = self._recent[-1] if is_heavy else self._heavy
        if not results:
            self.queue.add(queued, lambda: None)
            return
        # One result tells for all. A small one is cheap to keep, and seldom donated.
        witness = min(results[:4] + results[-4:], key=operator.attrgetter("size"))
        if self._device is None or (is_heavy and self._device.platform == "cpu"):
            self._device = next(iter(witness.sharding.addressable_devices), None)
        self.queue.add(queued, functools.partial(_is_ready, witness))

    def _on_compile_only(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = functools.partial(original, *args, **kwargs)
        return call() if self.listener is None else self.listener.on_launch(call)

    def _on_duration(self, event: str, seconds: float, **_: object) -> None:
        thread = self._thread
        if event == _COMPILED:
            now = time()
            # Inside a call, the tracing and the lowering are part of the price.
            self.count_compile(thread.since or now - seconds, now, thread.is_cached)
            thread.since, thread.has_compiled, thread.is_cached = thread.since and now, True, False
        elif thread.since and event.startswith(_COMPILE_EVENTS):
            self.begin_compile()

    def _on_event(self, event: str, **_: object) -> None:
        self._thread.is_cached |= event == _CACHE_HIT

    def _on_update(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        """In a jitted function it runs once, so each later call of that function stands for it."""
        if self._thread.since:
            self._thread.has_updated = True
        elif self._is_eager():
            self.report_update()
        return original(*args, **kwargs)

    def _on_wait(self, kind: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        thread = self._thread
        if self.listener is None or thread.since or thread.is_waiting:
            return original(*args, **kwargs)
        arrays = arrays_in([args, kwargs])
        if not arrays:
            return original(*args, **kwargs)
        wanted = set(map(id, arrays))

        def is_among(results: list[weakref.ref[Any]]) -> bool:
            return any(id(result()) in wanted for result in results)

        is_of_latest = bool(self._recent) and is_among(self._recent[-1])

        def wait() -> Any:
            was_running, began = self.queue.unfinished(), time()
            thread.is_waiting = True
            try:
                result = original(*args, **kwargs)
            finally:
                thread.is_waiting = False
            if is_of_latest:
                self._recent.clear()
                self.note_awaited()
            elif self._recent and is_among(self._heavy):
                self.note_awaited(is_all=False)
            # That all has finished is not enough: on the CPU, a small call has always finished.
            elif not self.queue.unfinished():
                has_blocked = was_running and time() - began > _BLOCKED_SECONDS
                if has_blocked or any(map(is_among, [*self._recent])):
                    self.note_awaited(is_all=False)
            return result

        if kind == "wait" and is_of_latest:
            return self.listener.on_wait(wait)
        return self.report_read(wait, kind, arrays[0])


def _is_ready(array: Any) -> bool | None:
    try:
        return None if array.is_deleted() else bool(array.is_ready())
    except RuntimeError:  # it was deleted in between
        return None
