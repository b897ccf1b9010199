"""Hook each of MLX's ops, and the functions that it transforms or compiles."""

from __future__ import annotations

import functools
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from time import time
from typing import Any

from ...common.probe.device import FunctionCompile, HookedDevice
from ...common.probe.slots import around_method
from . import kinds
from .graph import PendingGraph
from .tensors import arrays_in, is_on_device, leaves_of


class _MlxThread(threading.local):
    transforms = 0  # that it is inside
    placeholders = 0  # those of them whose arrays cannot be evaluated
    compiles = 0
    traces = 0  # in all
    updates = 0


class HookedFunction:
    """Like the native function that it replaces, it does not bind to a class that holds it."""

    def __init__(self, original: Any, hook: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original, updated=())
        self._call = functools.partial(hook, original)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __deepcopy__(self, _: object) -> HookedFunction:
        return self


class MlxTracing:
    def __init__(self, device: HookedDevice, graph: PendingGraph) -> None:
        self._device, self._graph = device, graph
        self.thread = _MlxThread()
        self.ops = 0
        self._is_disabled = "MLX_DISABLE_COMPILE" in os.environ
        # MLX keeps its traces by the identity of the function, so each has just one stand-in.
        self._stand_ins: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def hook(self, mx: Any, function_type: type) -> None:
        """All that is still native. What launches has been hooked by now."""
        mx.compile = HookedFunction(mx.compile, self._on_compile)
        for name, is_disabled in (("disable_compile", True), ("enable_compile", False)):
            hook = functools.partial(self._on_switch, is_disabled)
            setattr(mx, name, HookedFunction(getattr(mx, name), hook))
        for name in kinds.TRANSFORMS:
            hook = functools.partial(self._on_transform, name)
            setattr(mx, name, HookedFunction(getattr(mx, name), hook))
        for module in (mx, *(getattr(mx, name, mx) for name in kinds.MODULES)):
            for name, function in [*vars(module).items()]:
                if type(function) is function_type and (op := self._hook_for(name)):
                    setattr(module, name, HookedFunction(function, op))
        method_type = type(vars(mx.array)["astype"])
        for owner in (mx.array, type(mx.array(0).at)):
            for name, member in [*vars(owner).items()]:
                is_op = type(member) is method_type or name in kinds.ARRAY_PROPERTIES
                if is_op and (op := self._hook_for(name)):
                    around_method(owner, name, op)
        around_method(mx.array, "at", functools.partial(self._on_op, "view"))

    def _hook_for(self, name: str) -> Callable[..., Any] | None:
        if name == "__setitem__":
            return self._on_assignment
        kind = kinds.OP_KINDS.get(name, "light")
        return None if kind == "inert" else functools.partial(self._on_op, kind)

    def _on_op(self, kind: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        self._note(kind, (args, kwargs), arrays_in(result))
        return result

    def _on_assignment(self, original: Any, /, *args: Any) -> None:
        original(*args)
        self._note("light", args, arrays_in(args[0]))

    def _note(self, kind: str, arguments: object, results: list[Any], ops: int = 1) -> None:
        device, thread = self._device, self.thread
        self.ops += ops if results else 0
        self._graph.add(() if thread.placeholders else results, ops)
        if device.watches_ops and device.program:
            # What is made inside a transformation goes on to MLX, and is not dropped.
            made = [] if thread.transforms else results
            device.program.note_op(kind, arrays_in(arguments), made)

    def _on_transform(self, name: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        transformed, has_placeholders = original(*args, **kwargs), name in ("vmap", "checkpoint")

        @_like(transformed)
        def call(*args: Any, **kwargs: Any) -> Any:
            thread = self.thread
            thread.transforms += 1
            thread.placeholders += has_placeholders
            try:
                result = transformed(*args, **kwargs)
            finally:
                thread.transforms -= 1
                thread.placeholders -= has_placeholders
            self._note("heavy", (args, kwargs), arrays_in(result))
            return result

        return call

    def _on_switch(self, is_disabled: bool, original: Any) -> None:
        original()
        self._is_disabled = is_disabled

    def _stand_in(self, function: Any) -> Any:
        """MLX calls it only in order to trace it."""
        if (known := self._stand_ins.get(id(function))) is not None:
            return known

        @_like(function)
        def trace(*args: Any, **kwargs: Any) -> Any:
            thread = self.thread
            is_outermost = not thread.transforms  # under `grad`, it runs in every call
            thread.traces += 1
            thread.transforms += 1
            thread.placeholders += 1
            thread.compiles += is_outermost
            try:
                return function(*args, **kwargs)
            finally:
                thread.transforms -= 1
                thread.placeholders -= 1
                thread.compiles -= is_outermost

        self._stand_ins[id(function)] = trace
        return trace

    def _on_compile(self, original: Any, /, fun: Any, *options: Any, **named: Any) -> Any:
        compiled = original(self._stand_in(fun), *options, **named)
        state = named.get("outputs", options[1] if options[1:] else None)
        # MLX's own activations are compiled too, and are ops to their user.
        is_op = str(getattr(fun, "__module__", "")).startswith("mlx.nn.layers")
        last = _LastTrace(None if is_op else self._device.report_build())

        def run(args: Sequence[Any], kwargs: Mapping[str, Any], is_counted: bool) -> Any:
            thread, device, began = self.thread, self._device, time()
            traces, ops, updates = thread.traces, self.ops, thread.updates
            result = compiled(*args, **kwargs)
            if has_traced := thread.traces != traces:
                last.ops, last.trains = max(self.ops - ops, 1), thread.updates != updates
            if has_traced and is_counted:
                device.count_compile(began, time())
                if device.compile_listener:
                    device.compile_listener.on_compile(_describe(fun, last, args, kwargs, result))
            kind = "light" if is_op else "heavy"
            self._note(kind, (args, kwargs, state), arrays_in([result, state]), last.ops)
            return result

        @_like(fun)
        def call(*args: Any, **kwargs: Any) -> Any:
            device = self._device
            if self._is_disabled:
                return fun(*args, **kwargs)
            if is_op or self.thread.transforms or device.listener is None:
                return run(args, kwargs, False)
            result = device.report_work(lambda: run(args, kwargs, True), "", "heavy")
            if last.trains:
                device.report_update()
            return result

        return call


@dataclass
class _LastTrace:
    """Of one compiled function, which it lives as long as."""

    built_at: object
    ops: int = 1
    trains: bool = False


def _like(function: Any) -> Callable[[Callable[..., Any]], Any]:
    return functools.wraps(function, updated=())  # a module's attributes are not a function's


def _describe(
    function: Any, last: _LastTrace, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any
) -> FunctionCompile:
    code = getattr(function, "__code__", None)
    names = code.co_varnames[: code.co_argcount] if code else ()
    names = names[hasattr(function, "__self__") :]
    labels = [f"`{names[at]}`" if at < len(names) else f"argument {at}" for at in range(len(args))]
    arguments = [*zip(labels, args, strict=True), *((f"`{k}`", v) for k, v in kwargs.items())]
    constants = [
        (label, leaf)
        for label, argument in arguments
        for leaf in leaves_of(argument)
        if not is_on_device(leaf)
    ]
    source = f"{code.co_filename}:{code.co_firstlineno}" if code else type(function).__name__
    inputs, outputs = ([each.shape for each in arrays_in(it)] for it in ((args, kwargs), result))
    return FunctionCompile(source, last, last.built_at, False, inputs, outputs, constants)
