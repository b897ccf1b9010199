"""Keep a torch function mode on or off, on each thread, and out of the compiler's way."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any


class OpMode:
    def __init__(self, torch: Any, handler: Callable[..., Any]) -> None:
        """`handler` is the mode's `__torch_function__`."""
        base = torch.overrides.TorchFunctionMode
        self._mode = type("ProfilerMode", (base,), {"__torch_function__": handler})()
        self._native = torch._C
        self._thread = threading.local()

    def watch(self, is_on: bool) -> None:
        """The mode goes under the program's own, which pop whatever is on top as they end."""
        state, native = vars(self._thread), self._native
        if state.get("is_on", False) == is_on or state.get("is_compiled"):
            return
        state["is_on"] = is_on
        depth = native._len_torch_function_stack()
        modes = [native._pop_torch_function_stack() for _ in range(depth)][::-1]
        modes = [mode for mode in modes if mode is not self._mode]
        # torch insists that the mode of a default device is the lowest.
        above = sum(type(mode).__name__ == "DeviceContext" for mode in modes[:1])
        modes[above:above] = [self._mode] * is_on
        for mode in modes:
            native._push_on_torch_function_stack(mode)

    def follow_threads(self, is_wanted: Callable[[], bool]) -> None:
        """A mode holds for one thread. A launcher's ranks and a loader's batches are on others."""
        run = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

        def watched(thread: threading.Thread) -> None:
            self.watch(is_wanted())
            try:
                run(thread)
            finally:
                self.watch(False)

        threading.Thread._bootstrap_inner = watched  # type: ignore[attr-defined]

    def stay_out_of_dynamo(self, eval_frame: Any) -> None:
        """It would trace the mode, and compile again whenever that came or went."""
        context, state = eval_frame.OptimizeContext, self._thread
        construct = context.__init__

        def step_aside() -> Callable[[], None]:
            was_on, was_compiled = getattr(state, "is_on", False), vars(state).get("is_compiled")
            self.watch(False)
            state.is_compiled = True

            def come_back() -> None:
                state.is_compiled = was_compiled
                self.watch(was_on)

            return come_back

        @functools.wraps(construct)
        def __init__(instance: Any, *args: Any, **kwargs: Any) -> None:
            construct(instance, *args, **kwargs)
            instance.enter_exit_hooks.append(step_aside)

        context.__init__ = __init__
