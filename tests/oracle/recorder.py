"""Run a program on torch_xla, and write down what the runtime says of it.

Each op is traced in a named scope. The runtime's report of its live tensors then says which ops
are pending, and its dump of each launched graph says which ran. No probe launches, waits or holds
a tensor. Import this module only in a process of its own, after `environment.prepare`.
"""

from __future__ import annotations

import contextlib
import gc
import io
import itertools
import os
import re
import sys
import time
import traceback
import warnings
from pathlib import Path

import torch
import torch_xla
import torch_xla.core.xla_model as xm
import torch_xla.debug.metrics as metrics
import torch_xla.debug.profiler as profiler
from torch.overrides import TorchFunctionMode

from tests.oracle import probes
from tests.oracle.record import (
    Barrier,
    Clock,
    Launch,
    Loop,
    Outcomes,
    Pass,
    Read,
    Record,
    Wait,
    Work,
)
from tests.oracle.rendering import CLOCK_WRAPPERS

_XLAC = torch_xla._XLAC
_FILE = "<generated>"
_NODE = re.compile(r" (\w+::\w+)\([^)]*\), scope=op(\d+)")
_ROOT = re.compile(r" (\w+::\w+)\([^)]*\), scope=op(\d+)[^\n]*ROOT=0")
_DATA = re.compile(r"xla::device_data[^\n]*ROOT=0")
_TENSOR = re.compile(r"Tensor: id=(\d+),.*?\n}", re.S)
_BARRIER_MAKERS = {"step": "with ", "loader": "for ", "optimizer": r"xm\.optimizer_step"}


def _rows() -> list[int]:
    """Where the program is, innermost call first."""
    rows, frame = [], sys._getframe()
    while frame:
        if frame.f_code.co_filename == _FILE and frame.f_code.co_name not in CLOCK_WRAPPERS:
            rows.append(frame.f_lineno)
        frame = frame.f_back
    return rows


def _functions() -> set[str]:
    """The names of all the functions that are running, torch_xla's too."""
    return {frame.f_code.co_name for frame, _ in traceback.walk_stack(None)}


class _Reading(float):
    """A clock reading that tells the record when it is subtracted."""

    def __sub__(self, start):
        self.record.timers.append((start.clock, self.clock))
        return 0.0


class _Recorder(TorchFunctionMode):
    def __init__(self, source: str, dump: io.TextIOBase, outcomes: Outcomes) -> None:
        super().__init__()
        self.record = Record()
        self._lines = source.splitlines()
        self._dump = dump
        self._outcomes = {row: itertools.cycle(turns) for row, turns in outcomes.items()}
        self._device = str(torch_xla.device())
        self._now = self._freed = 0
        self._work: dict[tuple[str, str], Work] = {}
        self._backward: dict[str, Work] = {}  # one for all the nodes of a scope
        self._loops: dict[int, Loop] = {}
        self._loop_entries: dict[int, int] = {}
        self._hashes: set[str] = set()
        self._made_by: dict[int, Launch] = {}
        self._pending: set[Work] = set()
        self._pending_tensors: set[int] = set()
        self._pending_nodes = 0
        self._running: frozenset[int] = frozenset()

    def _tick(self) -> int:
        self._now += 1
        return self._now

    def _work_in(self, graph: str) -> list[Work]:
        found = (self._work.get(n) or self._backward.get(n[1]) for n in _NODE.findall(graph))
        return list(dict.fromkeys(filter(None, found)))

    def _look(self) -> list[Launch]:
        """Bring the record up to date, and return the launches since the last look."""
        launches = []
        for graph in self._dump.read().split("## BEGIN_GRAPH")[1:]:
            digest = re.search(r"Graph Hash: (\w+)", graph)[1]
            new = digest not in self._hashes
            nodes = graph.count(" = ")
            launches.append(Launch(self._tick(), self._work_in(graph), nodes, digest, new))
            self._hashes.add(digest)
            for work in launches[-1].work:
                work.launches.append(launches[-1])
        self.record.launches += launches

        report = _XLAC._xla_tensors_report(0, self._device)
        graphs = {int(found[1]): found[0] for found in _TENSOR.finditer(report)}
        tensors = {key for key, graph in graphs.items() if not _DATA.search(graph)}
        if launches:
            self._made_by.update(dict.fromkeys(self._pending_tensors - tensors, launches[-1]))
        pending = set(self._work_in(report))
        for work in self._pending - pending:
            work.died, work.died_at = self._tick(), self._running
        self._pending, self._pending_tensors = pending, tensors
        self._pending_nodes = sum(graphs[key].count(" = ") for key in tensors)
        self._freed = probes.counter("DestroyXlaTensor")
        return launches

    def _look_if_freed(self) -> None:
        if probes.counter("DestroyXlaTensor") != self._freed:
            assert not self._look(), "a graph was launched by a call that nothing watches"

    def _awaited(self, last: Launch | None) -> None:
        """The device runs graphs in order, so a wait for one is a wait for all before it."""
        for launch in self.record.launches:
            if last and launch.moment <= last.moment and launch.awaited is None:
                launch.awaited = self._tick()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        transfers, key = probes.transfers(), str(self._tick())
        with profiler.Trace(f"op{key}"):
            result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.is_xla:
            root = _ROOT.search(_XLAC._get_xla_tensors_text([result]))
            if root and root[2] == key and root[1] != "xla::device_data":
                work = Work(root[1], function.__name__, self._tick(), result.dim() == 0)
                self._work[root.groups()] = work
                self.record.work.append(work)
        elif function.__name__ == "backward":
            self._backward[key] = Work("backward", "backward", self._tick())
            self.record.work.append(self._backward[key])
        launches = self._look()
        if probes.transfers() > transfers:
            source = self._made_by.get(_XLAC._xla_get_tensor_id(args[0]))
            source = None if launches else source
            stalled = source is not None and source.awaited is None
            self._awaited(launches[-1] if launches else source)
            read = Read(self._tick(), _rows()[0], launches, function.__name__, source, stalled)
            read.in_closure = "_run_step_closures" in _functions()
            self.record.events.append(read)
            if function.__name__ == "__bool__" and read.row in self._outcomes:
                return next(self._outcomes[read.row])
        else:
            assert not launches, f"{function} launched a graph and read nothing"
        return result

    def _dispatched(self, launches: list[Launch]) -> None:
        for launch in launches:
            launch.dispatched = launch.dispatched or self._tick()

    def barrier(self, real, *args, wait, **kwargs):
        real(*args, wait=wait, **kwargs)
        launches, row = self._look(), _rows()[0]
        self._dispatched(self.record.launches if wait else [])
        line = self._lines[row - 1].lstrip()
        maker = next(
            (name for name, sign in _BARRIER_MAKERS.items() if re.match(sign, line)), "call"
        )
        closures = bool(getattr(xm._get_device_context(), "step_closures", None))
        self.record.events.append(Barrier(self._tick(), row, launches, maker, closures))

    def unlazy(self, real, tensors, *args, **kwargs):
        real(tensors, *args, **kwargs)
        launches = self._look()
        made_by = (self._made_by.get(_XLAC._xla_get_tensor_id(one)) for one in tensors)
        last = max((one.moment for one in (*launches, *made_by) if one), default=0)
        self._dispatched([one for one in self.record.launches if one.moment <= last])
        self.record.events.append(Wait(self._tick(), _rows()[0], launches))

    def wait(self, real, *args, **kwargs):
        real(*args, **kwargs)
        assert not self._dump.read(), "a wait launched a graph"
        self._awaited(self.record.launches[-1] if self.record.launches else None)
        self.record.events.append(Wait(self._tick(), _rows()[0]))

    def clock(self, real):
        if sys._getframe(2).f_code.co_filename != _FILE:
            return real()
        self._look_if_freed()
        reading = _Reading()
        reading.record = self.record
        reading.clock = Clock(self._tick(), _rows()[0], [], frozenset(self._pending))
        self.record.events.append(reading.clock)
        return reading

    def trace(self, frame, event, argument):
        if frame.f_code.co_filename != _FILE:
            return None
        self._look_if_freed()
        # What a returning function lets go is only freed once its caller runs again.
        earlier = self._running if event == "return" else frozenset()
        self._running = earlier | frozenset(_rows())
        if event == "line" and self._lines[frame.f_lineno - 1].lstrip().startswith("for "):
            self._pass(frame.f_lineno, frame.f_lasti)
        return self.trace

    def _pass(self, row: int, instruction: int) -> None:
        """A loop is entered at one instruction of its line, and comes round to another."""
        if self._loop_entries.setdefault(row, instruction) == instruction:
            self._loops[row] = Loop([], over_batches="batches" in self._lines[row - 1])
            self.record.loops.append(self._loops[row])
        self.record.events.append(Pass(self._tick(), row, [], self._pending_nodes))
        self._loops[row].passes.append(self.record.events[-1])


