"""Act on a module as soon as the program has imported it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

ImportAction = Callable[[Any], None]


class ImportHooks:
    """A finder for `sys.meta_path`."""

    def __init__(self) -> None:
        self._actions: dict[str, list[ImportAction]] = {}
        self._error_actions: dict[str, ImportAction] = {}

    def after(self, name: str, action: ImportAction, on_error: ImportAction | None = None) -> None:
        if name in sys.modules:
            action(sys.modules[name])
            return
        self._actions.setdefault(name, []).append(action)
        if on_error:
            self._error_actions[name] = on_error

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._actions:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self)
        spec = next(
            filter(None, (finder.find_spec(name, path, target) for finder in finders)), None
        )
        # Built-in modules share one loader, which is a class.
        if spec and spec.loader and not isinstance(spec.loader, type):
            self._follow(spec.loader, name)
        return spec

    def _follow(self, loader: Any, name: str) -> None:
        execute = loader.exec_module
        actions, on_error = self._actions[name], self._error_actions.get(name)

        def exec_module(module: ModuleType) -> None:
            if module.__name__ != name:
                execute(module)
                return
            try:
                execute(module)
                for action in actions:
                    action(module)
            except Exception as error:
                if on_error:
                    on_error(error)
                raise

        loader.exec_module = exec_module
