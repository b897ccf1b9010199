"""The names that advice and fixes write, and those that a fix looks for around a finding."""

from __future__ import annotations

import re
from collections.abc import Sequence

from xlalint.models.runtime import ApiStyle, KnownCalls
from xlalint.runtimes.torch_xla.table import PACKAGE

XLA_MODEL = f"{PACKAGE}.core.xla_model"
XLA_MODEL_ALIAS = "xm"
XLA_MODEL_SPARE_ALIAS = "xla_model"
XLA_MODEL_PRIVATE_ALIAS = "_xm"

SYNC = f"{PACKAGE}.sync"
MARK_STEP = f"{XLA_MODEL}.mark_step"
BARRIERS = (SYNC, MARK_STEP)
WAIT = f"{XLA_MODEL}.wait_device_ops"
REAL_DEVICES = f"{XLA_MODEL}.xla_real_devices"
OWN_DEVICE = {SYNC: f"{PACKAGE}.device", MARK_STEP: f"{XLA_MODEL}.xla_device"}
ADD_STEP_CLOSURE = f"{XLA_MODEL}.add_step_closure"
# A file that uses one of these has a torch_xla with `sync`.
_NEW_GENERATION = frozenset(f"{PACKAGE}.{name}" for name in ("device", "launch", "step", "compile"))

WAITING_ARGUMENT = "wait=True"
# Inside a profiler span, a barrier that resets the scope raises an error. Before 2.8, only
# `mark_step` takes this argument.
SCOPE_KEEPING_ARGUMENT = "reset_scope=False"
CLOSURE_ARGUMENTS_KEYWORD = "args"
OPTIMIZER_STEP = "optimizer_step"
OPTIMIZER_BARRIER_KEYWORD = "barrier"

# True of every process that has XLA tensors, and it imports nothing.
IS_LOADED = f'"{PACKAGE}" in sys.modules'
# Tests for the XLA device: on a tensor, on what may be something else, and on a device or its name.
TENSOR_TEST = "{}.is_xla"
OBJECT_TEST = 'getattr({}, "is_xla", False)'
DEVICE_TEST = 'str({}).startswith("xla")'
ASKS_FOR_XLA = re.compile(  # as `ast.unparse` writes those, and the like
    r"[\w.]+\.is_xla|getattr\(\w+, 'is_xla', False\)|str\([\w.]+\)\.startswith\('xla'\)|"
    r"[\w.]+\.type == 'xla'"
)
LAUNCH_AND_WAIT = re.compile(r"wait=True.*wait_device_ops")

SPMD = re.compile(r"use_spmd|XLA_USE_SPMD|mark_sharding")

# Calls, by their last name.
BARRIER_BLOCKS = frozenset({"step", "compile"})
CALLS_WITHOUT_TENSOR_RESULT = frozenset({"print", "size"})
SCALAR_CALLS = frozenset({"item", "len", "float", "int"})
CONVERSIONS = frozenset({"item", "tolist", "cpu", "numpy", "detach", "format"})
REDUCTIONS = frozenset({"sum", "mean", "norm", "max", "min"})
DETACH = "detach"

KNOWN_CALLS = KnownCalls(
    barriers=frozenset({"sync", "mark_step"}),
    for_effect=frozenset(
        {"sync", "mark_step", "backward", "step", OPTIMIZER_STEP, "wait_device_ops", "print"}
    ),
    collectives=frozenset(
        {OPTIMIZER_STEP, "reduce_gradients", "rendezvous", "mesh_reduce"}
        | {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "collective_permute"}
    ),
    launchers=frozenset({"launch", "spawn", "notebook_launcher"}),
    compilers=frozenset({"compile", "script", "trace", "optimize", "export", "scan", "while_loop"}),
    same_on_every_rank=frozenset(
        {"world_size", "xrt_world_size", "get_world_size", "is_available", "xla_device", "device"}
        | {"is_torch_xla_available", "is_torch_tpu_available"}
    ),
    several_ranks=re.compile(
        r"launch|spawn|notebook_launcher|xla_multiprocessing|data_parallel|init_process_group|"
        r"(get_)?(local_|global_|node_)?(rank|ordinal)|is_master_ordinal|(xrt_|get_)?world_size|"
        r"(LOCAL_)?(RANK|WORLD_SIZE)|process_(index|count)|host_index|is_(local_)?main_process|"
        r"DistributedSampler|DistributedDataParallel|\w*FullyShardedDataParallel|Accelerator|"
        r"PartialState|Fabric|LightningModule|TrainingArguments|is_global_zero|rank_zero_only|"
        r"rendezvous|mesh_reduce|all_reduce|all_gather|reduce_scatter|all_to_all|collective_permute"
    ),
    seeded=re.compile(r"manual_seed(_all)?|set_seed|seed_everything|set_rng_state"),
    half_precision=re.compile(r"b?float16|half|autocast|XLA_(USE|DOWNCAST)_[BF]+P?16|bf16(-\w+)?"),
)


def _style(barrier: str) -> ApiStyle:
    wait = "`xm.wait_device_ops()`"
    return ApiStyle(wait, f"`{barrier}(wait=True)` and {wait}", barrier, "xm.add_step_closure")


CLASSIC = _style("xm.mark_step")
MODERN = _style("torch_xla.sync")


def style_of(used: Sequence[str]) -> ApiStyle:
    """From each use of a dotted name. The barrier says more than how the device is got."""
    if SYNC in used or MARK_STEP in used:
        is_modern = used.count(SYNC) >= used.count(MARK_STEP)
    else:
        uses_old = any(name.startswith(XLA_MODEL) for name in used)
        is_modern = not _NEW_GENERATION.isdisjoint(used) or not uses_old
    return MODERN if is_modern else CLASSIC
