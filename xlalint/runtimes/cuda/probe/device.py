"""Follow torch's ops on an accelerator, and the calls that wait for them.

There are too many ops to time each. Those between two looks at the counts are one launch, whose end
is marked by an event.
"""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from time import time
from typing import Any

from ...common.probe.device import HookedDevice
from ...common.probe.slots import around_method
from ...torch.probe import kinds
from ...torch.probe.mode import OpMode
from .stream import TorchAccelerator
from .tensors import DEVICE_TYPES, is_on_device

_COPIES = frozenset({"to", "cuda", "copy_", "tensor", "as_tensor", "type_as"})
_NO_KERNEL = frozenset({"detach", "view", "view_as", "squeeze", "unsqueeze", "transpose", "t"})
_RUN_OF_OPS = "ops"
_WEIGHTS = {"light": 1, "pick": 1, "heavy": 2}


class CudaDeviceProbe(HookedDevice):
    def __init__(self) -> None:
        super().__init__()
        self._torch: Any = None
        self._accelerator: TorchAccelerator | None = None
        self._lock = threading.RLock()
        self._open_since: float | None = None  # the launch that ops are being added to
        self._open_weight = 0
        self._is_opening = False
        self._used: set[object] = set()
        self._compile_began = 0.0

    def attach(self, torch: Any, listener: Any) -> None:
        """Raises RuntimeError if this torch lacks something that the probes need."""
        try:
            self._torch, self._mode = torch, OpMode(torch, self._make_handler())
            for name in ("accelerator", *DEVICE_TYPES):
                if hasattr(module := getattr(torch, name, None), "synchronize"):
                    around_method(module, "synchronize", self._on_wait)
            for owner in (torch.cuda.Stream, torch.cuda.Event):
                around_method(owner, "synchronize", self._on_partial_wait)
            around_method(torch.cuda.CUDAGraph, "capture_begin", self._on_capture_begin)
            around_method(torch.cuda.CUDAGraph, "capture_end", self._on_capture_end)
            around_method(torch.cuda.CUDAGraph, "replay", self._on_replay)
            self._mode.follow_threads(lambda: self.listener is not None)
            self._mode.watch(True)
        except AttributeError as error:
            raise RuntimeError(f"torch {torch.__version__} is not supported: {error}") from None
        atexit.register(self._mode.watch, False)
        self.listener = listener

    def follow_imports(self, after_import: Callable[..., None]) -> None:
        after_import("torch._dynamo.eval_frame", self._mode.stay_out_of_dynamo)
        after_import("torch._dynamo.eval_frame", self._follow_compiled_calls)
        after_import("torch._dynamo", self._follow_compiles)

    def follow_program(self, after_import: Callable[..., None]) -> None:
        optimizers = importlib.import_module("torch.optim.optimizer")
        optimizers.register_optimizer_step_post_hook(self._after_optimizer)
        # A watched clock's reading is pickled as a call of its type, and a checkpoint may have one.
        self._torch.serialization.add_safe_globals([float, int])

    def detach(self) -> None:
        super().detach()
        self._accelerator, self._open_since, self._lock = None, None, threading.RLock()

    @property
    def running(self) -> bool:
        return self._accelerator is not None

    def describe(self) -> tuple[str, str, int, int]:
        assert self._accelerator
        ranks = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        return *self._accelerator.describe(), ranks, ranks

    def has_other_hosts(self) -> bool:
        return int(os.environ.get("GROUP_WORLD_SIZE", "1")) > 1

    def traced(self) -> int:
        """The probes ask this wherever they look at the program, so here a launch ends."""
        self._close()
        return self.launched()

    def launched(self) -> int:
        with self._lock:
            return self.queue.launched + (self._open_since is not None)

    def launch_and_wait(self) -> None:
        if self._accelerator and not self.queue.is_paused:
            self._accelerator.synchronize()

    def _open(self, since: float, kind: str = "heavy") -> None:
        """An op that is heavier than those before it begins a launch of its own."""
        weight = _WEIGHTS.get(kind, 0)
        is_covered = self._open_since is not None and weight <= self._open_weight
        if is_covered or self._is_opening or self.queue.is_paused:
            return

        def launch() -> None:
            self._open_since, self._open_weight = since, weight

        self._close()
        self._is_opening = True
        try:
            self.report_work(launch, _RUN_OF_OPS, kind)
        finally:
            self._is_opening = False

    def _close(self) -> None:
        with self._lock:
            if self._accelerator and self._open_since and not self._is_opening:
                self.queue.add(self._open_since, self._accelerator.mark())
                self._open_since = None

    def _make_handler(self) -> Callable[..., Any]:
        def __torch_function__(
            _: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            name, kwargs = getattr(function, "__name__", ""), kwargs or {}
            if self.listener is None or name in _NO_KERNEL or kinds.OP_KINDS.get(name) == "inert":
                return function(*args, **kwargs)
            return self._on_op(name, function, args, kwargs)

        return __torch_function__

    def _on_op(
        self, name: str, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        call, first = functools.partial(function, *args, **kwargs), next(_tensors(args), None)
        is_from_device = is_on_device(first)
        if is_from_device and name in kinds.READ_METHODS and not kwargs.get("non_blocking"):
            return self._wait(call, kinds.READ_METHODS[name], first)
        began, result = time(), call()
        made = first if result is None else next(_tensors([result]), None)
        is_to_device = is_on_device(made)
        if not (is_from_device or is_to_device):
            return result
        tensor: Any = made if is_to_device else first
        if self._accelerator is None:
            self._accelerator = TorchAccelerator(self._torch, tensor.device)
        kind = kinds.OP_KINDS.get(name, "light")
        # The first op of each sort loads kernels or a library, which a timer pays for as a compile.
        sort = "conv" if name.startswith("conv") else _WEIGHTS.get(kind, 0)
        if sort not in self._used:
            self._used.add(sort)
            self._count_compile_since(began)
            began = time()
        if name in _COPIES and made is first and name != "copy_":
            return result  # it was there already
        if _has_waited(name, args, kwargs, crosses=is_from_device != is_to_device):
            self._wait(lambda: None, "copy", tensor)
        else:
            self._open(began, kind)
        return result

    def _wait(self, call: Callable[[], Any], kind: str, tensor: object) -> Any:
        def wait() -> Any:
            result = call()
            self.note_awaited()
            return result

        self._close()
        return self.report_read(wait, kind, tensor)

    def _on_wait(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        def wait() -> Any:
            result = original(*args, **kwargs)
            self.note_awaited()
            return result

        if self.listener is None:
            return original(*args, **kwargs)
        if self._accelerator and self._open_since is None and self._has_unseen_work():
            self._open(time())
        self._close()
        return self.listener.on_wait(wait)

    def _has_unseen_work(self) -> bool:
        """A kernel of Triton's, or of an extension, is no op."""
        assert self._accelerator
        return not self.queue.unfinished() and self._accelerator.is_busy()

    def _on_partial_wait(self, original: Any, /, *args: Any) -> Any:
        """For a stream or an event, which may not be the one that has the work."""

        def wait() -> Any:
            result = original(*args)
            if not (self._accelerator and self._accelerator.is_busy()):
                self.note_awaited()
            return result

        self._close()
        return self.report_read(wait, "wait", None)

    def _on_capture_begin(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Nothing runs in a capture, and a question to the device would break it."""
        self._close()
        self.queue.pause(True)
        return original(*args, **kwargs)

    def _on_capture_end(self, original: Any, /, *args: Any) -> Any:
        try:
            return original(*args)
        finally:
            self.queue.pause(False)

    def _on_replay(self, original: Any, /, *args: Any) -> Any:
        began, result = time(), original(*args)
        if self.running:
            self._open(began)
        return result

    def _follow_compiled_calls(self, eval_frame: Any) -> None:
        """Their ops are not seen."""

        def enter() -> Callable[[], None]:
            began, compiling = time(), self.compiled()[1]

            def leave() -> None:
                if self.running and not self._compile_began:
                    self._open(began + self.compiled()[1] - compiling)

            return leave

        def construct(original: Any, context: Any, /, *args: Any, **kwargs: Any) -> None:
            original(context, *args, **kwargs)
            context.enter_exit_hooks.append(enter)

        around_method(eval_frame.OptimizeContext, "__init__", construct)

    def _follow_compiles(self, dynamo: Any) -> None:
        def began(*_: object) -> None:
            self._compile_began = time()
            self.begin_compile()

        def ended(*_: object) -> None:
            self.end_compile()
            if self.listener and self._compile_began:
                self._count_compile_since(self._compile_began)
            self._compile_began = 0.0

        def register(*_: object) -> None:
            dynamo.callback.on_compile_start(began)
            dynamo.callback.on_compile_end(ended)

        def clear(original: Any, /, *args: Any) -> None:  # as `torch._dynamo.reset` does
            original(*args)
            register()

        register()
        around_method(type(dynamo.callback.callback_handler), "clear", clear)

    def _count_compile_since(self, began: float) -> None:
        count = functools.partial(self.count_compile, began, time())
        self.listener.on_launch(count)

    def _after_optimizer(self, *_: object) -> None:
        if self.running and not self._torch.compiler.is_compiling():
            self.report_update()


def _tensors(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from _tensors(value[:1])
        elif hasattr(value, "is_cuda"):
            yield value


def _has_waited(name: str, args: Sequence[Any], kwargs: Mapping[str, Any], crosses: bool) -> bool:
    """A copy between the host and the device does, and so does an op that has to learn a shape."""
    if name == "copy_":
        crosses = len({*map(is_on_device, _tensors(args[:2]))}) > 1
    if name in _COPIES:
        return crosses and not (kwargs.get("non_blocking") or any(arg is True for arg in args))
    return name in kinds.SCALAR_READS or bool(kinds.SHAPE_READS.match(name))
