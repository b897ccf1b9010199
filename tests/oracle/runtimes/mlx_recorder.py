"""Run a program on MLX, and write down what it traces, runs, waits for and drops.

The recorder keeps a twin of each pending array. An op has run when it has left the twins' graph,
and is dropped when it is in that graph and no longer in that of the program's own arrays.
"""

from __future__ import annotations

import copy
import gc
import weakref
from collections.abc import Callable

import mlx.core as mx
import mlx.optimizers as optim

from tests.oracle.runtimes.mlx_graph import arrays_in, pending_among, pending_ops
from tests.oracle.runtimes.record import NEVER, Build, Compile, Work
from tests.oracle.runtimes.recorder import Recorder, rows

_READS = ("item", "tolist", "__float__", "__int__", "__bool__", "__repr__", "__format__")
_HEAVY = {"Matmul", "AddMM", "RandomBits"}


class MlxRecorder(Recorder):
    def __init__(self) -> None:
        super().__init__()
        self._twins: dict[Work, mx.array] = {}
        self._in_flight: list[tuple[weakref.ref[mx.array], Work]] = []
        self._transforms = self._compiled_calls = 0
        self._traced_program = False
        self._last_rows: tuple[int, ...] = ()

    def watch_runtime(self) -> None:
        mx.random.seed(0)  # or the key would carry the last program's graph
        self.watch(mx, "eval", self._wait)
        for name in _READS:
            self.watch(mx.array, name, self._wait)
        self.watch(mx, "async_eval", self._launch)
        self.watch(mx, "synchronize", self._synchronize)
        self.watch(optim.Optimizer, "update", self._update)
        self.watch_program(mx, "compile", self.build)
        for name in ("grad", "value_and_grad", "vmap"):
            self.watch(mx, name, self._transform)
        self.patches.callback(self._twins.clear)

    def is_tracing(self) -> bool:
        return bool(self._compiled_calls)

    def _live_arrays(self) -> list[mx.array]:
        twins = set(map(id, self._twins.values()))
        return [one for one in gc.get_objects() if type(one) is mx.array and id(one) not in twins]

    def _launched(self) -> list[Work]:
        """What has left the graph since the last look."""
        pending, moment = pending_among([*self._twins.values()]), self.tick()
        launched = [work for position, work in enumerate(self._twins) if position not in pending]
        for work in launched:
            work.launched = moment
            del self._twins[work]
        return launched

    def _look(self, arrays: list[mx.array]) -> list[Work]:
        """Note what has run, and return the work that is new in these arrays."""
        for work in self._launched()[:1]:  # only `async_eval` runs work with no wait
            self.awaited(work)
        new, is_heavy = [], False
        for op in pending_ops(arrays, but_for=[*self._twins.values()]):
            is_heavy |= op.name in _HEAVY
            for position in op.outputs:
                new.append(Work(self.tick(), is_heavy, rows=rows()))
                self._twins[new[-1]], is_heavy = copy.copy(arrays[position]), False
        self.record.work += new
        return new

    def value(self, value):
        self._traced_program |= self.is_tracing()
        if not self._compiled_calls and not self._transforms:
            self._look(arrays_in(value))
        return value

    def statement(self) -> None:
        if self._compiled_calls or self._transforms:
            return
        gc.collect()
        arrays, here = self._live_arrays(), rows()
        self._look(arrays)
        unneeded = pending_among([*self._twins.values()], but_for=arrays)
        # What a function lets go as it returns is only missed at the end of its caller's statement.
        returned_from = self._last_rows if len(self._last_rows) > len(here) else ()
        self._last_rows = here
        for position, work in enumerate(self._twins):
            if position in unneeded and work.dropped == NEVER:
                # `_ = f(x)` is what drops a result, whichever later line lets it go.
                discarded = (row for row in work.rows if self.line(row).startswith("_ = "))
                work.dropped = self.tick()
                work.dropped_at = frozenset({*here, *returned_from, *discarded})

    def call(self, build: Build, function: Callable, args: tuple, kwargs: dict):
        if self._compiled_calls or self._transforms:
            return function(*args, **kwargs)
        self._compiled_calls, self._traced_program = 1, False
        result = function(*args, **kwargs)
        self._compiled_calls = 0
        given = [*args, *kwargs.values()]
        shapes = tuple(array.shape for array in arrays_in(given))
        constants = tuple(one for one in given if not arrays_in(one))
        if self._traced_program:
            self.record.compiles.append(
                Compile(self.tick(), rows(), build, shapes, constants, True)
            )
        outputs = self._look(arrays_in(result))
        for trace in self.record.compiles:
            is_same = (trace.shapes, trace.constants) == (shapes, constants)
            if is_same and trace.build.function == build.function:
                trace.outputs += outputs
        return result

    def _transform(self, real: Callable, *args, **kwargs) -> Callable:
        """The arrays inside a transformed function are MLX's business, and not results."""
        function = real(*args, **kwargs)

        def transformed(*args, **kwargs):
            self._transforms += 1
            result = function(*args, **kwargs)
            self._transforms -= 1
            return result

        return transformed

    def read(self, tree: object) -> None:
        arrays = arrays_in(tree)
        for reference, work in self._in_flight:
            if any(reference() is array for array in arrays):
                self.awaited(work)

    def _wait(self, real: Callable, *args):
        result = real(*args)
        self.read(args)
        return result

    def _launch(self, real: Callable, *args) -> None:
        self._look(arrays_in(args))
        pending = [array for array in self._live_arrays() if pending_ops([array])]
        real(*args)
        for work in self._launched()[:1]:
            launched = [array for array in pending if not pending_ops([array])]
            self._in_flight += [(weakref.ref(array), work) for array in launched]

    def _synchronize(self, real: Callable, *args) -> None:
        real(*args)
        for _, work in self._in_flight[-1:]:
            self.awaited(work)

    def _update(self, real: Callable, *args) -> None:
        real(*args)
        self.record.updates.append(self.tick())
