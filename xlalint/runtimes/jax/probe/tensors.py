"""Recognise JAX's arrays."""

from __future__ import annotations

import sys
from typing import Any


def is_on_device(value: object) -> bool:
    """A tracer is not."""
    array_type = getattr(sys.modules.get("jax._src.array"), "ArrayImpl", None)
    return type(value) is array_type


def arrays_in(tree: Any) -> list[Any]:
    leaves = sys.modules["jax"].tree_util.tree_leaves(tree)
    array_type = sys.modules["jax._src.array"].ArrayImpl
    # A random key wraps an array.
    plain = (
        leaf if type(leaf) is array_type else getattr(leaf, "_base_array", None) for leaf in leaves
    )
    return [leaf for leaf in plain if type(leaf) is array_type]


def is_parameter(tensor: object) -> bool:
    return False


def layout(tensor: Any) -> object:
    return tensor.shape, tensor.dtype


def detached_copy(tensor: Any) -> Any:
    return tensor.copy()
