"""Compare and copy tensors."""

from __future__ import annotations

from typing import Any


def is_parameter(tensor: object) -> bool:
    return type(tensor).__name__ == "Parameter"


def layout(tensor: Any) -> object:
    return tuple(tensor.shape), tensor.dtype


def detached_copy(tensor: Any) -> Any:
    return tensor.detach().clone()
