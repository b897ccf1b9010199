"""What `--verify` and `--profile` ask of JAX inside the user's program.

`xlalint.verify.probes.interface` says what each name here is for.
"""

import functools
import re

from ...common.probe.ops import CallProbe
from . import tensors
from .device import JaxDeviceProbe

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

PACKAGE = "jax"
TRACERS: dict[str, str] = {}  # JAX traces a function by running it, probes and all
CHECKPOINT_FILES = CHECKPOINT_URLS = ()

_FRAME_ROLES = (
    ("checkpoint", re.compile(r"-packages/(orbax/|flax/(serialization|training/checkpoints).py)")),
    ("plumbing", re.compile(r"/jax/_src/|-packages/(jax|jaxlib|jaxtyping)/")),
    ("plumbing", re.compile(r"-packages/(flax/nnx/transforms/|equinox/_(jit|module|ad|vmap))")),
    ("framework", re.compile(r"-packages/(flax|optax|equinox|torchax|torch)/")),
)

make_device_probe = functools.cache(JaxDeviceProbe)
make_rank_probe = None


def make_op_probe() -> CallProbe:
    return CallProbe(make_device_probe(), tensors.is_on_device, _FRAME_ROLES)
