"""Replace a library's function."""

from __future__ import annotations

import functools
import glob
import inspect
import os
import pathlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

# pathlib in Python 3.10, and glob from 3.13, keep the functions of import time.
_HOLDERS = (getattr(pathlib, "_NormalAccessor", None), getattr(glob, "_StringGlobber", None))


def replace_function(module: ModuleType, name: str, replacement: Callable[..., Any]) -> Any:
    """Replace it wherever the standard library holds on to it, and return the new function.

    `replacement` gets the original as its first argument.
    """
    original = getattr(module, name)
    function = _ReplacedFunction(original, replacement)
    for holder in (module, *_HOLDERS):
        if getattr(holder, name, None) is original:
            setattr(holder, name, function)
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in abilities:
            abilities.add(function)
    return function


class _ReplacedFunction:
    """Like the built-in function that it replaces, this does not bind to a class that holds it."""

    def __init__(self, original: Any, replacement: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original)
        self._call = functools.partial(replacement, original)
        self._name = original.__name__
        # pickle finds a function by its module and name.
        self.__module__ = {"posix": "os", "_io": "io"}.get(original.__module__, original.__module__)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __reduce__(self) -> str:
        return str(self._name)


def map_argument(
    owner: Any, name: str, position: int, keyword: str, convert: Callable[[Any], Any]
) -> None:
    """Pass one argument of a library's function through `convert`, if the function is there."""
    if owner is None or (original := getattr(owner, name, None)) is None:
        return

    @functools.wraps(original, updated=("__dict__",) if inspect.isfunction(original) else ())
    def diverted(*args: Any, **kwargs: Any) -> Any:
        if len(args) > position:
            args = (*args[:position], convert(args[position]), *args[position + 1 :])
        elif keyword in kwargs:
            kwargs[keyword] = convert(kwargs[keyword])
        return original(*args, **kwargs)

    setattr(owner, name, diverted)


def map_result(owner: Any, name: str, convert: Callable[[Any], Any]) -> None:
    """Pass what a library's function returns through `convert`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def diverted(*args: Any, **kwargs: Any) -> Any:
        return convert(original(*args, **kwargs))

    setattr(owner, name, diverted)
