"""Recognise the tensors on an accelerator that launches each op at once."""

from __future__ import annotations

import sys

from ...torch.probe.tensors import detached_copy as detached_copy
from ...torch.probe.tensors import is_parameter as is_parameter
from ...torch.probe.tensors import layout as layout

DEVICE_TYPES = ("cuda", "mps", "tpu")


def is_on_device(value: object) -> bool:
    tensor_type = getattr(sys.modules.get("torch"), "Tensor", None)
    if tensor_type is None or not isinstance(value, tensor_type):
        return False
    return value.device.type in DEVICE_TYPES
