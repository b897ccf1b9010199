"""Ask torch_xla what it has traced, launched and finished.

Nothing here starts the runtime: a process that has touched the device can no longer spawn its
ranks.
"""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

_EXECUTE_METRICS = ("ExecuteTime", "ExecuteReplicatedTime", "EagerOpExecuteTime")
_COMPILER_METRICS = ("CompileTime", "EagerOpCompileTime")
_COMPILE_METRICS = (*_COMPILER_METRICS, "PersistentCacheLoad")
_GATHER_COUNTERS = ("ReplicateShardedData", "ReshardData")
_COUNTERS = (
    *("CreateXlaTensor", "CachedCompile", "UncachedCompile", "PersistentCacheHit"),
    *_GATHER_COUNTERS,
)
_REQUIRED = (
    "_check_device_tensor_need_materialization",
    "_check_tensor_need_materialization",
    "_xla_counter_value",
    "_xla_metric_data",
    "_xla_real_devices",
    "_xla_runtime_is_initialized",
    "_xla_step_marker",
    "_xla_sync_multi",
    "_xla_wait_device_ops",
)


class _CompileTime(NamedTuple):
    compiles: int
    gathers: int
    total: float
    of_gathers: float  # the part of the total that compiled no graph of the program's


class XlaDeviceProbe:
    finish_lag = 0.005  # a read returns a moment before the metric says that its graph has finished
    on_demand = None

    def __init__(self) -> None:
        self._listener: Any = None
        self._xlac: Any = None
        self._xm: Any = None
        self._barrier: Callable[[], None] = lambda: None
        self._cleared: dict[str, float] = {}  # totals from before the program cleared them
        self._uncounted_launches = 0
        self._compile_time = _CompileTime(0, 0, 0.0, 0.0)
        self._begun_at_last_look = self._ended_at_last_look = self._compiles_running = 0
        self._reported_until = dict.fromkeys(_EXECUTE_METRICS + _COMPILE_METRICS, 0.0)

    def attach(self, torch_xla: Any, listener: Any) -> None:
        """Raises RuntimeError if this torch_xla lacks something that the probes need."""
        xlac = torch_xla._XLAC
        if missing := [name for name in _REQUIRED if not hasattr(xlac, name)]:
            version = torch_xla.__version__
            raise RuntimeError(f"torch_xla {version} is not supported: it has no {missing[0]}")
        self._listener = listener
        self._xm = sys.modules["torch_xla.core.xla_model"]
        barrier = getattr(torch_xla, "sync", self._xm.mark_step)
        if "reset_scope" not in inspect.signature(barrier).parameters:
            barrier = self._xm.mark_step
        # Resetting the scope is an error inside a profiler span.
        keeps_scope = "reset_scope" in inspect.signature(barrier).parameters
        self._barrier = (lambda: barrier(reset_scope=False)) if keeps_scope else barrier
        for owner, name, hook in (
            (xlac, "_xla_step_marker", listener.on_barrier),
            (xlac, "_xla_sync_multi", listener.on_launch),
            (xlac, "_run_cached_graph", self._on_dynamo_launch),
            (xlac, "_xla_warm_up_cache", self._on_compile_only),
            (xlac, "_xla_wait_device_ops", listener.on_wait),
            (xlac, "_clear_xla_counters", self._on_clear_counters),
            (xlac, "_clear_xla_metrics", self._on_clear_metrics),
            (self._xm, "_run_step_closures", self._on_closures),
        ):
            if hasattr(owner, name):
                setattr(owner, name, _intercept(getattr(owner, name), hook))
        if hasattr(xlac, "_xla_increment_counter"):
            xlac._xla_increment_counter = self._restoring(xlac._xla_increment_counter)
        self._xlac = xlac

    def detach(self) -> None:
        self._xlac = None

    @property
    def running(self) -> bool:
        return self._xlac is not None and bool(self._xlac._xla_runtime_is_initialized())

    def _default_device(self) -> str:
        return str(self._xlac._xla_get_default_device())

    def describe(self) -> tuple[str, str, int, int]:
        xlac, runtime = self._xlac, sys.modules["torch_xla.runtime"]
        local_devices = xlac._xla_get_runtime_devices()
        replicated = xlac._xla_get_replication_devices_count() > 0
        ranks = runtime.local_device_count() if replicated else 1
        ranks = max(ranks, int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
        kind = ""
        with contextlib.suppress(AttributeError, RuntimeError):  # SPMD's virtual device has none
            kind = xlac._xla_device_kind(self._default_device())
        return local_devices[0].partition(":")[0], kind, ranks, _local_processes()

    def has_other_hosts(self) -> bool:
        here = _local_processes() * len(self._xlac._xla_get_runtime_devices())
        everywhere = len(self._xlac._xla_get_all_runtime_devices())
        return everywhere > here or int(os.environ.get("GROUP_WORLD_SIZE", "1")) > 1

    def traced(self) -> int:
        return self._counter("CreateXlaTensor")

    def compiled(self) -> tuple[int, float, int]:
        cache_loads = self._counter("PersistentCacheHit")
        compiles = self._counter("UncachedCompile") + cache_loads
        return compiles, self._compile_seconds(compiles), cache_loads

    def _compile_seconds(self, compiles: int) -> float:
        last, gathers = self._compile_time, sum(map(self._counter, _GATHER_COUNTERS))
        if (compiles, gathers) != last[:2]:  # metrics are slow to fetch, and counters are not
            total = sum(self._metric(name)[1] for name in _COMPILE_METRICS) / 1e9
            apart = last.of_gathers + (total - last.total if compiles == last.compiles else 0.0)
            last = self._compile_time = _CompileTime(compiles, gathers, total, apart)
        return last.total - last.of_gathers

    def is_compiling(self) -> bool:
        """A counter goes up as a compile begins, and a metric gets a sample as it ends."""
        ended, begun = self._compiles_ended(), self._compiles_begun()
        change = (begun - self._begun_at_last_look) - (ended - self._ended_at_last_look)
        # Gathering a sharded tensor ends a compile that was not counted as it began.
        self._compiles_running = max(self._compiles_running + change, 0)
        self._begun_at_last_look, self._ended_at_last_look = begun, ended
        return self._compiles_running > 0

    def _compiles_begun(self) -> int:
        return self._counter("UncachedCompile")

    def _compiles_ended(self) -> int:
        return sum(self._metric(name)[0] for name in _COMPILER_METRICS)

    def is_tracing(self) -> bool:
        return False

    def launched(self) -> int:
        counted = self._counter("CachedCompile") + self._counter("UncachedCompile")
        return counted + self._uncounted_launches

    def finished(self) -> int:
        # Gathering a sharded tensor is an execution that no launch accounts for. The counter also
        # counts replicated tensors, which need none. What tells a real one is that it compiles.
        if gathers := sum(map(self._counter, _GATHER_COUNTERS)):
            gathers = min(gathers, max(self._compiles_ended() - self._compiles_begun(), 0))
        return sum(self._metric(name)[0] for name in _EXECUTE_METRICS) - gathers

    def new_executions(self) -> list[tuple[float, float]]:
        return self._new_intervals(_EXECUTE_METRICS)

    def new_compilations(self) -> list[tuple[float, float]]:
        return self._new_intervals(_COMPILE_METRICS)

    def _new_intervals(self, metrics: tuple[str, ...]) -> list[tuple[float, float]]:
        found = []
        for metric in metrics:
            until = self._reported_until[metric]
            new = [(began, ended) for began, ended in self._intervals(metric) if ended > until]
            self._reported_until[metric] = max((ended for _, ended in new), default=until)
            found += new
        return found

    def last_transfer(self) -> float:
        samples = self._intervals("TransferFromDeviceTime", last=1)
        return samples[0][1] if samples else 0.0

    def pending(self) -> int:
        if not self.running:
            return 0
        shared = self._xlac._xla_get_replication_devices_count() > 1
        device = self._default_device() if shared else ""
        return sum(self._xlac._check_device_tensor_need_materialization(device))

    def any_pending(self, tensors: list[Any]) -> bool:
        return any(self._xlac._check_tensor_need_materialization(tensors))

    def _intervals(self, metric: str, last: int = 0) -> list[tuple[float, float]]:
        """When a timed metric's latest samples began and ended."""
        data = self._xlac._xla_metric_data(metric) if self._xlac else None
        return [(end - took / 1e9, end) for end, took in data[2][-last:]] if data else []

    def largest_graph(self, since: float) -> int:
        data = self._xlac._xla_metric_data("TensorsGraphSize") if self._xlac else None
        return max((int(size) for at, size in data[2] if at >= since), default=0) if data else 0

    def launch(self) -> None:
        if self.running:
            self._barrier()

    def launch_tensors(self, tensors: list[Any]) -> None:
        self._xlac._xla_sync_multi(tensors, devices=[], wait=False)

    def launch_and_wait(self) -> None:
        if self.running:
            self._barrier()
            self._xm.wait_device_ops(self._own_devices())

    def _own_devices(self) -> list[str]:
        """Given no device, a wait takes in the other threads' too, and that can deadlock.

        It wants the runtime's name: "TPU:1", not "xla:1". Under SPMD that name waits for nothing,
        and the default is the one virtual device.
        """
        if sys.modules["torch_xla.runtime"].is_spmd():
            return []
        return list(self._xlac._xla_real_devices([self._default_device()]))

    def _counter(self, name: str) -> int:
        if self._xlac is None:
            return 0
        return int((self._xlac._xla_counter_value(name) or 0) + self._cleared.get(name, 0))

    def _metric(self, name: str) -> tuple[int, float]:
        """The number of samples, and their sum."""
        data = (self._xlac._xla_metric_data(name) if self._xlac else None) or (0, 0.0)
        count, total = self._cleared.get(name, 0), self._cleared.get(name + " sum", 0.0)
        return int(data[0] + count), data[1] + total

    def _on_closures(self, call: Callable[[], Any]) -> Any:
        return self._xm._get_device_context() if self._listener.skips_barriers else call()

    def _on_dynamo_launch(self, call: Callable[[], Any]) -> Any:
        def counted() -> Any:
            self._uncounted_launches += 1
            return call()

        return self._listener.on_launch(counted)

    def _on_compile_only(self, call: Callable[[], Any]) -> Any:
        def uncounted() -> Any:
            before = self.launched()
            result = call()
            self._uncounted_launches -= self.launched() - before
            return result

        return self._listener.on_launch(uncounted)

    def _on_clear_counters(self, call: Callable[[], Any]) -> Any:
        totals = {name: self._counter(name) for name in _COUNTERS}
        result = call()
        self._cleared.update(totals)
        return result

    def _restoring(self, increment: Callable[[str, int], None]) -> Callable[[str, int], None]:
        """torch_xla's compiler backend clears the counters, and later adds their totals back."""

        def restore(name: str, amount: int) -> None:
            increment(name, amount)
            self._cleared[name] = max(self._cleared.get(name, 0) - amount, 0)

        return restore

    def _on_clear_metrics(self, call: Callable[[], Any]) -> Any:
        totals = {name: self._metric(name) for name in _EXECUTE_METRICS + _COMPILE_METRICS}
        result = call()
        for name, (count, total) in totals.items():
            self._cleared.update({name: count, name + " sum": total})
        return result


def _local_processes() -> int:
    names = ("LOCAL_WORLD_SIZE", "PJRT_LOCAL_PROCESS_COUNT")
    return max(int(os.environ.get(name, "1")) for name in names)


def _intercept(original: Callable[..., Any], hook: Callable[[Callable[[], Any]], Any]) -> Any:
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        return hook(lambda: original(*args, **kwargs))

    return intercepted
