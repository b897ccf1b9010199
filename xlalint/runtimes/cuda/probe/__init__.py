"""What `--verify` and `--profile` ask of torch's own accelerators inside the user's program.

`xlalint.verify.probes.interface` says what each name here is for.
"""

import functools

from ...common.probe.ops import CallProbe
from ...torch.probe.checkpoints import CHECKPOINT_FILES, CHECKPOINT_URLS
from ...torch.probe.kinds import FRAME_ROLES
from . import tensors
from .device import CudaDeviceProbe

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

PACKAGE = "torch"
TRACERS = {"torch._dynamo": "disable"}

make_device_probe = functools.cache(CudaDeviceProbe)
make_rank_probe = None


def make_op_probe() -> CallProbe:
    return CallProbe(make_device_probe(), tensors.is_on_device, FRAME_ROLES)
