"""What `--verify` and `--profile` ask of MLX inside the user's program.

`xlalint.verify.probes.interface` says what each name here is for.
"""

import functools
import re

from ...common.probe.ops import CallProbe
from . import tensors
from .device import MlxDeviceProbe

__all__ = [
    "CHECKPOINT_FILES",
    "CHECKPOINT_URLS",
    "PACKAGE",
    "TRACERS",
    "make_device_probe",
    "make_op_probe",
    "make_rank_probe",
    "tensors",
]

PACKAGE = "mlx.core"
TRACERS: dict[str, str] = {}  # MLX traces a function by running it, probes and all
CHECKPOINT_FILES = (
    (PACKAGE, "save_safetensors", 0, "file", True),
    (PACKAGE, "save_gguf", 0, "file", True),
    (PACKAGE, "load", 0, "file", False),
)
CHECKPOINT_URLS = ()

_FRAME_ROLES = (
    ("checkpoint", re.compile(r"-packages/mlx/nn/layers/base.py:(save|load)_weights$")),
    ("plumbing", re.compile(r"-packages/mlx/")),
)

make_device_probe = functools.cache(MlxDeviceProbe)
make_rank_probe = None


def make_op_probe() -> CallProbe:
    return CallProbe(make_device_probe(), tensors.is_on_device, _FRAME_ROLES)
