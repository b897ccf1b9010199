"""What the package `xlalint.runtimes.NAME.probe` gives to the probes.

That package may import only the standard library and other runtimes' probes, by relative imports.
It takes its library from `sys.modules`, once the program has imported it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

Interval = tuple[float, float]  # when something began and ended, on the wall clock

# A module, the dotted name of a function in it, the position and keyword of its path argument, and
# whether it writes there. With no position, the path is what the function returns.
PathArgument = tuple[str, str, int | None, str, bool]


class DeviceListener(Protocol):
    """The runtime's hooks pass each of the program's calls through this, which makes the call."""

    @property
    def skips_barriers(self) -> bool: ...

    def on_barrier(self, call: Callable[[], Any]) -> Any: ...

    def on_launch(self, call: Callable[[], Any]) -> Any: ...

    def on_wait(self, call: Callable[[], Any]) -> Any: ...


class DeviceProbe(Protocol):
    """Counts are totals for the process, and are zero before `attach`.

    Only the methods that launch may disturb the runtime, and none may start it.
    """

    finish_lag: float  # for how many seconds after a read `finished` may not yet count its graph

    def attach(self, package: Any, listener: DeviceListener) -> None:
        """Hook the package that has just been imported. Raises if it is not supported."""

    @property
    def running(self) -> bool: ...

    def describe(self) -> tuple[str, str, int, int]:
        """The fields of `protocol.DeviceInfo`."""

    def has_other_hosts(self) -> bool: ...

    def traced(self) -> int:
        """How many tensors have been made on the device."""

    def launched(self) -> int: ...

    def finished(self) -> int: ...

    def compiled(self) -> tuple[int, float, int]:
        """How many graphs were new, the seconds that they took, and how many came from a cache."""

    def is_compiling(self) -> bool: ...

    def new_executions(self) -> list[Interval]:
        """Those that have finished since the last call."""

    def new_compilations(self) -> list[Interval]: ...

    def last_transfer(self) -> float:
        """When data last came to the host."""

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


class RuntimeProbe(Protocol):
    PACKAGE: str  # the one to attach to
    # For each module that traces Python code, the name of its decorator that exempts a function.
    TRACERS: Mapping[str, str]
    CHECKPOINT_FILES: Sequence[PathArgument]  # opened by native code, which Python does not see
    CHECKPOINT_URLS: Sequence[PathArgument]
    tensors: TensorProbe

    def make_device_probe(self) -> DeviceProbe: ...
