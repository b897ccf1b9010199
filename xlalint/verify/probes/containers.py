"""Find and replace the device's tensors in a value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

_MAX_DEPTH = 3
_MAX_ITEMS = 256

IsTensor = Callable[[object], bool]


def find_tensors(value: object, is_tensor: IsTensor, depth: int = _MAX_DEPTH) -> list[Any]:
    if is_tensor(value):
        return [value]
    if is_dataclass(value) and not isinstance(value, dict):
        value = getattr(value, "__dict__", {})
    if not depth or not isinstance(value, (dict, list, tuple)) or len(value) > _MAX_ITEMS:
        return []
    items = dict.values(value) if isinstance(value, dict) else value
    return [tensor for item in items for tensor in find_tensors(item, is_tensor, depth - 1)]


def replace_tensors(
    value: Any, is_tensor: IsTensor, replace: Callable[[Any], Any], depth: int = _MAX_DEPTH
) -> Any:
    """Only plain containers are rebuilt: a subclass may not take its items back."""
    if is_tensor(value):
        return replace(value)
    if not depth or not find_tensors(value, is_tensor, depth):
        return value

    def replaced(item: Any) -> Any:
        return replace_tensors(item, is_tensor, replace, depth - 1)

    if type(value) is dict:
        return {key: replaced(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(replaced, value))
    return value
