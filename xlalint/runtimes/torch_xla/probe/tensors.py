"""Recognise XLA tensors."""

from __future__ import annotations

import sys

from ...torch.probe.tensors import detached_copy as detached_copy
from ...torch.probe.tensors import is_parameter as is_parameter
from ...torch.probe.tensors import layout as layout


def is_on_device(value: object) -> bool:
    tensor_type = getattr(sys.modules.get("torch"), "Tensor", None)
    return tensor_type is not None and isinstance(value, tensor_type) and value.is_xla
