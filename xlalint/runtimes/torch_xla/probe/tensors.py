"""Recognise and copy XLA tensors."""

from __future__ import annotations

import sys
from typing import Any


def is_on_device(value: object) -> bool:
    tensor_type = getattr(sys.modules.get("torch"), "Tensor", None)
    return tensor_type is not None and isinstance(value, tensor_type) and value.is_xla


def is_parameter(tensor: object) -> bool:
    return type(tensor).__name__ == "Parameter"


def layout(tensor: Any) -> object:
    return tuple(tensor.shape), tensor.dtype


def detached_copy(tensor: Any) -> Any:
    return tensor.detach().clone()
