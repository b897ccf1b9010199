"""What the package `xlalint.runtimes.NAME.probe` gives to the probes.

That package may import only the standard library and other runtimes' probes, by relative imports.
It takes its library from `sys.modules`, once the program has imported it.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol

Interval = tuple[float, float]  # when something began and ended, on the wall clock

# A module, the dotted name of a function in it, the position and keyword of its path argument, and
# whether it writes there. With no position, the path is what the function returns.
PathArgument = tuple[str, str, int | None, str, bool]

# The first four read a tensor, though a copy may be an upload. A wait is for one tensor, and
# fetches nothing. A pick chooses a token.
OpKind = Literal[
    "show", "scalar", "test", "copy", "wait", "heavy", "light", "view", "factory", "pick"
]
# The first two are never named. A framework's line is named only if no other library led to it.
FrameRole = Literal["plumbing", "compiler", "framework", "loader", "closure", "checkpoint"]


class DeviceListener(Protocol):
    """The runtime's hooks pass each of the program's calls through this, which makes the call."""

    @property
    def skips_barriers(self) -> bool: ...

    def on_barrier(self, call: Callable[[], Any]) -> Any: ...

    def on_launch(self, call: Callable[[], Any]) -> Any: ...

    def on_wait(self, call: Callable[[], Any]) -> Any: ...


class DemandProbe(Protocol):
    """Of a runtime that runs only what is asked for, so that a launch may leave work pending."""

    def piled_up(self) -> int:
        """The nodes of all that is pending."""

    def count_pending(self, tensors: list[Any]) -> int: ...

    def follow_pending(self, skips_trifles: bool) -> Callable[[], int]:
        """Returns a count of how many of those have since run. Views and scalars are trifles."""


class DeviceProbe(Protocol):
    """Counts are totals for the process, and are zero before `attach`.

    Only the methods that launch may disturb the runtime, and none may start it.
    """

    finish_lag: float  # for how many seconds after a read `finished` may not yet count its graph
    on_demand: DemandProbe | None

    def attach(self, package: Any, listener: DeviceListener) -> None:
        """Hook the package that has just been imported. Raises if it is not supported."""

    def detach(self) -> None:
        """Never call the runtime again. One that was running does not survive a fork."""

    @property
    def running(self) -> bool: ...

    def describe(self) -> tuple[str, str, int, int]:
        """The first fields of `protocol.DeviceInfo`."""

    def has_other_hosts(self) -> bool: ...

    def traced(self) -> int:
        """How many tensors have been made on the device."""

    def launched(self) -> int: ...

    def finished(self) -> int: ...

    def compiled(self) -> tuple[int, float, int]:
        """How many graphs were new, the seconds that they took, and how many came from a cache."""

    def is_compiling(self) -> bool: ...

    def is_tracing(self) -> bool:
        """Whether this thread is in a function that runs once, in order to be compiled."""

    def new_executions(self) -> list[Interval]:
        """Those that have finished since the last call."""

    def new_compilations(self) -> list[Interval]: ...

    def last_transfer(self) -> float:
        """When the host last had a result, and so had waited for all that was launched."""

    def pending(self) -> int:
        """How many live tensors of this rank are traced and not launched."""

    def any_pending(self, tensors: list[Any]) -> bool: ...

    def largest_graph(self, since: float) -> int: ...

    def launch(self) -> None: ...

    def launch_tensors(self, tensors: list[Any]) -> None: ...

    def launch_and_wait(self) -> None:
        """On this rank's device alone."""


class TensorProbe(Protocol):
    def is_on_device(self, value: object) -> bool: ...

    def is_parameter(self, tensor: object) -> bool: ...

    def layout(self, tensor: Any) -> object:
        """Equal for two tensors of which one can stand in for the other."""

    def detached_copy(self, tensor: Any) -> Any: ...


class CompiledCall(Protocol):
    """A call that had to compile its function."""

    source: str  # equal for the functions that one definition makes
    function: object  # what the runtime keeps the compiled code under, or None if that is not known
    built_at: object  # what `on_build` gave for it, or None
    is_op: bool  # the function is one of the library's own ops
    inputs: Sequence[tuple[int, ...]]  # shapes
    outputs: Sequence[tuple[int, ...]]
    constants: Sequence[tuple[str, object]]  # what is baked in, each with its name in a sentence


