"""Recognise MLX's arrays."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterator
from typing import Any

_CONTAINERS = (list, tuple, dict)  # a module is a dict
_MAX_DEPTH = 64  # a container may hold itself


def is_on_device(value: object) -> bool:
    array_type = getattr(sys.modules.get("mlx.core"), "array", None)
    return array_type is not None and isinstance(value, array_type)


def arrays_in(tree: Any) -> list[Any]:
    array_type = sys.modules["mlx.core"].array
    if isinstance(tree, array_type):
        return [tree]
    return [leaf for leaf in leaves_of(tree) if isinstance(leaf, array_type)]


def leaves_of(tree: Any, depth: int = _MAX_DEPTH) -> Iterator[Any]:
    if isinstance(tree, _CONTAINERS) and depth:
        for item in dict.values(tree) if isinstance(tree, dict) else tree:
            if isinstance(item, _CONTAINERS):
                yield from leaves_of(item, depth - 1)
            else:
                yield item
    else:
        yield tree


def is_parameter(tensor: object) -> bool:
    return False


def layout(tensor: Any) -> object:
    return tensor.shape, tensor.dtype


def detached_copy(tensor: Any) -> Any:
    """It is pending for just as long as the original is."""
    return copy.copy(tensor)
