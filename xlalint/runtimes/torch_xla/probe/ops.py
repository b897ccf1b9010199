"""Pass torch's ops, reads and optimizer steps to a listener."""

from __future__ import annotations

import atexit
import functools
import importlib
from collections.abc import Callable, Container, Iterable
from typing import Any

from ...torch.probe.kinds import OP_KINDS, READ_METHODS, SCALAR_READS, SHAPE_READS
from ...torch.probe.mode import OpMode
from . import kinds

_TRIPS = "xla::_to_cpu"  # a counter that each op which runs on the host raises
_HOST_OP = "aten::"


class XlaOpProbe:
    is_always_needed = False

    def __init__(self) -> None:
        self._torch: Any = None
        self._xlac: Any = None
        self._mode: Any = None
        self._listener: Any = None
        self._host_ops: dict[str, int] = {}
        self._trips_cleared = 0
        self._only: Container[str] | None = None

    def attach(self, torch_xla: Any, listener: Any, after_import: Callable[..., None]) -> None:
        self._torch, self._xlac = importlib.import_module("torch"), torch_xla._XLAC
        self._mode = OpMode(self._torch, self._make_handler(listener.on_op))
        self._keep_trips_when_cleared()
        after_import("torch._dynamo.eval_frame", self._mode.stay_out_of_dynamo)
        atexit.register(self.watch, False)

    def detach(self) -> None:
        self._xlac = None

    def follow_program(self, listener: Any) -> None:
        torch, self._listener = self._torch, listener
        for name, kind in READ_METHODS.items():
            setattr(torch.Tensor, name, self._reading(getattr(torch.Tensor, name), name, kind))
        optimizers = importlib.import_module("torch.optim.optimizer")
        optimizers.register_optimizer_step_post_hook(self._after_optimizer)
        for name in ("_xla_step_marker", "_xla_sync_multi"):
            setattr(self._xlac, name, self._noting_wait(getattr(self._xlac, name)))
        # A watched clock's reading is pickled as a call of its type, and a checkpoint may have one.
        torch.serialization.add_safe_globals([float, int])
        self._mode.follow_threads(lambda: listener.watches)
        self.watch(True)

    def watch(self, is_on: bool) -> None:
        if self._mode:
            self._mode.watch(is_on)

    def narrow(self, ops: Container[str] | None) -> None:
        self._only = ops

    def host_trips(self) -> int:
        if self._xlac is None:
            return 0
        return int(self._xlac._xla_counter_value(_TRIPS) or 0) + self._trips_cleared

    def new_host_ops(self) -> list[str]:
        if self._xlac is None:
            return []
        names = (name for name in self._xlac._xla_counter_names() if name.startswith(_HOST_OP))
        before, now = self._host_ops, {name: self._xlac._xla_counter_value(name) for name in names}
        self._host_ops = now
        return [name.removeprefix(_HOST_OP) for name in now if now[name] != before.get(name)]

    def why_on_host(self, op: str, host_ops: list[str]) -> tuple[str, str]:
        if self._xlac._xla_get_runtime_devices()[0].startswith("CPU"):
            host_ops = [name for name in host_ops if not kinds.HOST_ON_CPU_ALONE.match(name)]
        others = [name for name in host_ops if name not in SCALAR_READS]
        if fallbacks := [name for name in others if not SHAPE_READS.match(name)]:
            return "fallback", fallbacks[0].partition(".")[0]
        if others or (host_ops and op == "one_hot"):
            return "shape", op
        return "scalar" if host_ops else "", op

    def around_backward(
        self,
        inputs: list[Any],
        results: list[Any],
        before: Callable[[], None],
        after: Callable[[], None],
    ) -> None:
        # One call may add several nodes. In place, an input has the result's own.
        earlier = [each for each in inputs if not any(each is result for result in results)]
        seen = {None, *(tensor.grad_fn for tensor in earlier)}
        nodes = [tensor.grad_fn for tensor in results]
        while nodes:
            if (node := nodes.pop()) not in seen and not hasattr(node, "variable"):
                seen.add(node)
                node.register_prehook(lambda _: before())
                node.register_hook(lambda *_: after())
                if len(earlier) == len(inputs):
                    nodes += (parent for parent, _ in node.next_functions)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, self._torch.Tensor)

    def shape(self, tensor: Any) -> tuple[int, ...]:
        try:
            return tuple(map(int, tensor.shape))
        except RuntimeError:  # a lazy module's parameter, or a nested tensor
            return ()

    def as_number(self, value: Any) -> object:
        if isinstance(value, (int, float)):
            return value
        if isinstance(value, slice):
            return slice(self.as_number(value.start), self.as_number(value.stop))
        if type(value) is self._torch.Tensor and value.is_cpu and not value.ndim:
            return None if self._torch._C._functorch.is_batchedtensor(value) else value.item()
        is_numpy = type(value).__module__ == "numpy" and not getattr(value, "ndim", 1)
        return value.item() if is_numpy else None

    def names_device(self, arguments: Iterable[Any]) -> bool:
        torch = self._torch
        return any(
            each.is_xla
            if isinstance(each, torch.Tensor)
            else isinstance(each, (str, torch.device)) and str(each).startswith("xla")
            for each in arguments
        )

    def graph_hash(self, tensors: list[Any]) -> object:
        """Only pending tensors are passed: asking about the others could give them a graph."""
        on_device = [tensor for tensor in tensors if tensor.is_xla]
        if not on_device:
            return None
        try:
            flags = self._xlac._check_tensor_need_materialization(on_device)
            pending = [tensor for tensor, flag in zip(on_device, flags, strict=True) if flag]
            return self._xlac._get_graph_hash(pending) if pending else b""
        except RuntimeError:  # a wrapper, such as those of `vmap`
            return None

    def name_number(self, op: str) -> str:
        if op in kinds.INDEXING:
            return "the index"
        return "the exponent" if op in kinds.POWERS else f"an argument of `{op}`"

    def role_of(self, path: str, function: str) -> Any:
        frame = f"{path}:{function}"
        return next((role for role, pattern in kinds.FRAME_ROLES if pattern.search(frame)), None)

    def _make_handler(self, on_op: Callable[..., Any]) -> Any:
        def __torch_function__(
            _: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            name = getattr(function, "__name__", "")
            if self._only is not None and name not in self._only:
                return function(*args, **kwargs) if kwargs else function(*args)
            kind = OP_KINDS.get(name, "light")
            if kind == "inert" or name in READ_METHODS:
                return function(*args, **(kwargs or {}))
            return on_op(name, kind, function, args, kwargs or {})

        return __torch_function__

    def _reading(self, method: Callable[..., Any], name: str, kind: str) -> Callable[..., Any]:
        is_traced, plain = self._torch.compiler.is_compiling, self._torch._C.DisableTorchFunction

        @functools.wraps(method)
        def read(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            if is_traced():
                return method(tensor, *args, **kwargs)
            with plain():
                is_on_device = tensor.is_xla
            if not is_on_device:
                return method(tensor, *args, **kwargs)
            call = functools.partial(method, tensor, *args, **kwargs)
            return self._listener.on_read(name, kind, tensor, call)

        return read

    def _after_optimizer(self, optimizer: Any, *_: object) -> None:
        firsts = (each for group in optimizer.param_groups for each in group["params"][:1])
        if not self._torch.compiler.is_compiling() and self.names_device(firsts):
            self._listener.on_update()

    def _noting_wait(self, launch: Callable[..., Any]) -> Any:
        def noted(*args: Any, **kwargs: Any) -> Any:
            if kwargs.get("wait", args[2] if len(args) > 2 else True):
                self._listener.note_dispatch_wait()
            return launch(*args, **kwargs)

        return noted

    def _keep_trips_when_cleared(self) -> None:
        clear = self._xlac._clear_xla_counters
        increment: Any

        def cleared() -> None:
            self._trips_cleared, self._host_ops = self.host_trips(), {}
            clear()

        def restored(name: str, amount: int) -> None:
            increment(name, amount)
            self._trips_cleared -= amount * (name == _TRIPS)
            self._host_ops[name] = self._host_ops.get(name, 0) + amount

        self._xlac._clear_xla_counters = cleared
        if increment := getattr(self._xlac, "_xla_increment_counter", None):
            self._xlac._xla_increment_counter = restored
