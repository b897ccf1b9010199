"""Follow the ops of one expression: how they differ from pass to pass, and where they run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import time
from typing import Any

from .changes import GraphChanges, OpCall, OpChange, OpSite, flattened
from .containers import find_tensors
from .functions import FunctionChanges
from .interface import CompiledCall
from .meter import Meter, Totals
from .monitor import Monitor
from .protocol import OP, OpSample, Target
from .steps import StepWatcher

_RESULT = OpSite(0, "")  # stands for an expression whose ops cannot be seen, as in compiled code


@dataclass
class _OpPass:
    began: Totals
    host_trips: int
    ops: set[str] = field(default_factory=set)
    on_device: bool = False
    has_new_numbers: bool = False
    outer: Callable[..., Any] | None = None  # of another target, whose expression holds this one


class OpWatcher(StepWatcher):
    needs_device = False  # a loader's worker may pad the batches

    def __init__(self, number: int, target: Target, meter: Meter, monitor: Monitor) -> None:
        super().__init__(number, target, meter, monitor)
        self._ops = meter.ops
        self._changes = GraphChanges(meter.ops, {}, self._note_change)
        self._functions = FunctionChanges(self._note_change, patience=0)
        self._change: OpChange | None = None
        self._failure: Exception | None = None
        self._pass: _OpPass | None = None
        self._backward: _OpPass | None = None
        self._launched = 0
        self._rank = meter.rank()  # the backward pass may be on another thread
        meter.thread.on_compile[number] = self._on_compile

    def enter(self, role: str) -> None:
        super().enter(role)
        if role == OP and self._pass is None and not self.finished:
            if (launched := self.device.launched()) != self._launched:
                self._launched = launched
                self._changes.note_launch()
            self._pass, thread = self._begin(), self.meter.thread
            self._pass.outer, thread.on_op = thread.on_op, self._on_op
            thread.evaluating |= {self.number}
            self._ops.watch(True)

    def enter_body(self, role: str) -> None:
        super().enter_body(role)
        self._end_pass()  # an exception has left it
        self._changes.note_launch()

    def abandon(self, role: str) -> None:
        super().abandon(role)
        self._end_pass()

    def leave(self, role: str, value: Any) -> Any:
        if role == OP and (ended := self._end_pass()):
            if self._failure:
                raise self._failure
            if not ended.ops and (results := find_tensors(value, self._ops.is_tensor)):
                self._changes.after(self._changes.before(_RESULT, (), False), results, 0, False)
            self._record(ended, is_backward=False)
            self._launched = self.device.launched()
            if not ended.on_device:  # the host may make many batches between two launches
                self._changes.note_launch()
        return super().leave(role, value)

    def _begin(self) -> _OpPass:
        self._ops.new_host_ops()
        return _OpPass(self.meter.read(), self._ops.host_trips())

    def _end_pass(self) -> _OpPass | None:
        ended, self._pass = self._pass, None
        if ended:
            self.meter.thread.on_op = ended.outer
            self.meter.thread.evaluating -= {self.number}
            self._ops.watch(ended.outer is not None)
        return ended

    def _on_op(
        self, op: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        current, site, arguments = self._pass, OpSite(0, op), (args, [*kwargs.values()])
        assert current
        call = self._aside(self._examine, site, [*flattened(arguments)])
        if current.outer:
            result = current.outer(op, function, args, kwargs)
        else:
            result = function(*args, **kwargs)
        if call:
            self._aside(self._note_op, current, call, result)
        return result

    def _on_compile(self, call: CompiledCall) -> None:
        """A function that the expression has built may be called after it."""
        if not self.finished:
            self._aside(self._functions.note, 0, call)

    def _aside(self, action: Callable[..., Any], *arguments: Any) -> Any:
        """Neither its time nor its failure is the program's."""
        began = time()
        try:
            return action(*arguments)
        except Exception as error:
            self._failure = error
            return None
        finally:
            self.meter.thread.overhead += time() - began

    def _examine(self, site: OpSite, arguments: list[object]) -> OpCall:
        """Of an op on the host, only the shape of the result can reach the graph."""
        is_traced = self._ops.names_device(arguments)
        return self._changes.before(site, arguments if is_traced else (), tries=True)

    def _note_op(self, current: _OpPass, call: OpCall, result: Any) -> None:
        results = [each for each in flattened(result) if self._ops.is_tensor(each)]
        self._changes.after(call, results, 0, False)
        self._changes.lineages.clear()
        current.ops.add(call.site.op)
        current.has_new_numbers |= call.has_new_values
        if self._ops.names_device([*call.tensors, *results]):
            current.on_device = True
            if self.target.watch.follows_backward:
                self._ops.around_backward(
                    call.tensors, results, self._begin_backward, self._end_backward
                )

    def _begin_backward(self) -> None:
        self._backward = self._begin()

    def _end_backward(self) -> None:
        ended, self._backward = self._backward, None
        if ended and self._ops.host_trips() != ended.host_trips:
            ended.on_device = True
            self._record(ended, is_backward=True)

    def _note_change(self, change: OpChange) -> None:
        self._change = self._change or change

    def _record(self, ended: _OpPass, is_backward: bool) -> None:
        totals, host_ops = self.meter.read(), []
        if self._ops.host_trips() != ended.host_trips:
            # A read goes to the host too. It counts only where it is the op itself.
            host_ops = [
                name
                for name in self._ops.new_host_ops()
                if name in ended.ops or self._ops.why_on_host(name, [name])[0] == "fallback"
            ]
        self.calls += 1
        change, self._change = self._change, None
        fields = self.between(ended.began, totals)
        fields["rank"] = self._rank
        self.record(
            OpSample(
                **fields,
                ops=len(ended.ops),
                on_device=ended.on_device,
                change=change.text if change else "",
                has_new_numbers=ended.has_new_numbers,
                host_ops=host_ops,
                is_backward=is_backward,
            )
        )
