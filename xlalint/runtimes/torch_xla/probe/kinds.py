"""What is special to torch_xla about torch's functions, and what its own frames stand for."""

from __future__ import annotations

import re

from ...torch.probe import kinds

# XLA's CPU device has no lowering for these, and a TPU has.
HOST_ON_CPU_ALONE = re.compile(r"upsample_(nearest|bilinear)2d_backward")

INDEXING = frozenset({"__getitem__", "__setitem__", "select", "narrow"})
POWERS = frozenset({"pow", "pow_", "__pow__", "__ipow__"})

# The first that matches "path:function" holds.
FRAME_ROLES = (
    tuple(
        (role, re.compile(pattern))
        for role, pattern in (
            ("closure", r"/torch_xla/(core/xla_model.py:_run_step_closures|utils/closures.py:)"),
            ("loader", r"/torch_xla/distributed/parallel_loader.py:"),
            ("checkpoint", r"/torch_xla/(serialization.py|utils/serialization.py|testing/)"),
            ("checkpoint", r"/torch_xla/core/xla_model.py:(save|rendezvous|mesh_reduce)$"),
            ("plumbing", r"/torch_xla/(torch_xla.py|core/|_dynamo/|_internal/|debug/|_patched)"),
            ("framework", r"-packages/torch_xla/"),
        )
    )
    + kinds.FRAME_ROLES
)