@contextlib.contextmanager
def _replaced(owner, name, value):
    real = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, real)


def _watched(owner, name, watcher):
    real = getattr(owner, name)
    return _replaced(owner, name, lambda *args, **kwargs: watcher(real, *args, **kwargs))


def run(source: str, arguments: list[str], outcomes: Outcomes) -> Record | None:
    """A test of a tensor on a row in `outcomes` reads it, and then goes the way that is asked.

    None if torch_xla fails. `unlazy` after an in-place op can free a buffer that pending work
    needs, and the cache can give a graph the executable of another.
    """
    try:
        return _record(source, arguments, outcomes)
    except RuntimeError as error:
        if not re.search("is deleted|incompatible size", str(error)):
            raise
        return None
    finally:
        gc.collect()  # what a cycle holds would be pending in the next program
        gc.freeze()  # and the next collection need not walk all of torch


def _record(source: str, arguments: list[str], outcomes: Outcomes) -> Record:
    # The runtime may add a process's ordinal to the name, and makes the file at the first launch.
    name = os.environ["XLA_SAVE_TENSORS_FILE"]
    with contextlib.redirect_stdout(io.StringIO()):
        probes.settle()  # also runs the closures that the last program left
    if not list(Path(name).parent.glob("*")):
        torch.ones(1, device=torch_xla.device()).cpu()
    (path,) = Path(name).parent.glob("*")
    path.write_text("")
    metrics.clear_all()
    torch_xla.manual_seed(0)
    names: dict[str, object] = {"__name__": "__main__"}
    with path.open() as dump:
        recorder = _Recorder(source, dump, outcomes)
        with (
            _watched(_XLAC, "_xla_step_marker", recorder.barrier),
            _watched(_XLAC, "_xla_sync_multi", recorder.unlazy),
            _watched(_XLAC, "_xla_wait_device_ops", recorder.wait),
            _watched(time, "perf_counter", recorder.clock),
            _replaced(sys, "argv", ["program", *arguments]),
            contextlib.redirect_stdout(io.StringIO()),
            warnings.catch_warnings(),
            torch.autograd.set_multithreading_enabled(False),  # a scope is one thread's
            recorder,
        ):
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.filterwarnings("ignore", "Converting a tensor with requires_grad")
            sys.settrace(recorder.trace)
            try:
                exec(compile(source, _FILE, "exec"), names)
            finally:
                sys.settrace(None)
    names.clear()
    counted = probes.launches()
    assert counted == len(recorder.record.launches), "the dump and the counters disagree"
    return recorder.record