class OpListener(Protocol):
    def on_build(self) -> object:
        """A function is being wrapped for compiling. Returns a token for the place."""

    def on_compile(self, call: CompiledCall) -> None:
        """From a runtime that compiles whole functions, before the launch has returned."""

    def on_op(
        self,
        op: str,
        kind: OpKind,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        """Makes the program's call."""


class ProgramListener(Protocol):
    @property
    def watches(self) -> bool:
        """Whether a thread that starts now should have its ops watched."""

    def on_read(self, op: str, kind: OpKind, tensor: Any, call: Callable[[], Any]) -> Any:
        """Makes the program's call. For the plain spellings, whether or not ops are watched."""

    def on_update(self) -> None:
        """An optimizer has made a step on the device."""

    def note_dispatch_wait(self) -> None:
        """The launch that follows waits until its work is dispatched, and no longer."""

    def on_work(self, call: Callable[[], Any], op: str, kind: OpKind) -> Any:
        """Makes a call that launches an op, or with no `op` calls one of the compiled functions."""

    def note_awaited(self) -> None:
        """The launch or read that is being made has waited for all the work that matters."""

    def note_op(self, kind: OpKind, inputs: list[Any], results: list[Any]) -> None:
        """One has been traced, on a runtime that does not pass its ops through `on_op`."""


class OpProbe(Protocol):
    """Follows the program's ops and compiled functions. The `DeviceProbe` is attached first."""

    is_always_needed: bool  # its hooks also feed the counts of the `DeviceProbe`

    def attach(self, package: Any, listener: OpListener, after_import: Callable[..., None]) -> None:
        """`after_import` takes a module's name, and a function to call with the module."""

    def follow_program(self, listener: ProgramListener) -> None:
        """Also report reads and optimizer steps, and watch every thread, for `--profile`."""

    def detach(self) -> None: ...

    def watch(self, is_on: bool) -> None:
        """Start or stop passing this thread's ops to the listener. Never called inside an op."""

    def narrow(self, ops: Container[str] | None) -> None:
        """On every thread, pass only the ops of these names. With None, pass all again."""

    def host_trips(self) -> int:
        """A total that goes up when an op runs on the host."""

    def new_host_ops(self) -> list[str]:
        """Those that have run there since the last call."""

    def is_tensor(self, value: object) -> bool: ...

    def shape(self, tensor: Any) -> tuple[int, ...]: ...

    def names_device(self, arguments: Iterable[Any]) -> bool:
        """Whether one of an op's arguments is the device, or is on it."""

    def role_of(self, path: str, function: str) -> FrameRole | None:
        """None for a frame that is not the runtime's."""


class SingleOpProbe(OpProbe, Protocol):
    """An `OpProbe` that calls `on_op` has these too."""

    def why_on_host(self, op: str, host_ops: list[str]) -> tuple[str, str]:
        """One of "fallback", "shape", "scalar" and "", and the name to show."""

    def around_backward(
        self,
        inputs: list[Any],
        results: list[Any],
        before: Callable[[], None],
        after: Callable[[], None],
    ) -> None:
        """Have these called around each part of an op's backward pass, if it has one."""

    def as_number(self, value: Any) -> object:
        """A number or a slice of numbers that is known on the host, or else None."""

    def graph_hash(self, tensors: list[Any]) -> object:
        """Equal for two graphs that compile once. None if it cannot be had."""

    def name_number(self, op: str) -> str:
        """Completes "... was 3, now 4"."""


class RankProbe(Protocol):
    """Runs a program as one rank of several, with no other. So nothing can wait for ever."""

    def prepare(self, rank: int, ranks: int, folder: str) -> None:
        """Before the runtime is imported. It may keep files in the folder."""

    def attach(self, package: Any) -> None: ...

    def launched(self) -> list[str]:
        """The names of all the collectives in the graphs launched so far."""


class RuntimeProbe(Protocol):
    PACKAGE: str  # the one to attach to
    # For each module that traces Python code, the name of its decorator that exempts a function.
    TRACERS: Mapping[str, str]
    CHECKPOINT_FILES: Sequence[PathArgument]  # opened by native code, which Python does not see
    CHECKPOINT_URLS: Sequence[PathArgument]
    tensors: TensorProbe
    make_rank_probe: Callable[[], RankProbe] | None  # if the runtime has rules about ranks

    def make_device_probe(self) -> DeviceProbe: ...

    def make_op_probe(self) -> SingleOpProbe:
        """Or a plain `OpProbe`, since the rest is asked only about what came through `on_op`."""
