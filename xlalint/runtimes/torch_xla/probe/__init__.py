"""What `--verify` and `--profile` ask of torch_xla inside the user's program.

It is copied into an interpreter that need not have xlalint, so it imports only the standard library
and other probes. `xlalint.verify.probes.interface` says what each name here is for.
"""

from ...torch.probe import checkpoints
from ...torch.probe.checkpoints import CHECKPOINT_FILES
from . import tensors
from .device import XlaDeviceProbe as make_device_probe
from .ops import XlaOpProbe as make_op_probe
from .ranks import XlaRankProbe as make_rank_probe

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

PACKAGE = "torch_xla"
TRACERS = {"torch._dynamo": "disable"}
_MANAGER = "torch_xla.experimental.distributed_checkpoint.manager"
CHECKPOINT_URLS = (
    *checkpoints.CHECKPOINT_URLS,
    (_MANAGER, "CheckpointManager._get_path", None, "", True),
)
