"""Ask a device how far it has come. Not every kind of accelerator can say."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

_CANNOT_SAY = (AttributeError, NotImplementedError, RuntimeError, TypeError)


class TorchAccelerator:
    def __init__(self, torch: Any, device: Any) -> None:
        self._torch, self._device = torch, device
        self._module = getattr(torch, device.type, None)

    def describe(self) -> tuple[str, str]:
        kind = ""
        with contextlib.suppress(*_CANNOT_SAY):
            kind = self._module.get_device_name(self._device)  # type: ignore[union-attr]
        return "TPU" if self._device.type == "tpu" else "GPU", kind

    def _stream(self) -> Any:
        owner = self._module if hasattr(self._module, "current_stream") else self._torch.accelerator
        return owner.current_stream(self._device)  # type: ignore[union-attr]

    def is_busy(self) -> bool:
        try:
            return not self._stream().query()
        except _CANNOT_SAY:
            return False

    def mark(self) -> Callable[[], bool | None]:
        """Returns a test for whether all that has been launched so far is done."""
        try:
            stream = self._stream()
            # An event takes a moment to pass through a stream, even one that is idle.
            return (lambda: True) if stream.query() else stream.record_event().query
        except _CANNOT_SAY:
            return lambda: None

    def synchronize(self) -> None:
        if self._device.type == "cuda":
            self._torch.cuda.synchronize(self._device)
        else:
            getattr(self._module, "synchronize", self._torch.accelerator.synchronize)()
