"""Run a program on JAX, and write down what it compiles, launches and waits for.

`is_ready()` would race with the device. So work counts as in flight from the run of its executable
until the host has called one of the few functions that block, on its result or on a later one.
Import this module only in a process of its own: it turns off JAX's fast path for good.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable

import equinox
import jax
from flax import nnx
from jax._src import compiler, core, pjit
from jax._src.array import ArrayImpl
from jax._src.interpreters import partial_eval, pxla
from jax._src.lib import xla_client

from tests.oracle.runtimes.record import Build, Compile, Work
from tests.oracle.runtimes.recorder import Recorder, rows

# The fast path runs executables from C++, where nothing sees them.
pjit._get_fastpath_data = lambda *args, **kwargs: None
pxla.MeshExecutable.create_cpp_call = lambda *args, **kwargs: None

# JAX's own caches decide when to compile. This one only saves XLA from doing it again.
_EXECUTABLES: dict[str, object] = {}


def _shapes(tree: object) -> tuple:
    return tuple(leaf.shape for leaf in jax.tree.leaves(tree) if hasattr(leaf, "shape"))


class JaxRecorder(Recorder):
    def __init__(self) -> None:
        super().__init__()
        self._made_by: dict[int, tuple[jax.Array, Work]] = {}
        self._has_run: set[object] = set()
        self._not_yet_run: Counter[int] = Counter()
        self._calls: list[tuple[Build, tuple]] = []
        self._traced_program = False

    def watch_runtime(self) -> None:
        self.watch(compiler, "compile_or_get_cached", self._compile)
        self.watch(pxla.ExecuteReplicated, "__call__", self._execute)
        self.watch(xla_client, "batched_block_until_ready", self._block)
        for name in ("block_until_ready", "_single_device_array_to_np_array_did_copy", "item"):
            self.watch(ArrayImpl, name, self._block)
        for owner, name in ((jax, "jit"), (nnx, "jit"), (equinox, "filter_jit")):
            self.watch_program(owner, name, self.build)

    def is_tracing(self) -> bool:
        """Plain `grad` and `vmap` run the function anew in each call, and do not count."""
        traces = core.unsafe_get_trace_stack(core.trace_ctx.trace)
        return any(isinstance(trace, partial_eval.DynamicJaxprTrace) for trace in traces)

    def value(self, value):
        self._traced_program |= self.is_tracing()
        return value

    def statement(self) -> None:
        self._traced_program = self.is_tracing()

    def call(self, build: Build, function: Callable, args: tuple, kwargs: dict):
        with contextlib.ExitStack() as stack:
            self._calls.append((build, (args, kwargs)))
            stack.callback(self._calls.pop)
            return function(*args, **kwargs)

    def read(self, tree: object) -> None:
        for leaf in jax.tree.leaves(tree):
            if id(leaf) in self._made_by:
                self.awaited(self._made_by[id(leaf)][1])

    def _block(self, real: Callable, arrays: object, *args):
        result = real(arrays, *args)
        self.read(arrays)
        return result

    def _compiled(self) -> None:
        event = Compile(self.tick(), rows(), None, traces_program=self._traced_program)
        if self._calls:
            event.build, arguments = self._calls[0]
            event.shapes = _shapes(arguments)
            event.constants = tuple(
                leaf for leaf in jax.tree.leaves(arguments) if not hasattr(leaf, "shape")
            )
        self.record.compiles.append(event)

    def _compile(self, real: Callable, backend: object, module: object, *args, **kwargs):
        text = module.operation.get_asm(enable_debug_info=False)
        if text not in _EXECUTABLES:
            _EXECUTABLES[text] = real(backend, module, *args, **kwargs)
        self._not_yet_run[id(_EXECUTABLES[text])] += 1
        self._compiled()
        return _EXECUTABLES[text]

    def _execute(self, real: Callable, call: pxla.ExecuteReplicated, *args):
        is_first = call not in self._has_run
        if is_first:
            self._has_run.add(call)
            if self._not_yet_run[id(call.xla_executable)]:
                self._not_yet_run[id(call.xla_executable)] -= 1
            else:  # an earlier program compiled it, as this one would have in a process of its own
                self._compiled()
        results = real(call, *args)
        if is_first and not self.record.compiles[-1].build:
            self.record.compiles[-1].shapes = _shapes((args, results))
        moment = self.tick()
        takes_matrix = any(len(shape) > 1 for shape in _shapes(args))
        work = Work(moment, takes_matrix, launched=moment, is_first=is_first)
        self.record.work.append(work)
        self._made_by.update({id(result): (result, work) for result in results})
        return results
