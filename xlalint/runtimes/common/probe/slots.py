"""Hook what Python calls on a native type without looking up an attribute."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable
from typing import Any

_WORD = ctypes.sizeof(ctypes.c_void_p)
# Fields of a type object. Each is checked against what Python says of it before it is written.
_AS_BUFFER = object.__basicsize__ + 18 * _WORD
_FLAGS = _AS_BUFFER + _WORD
_HAS_VECTORCALL = 1 << 11
_GET_BUFFER_SLOT = 1
_GetBuffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_GetSlot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)

_callbacks: list[object] = []  # a type holds only their addresses


def around_method(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """`hook` gets the original, and then the call's own arguments. It may be a property's."""
    original = getattr(owner, name)
    function = original.fget if isinstance(original, property) else original

    def method(*args: Any, **kwargs: Any) -> Any:
        return hook(function, *args, **kwargs)

    method.__name__, method.__doc__ = name, original.__doc__
    if isinstance(original, property):
        setattr(owner, name, original.getter(method))
    else:
        setattr(owner, name, method)


def around_calls(kind: type, hook: Callable[..., Any]) -> None:
    """Before Python 3.12, a native function's shortcut goes past a new `__call__`."""
    around_method(kind, "__call__", hook)
    if kind.__flags__ & _HAS_VECTORCALL:
        flags = ctypes.c_ulong.from_address(id(kind) + _FLAGS)
        _check(flags.value == kind.__flags__)
        flags.value &= ~_HAS_VECTORCALL


def before_buffer(kind: type, hook: Callable[[Any], object]) -> None:
    """NumPy reads an array through the buffer protocol, and calls none of its methods."""
    address = _GetSlot(("PyType_GetSlot", ctypes.pythonapi))(kind, _GET_BUFFER_SLOT)
    if not address:
        return
    _check(ctypes.c_ulong.from_address(id(kind) + _FLAGS).value == kind.__flags__)
    table = ctypes.c_void_p.from_address(id(kind) + _AS_BUFFER).value
    slot, original = ctypes.c_void_p.from_address(table or 0), _GetBuffer(address)
    _check(slot.value == address)

    def get_buffer(array: Any, view: int, flags: int) -> int:
        # A callback cannot raise. After a failure NumPy tries `__array__`, which can.
        with contextlib.suppress(Exception):
            hook(array)
            return int(original(array, view, flags))
        return -1

    _callbacks.append(callback := _GetBuffer(get_buffer))
    slot.value = ctypes.cast(callback, ctypes.c_void_p).value


def _check(is_as_expected: bool) -> None:
    if not is_as_expected:
        raise RuntimeError("this build of Python is not supported: its types have another layout")
