"""The `OpProbe` of a runtime that compiles whole functions, and runs no op on the host."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from .device import HookedDevice

FrameRoles = Sequence[tuple[str, "re.Pattern[str]"]]  # the first that matches "path:function" holds


class CallProbe:
    """It passes no single op on, so nothing is ever asked of one. The device has the hooks."""

    is_always_needed = True

    def __init__(
        self, device: HookedDevice, is_tensor: Callable[[object], bool], roles: FrameRoles
    ) -> None:
        self._device, self.is_tensor, self._roles = device, is_tensor, roles
        self._after_import: Callable[..., None] = lambda *_: None

    def attach(self, package: Any, listener: Any, after_import: Callable[..., None]) -> None:
        self._device.compile_listener, self._after_import = listener, after_import
        self._device.follow_imports(after_import)

    def follow_program(self, listener: Any) -> None:
        self._device.program, self._device.watches_ops = listener, True
        self._device.follow_program(self._after_import)

    def detach(self) -> None:
        self._device.watches_ops = False

    def watch(self, is_on: bool) -> None:
        self._device.watches_ops = is_on

    def narrow(self, ops: Container[str] | None) -> None:
        """No op hides a trip to the host, so none is a suspect."""

    def host_trips(self) -> int:
        return 0

    def new_host_ops(self) -> list[str]:
        return []

    def shape(self, tensor: Any) -> tuple[int, ...]:
        return tuple(tensor.shape)

    def names_device(self, arguments: Iterable[Any]) -> bool:
        return any(map(self.is_tensor, arguments))

    def role_of(self, path: str, function: str) -> Any:
        frame = f"{path}:{function}"
        return next((role for role, pattern in self._roles if pattern.search(frame)), None)
