"""Divert checkpoints to a temporary folder, where a later load finds them."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from .diversion import Diversion
from .hooks import ImportHooks
from .interface import PathArgument
from .patching import map_argument, map_result


def divert_files(folder: str, arguments: Iterable[PathArgument], hooks: ImportHooks) -> None:
    """For a run with no overlay."""
    diversion = Diversion(folder)
    diversion.install()
    for argument in arguments:
        _divert(argument, diversion, hooks)


def divert_urls(folder: str, arguments: Iterable[PathArgument], hooks: ImportHooks) -> None:
    """No overlay covers a URL."""
    buckets = _Buckets(Path(folder, "buckets"))
    for argument in arguments:
        _divert(argument, buckets, hooks)


def _divert(argument: PathArgument, diversion: Diversion | _Buckets, hooks: ImportHooks) -> None:
    module_name, function, position, keyword, writes = argument
    *owners, name = function.split(".")
    convert = diversion.to_write if writes else diversion.to_read

    def patch(module: Any) -> None:
        owner = functools.reduce(getattr, owners, module)
        if position is None:
            map_result(owner, name, convert)
        else:
            map_argument(owner, name, position, keyword, convert)

    hooks.after(module_name, patch)


class _Buckets:
    """Local folders in place of URLs such as `gs://`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def to_write(self, path: Any) -> Any:
        if not isinstance(path, str) or "://" not in path:
            return path
        return str(self._folder / quote(path.rstrip("/"), safe=""))

    def to_read(self, path: Any) -> Any:
        local = self.to_write(path)
        if not isinstance(local, str) or Path(local).parent != self._folder:
            return path
        return local if Path(local).exists() else unquote(Path(local).name)
