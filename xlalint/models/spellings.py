"""The names that a fix writes, and those that it looks for in the code around a finding."""

from __future__ import annotations

import re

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
NEW_GENERATION = frozenset(f"{PACKAGE}.{name}" for name in ("device", "launch", "step", "compile"))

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

# Calls, by their last name.
BARRIER_BLOCKS = frozenset({"step", "compile"})
BARRIER_CALLS = frozenset({"sync", "mark_step"})
CALLS_FOR_EFFECT = BARRIER_CALLS | {"backward", "step", OPTIMIZER_STEP, "wait_device_ops", "print"}
COLLECTIVES = frozenset(
    {OPTIMIZER_STEP, "reduce_gradients", "rendezvous", "mesh_reduce"}
    | {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "collective_permute"}
)
LAUNCHERS = frozenset({"launch", "spawn", "notebook_launcher"})  # a process or thread a rank
COMPILERS = frozenset({"compile", "script", "trace", "optimize", "export", "scan", "while_loop"})
COMMAND_LINE_RUNNERS = frozenset({"Fire", "CLI"})  # they call the function once, from the top
OPTION_PARSERS = frozenset({"parse_args", "parse_known_args"})
MUTATORS = frozenset(
    {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}
)
# Given arguments that are the same on every rank, these give a result that is too.
SAME_ON_EVERY_RANK = frozenset(
    {"range", "len", "int", "float", "str", "bool", "min", "max", "abs", "round", "isinstance"}
    | {"list", "tuple", "sorted", "reversed", "enumerate", "zip", "islice", "count", "tqdm"}
    | {"trange", "world_size", "xrt_world_size", "get_world_size", "is_available", "getattr"}
    | {"is_torch_xla_available", "is_torch_tpu_available", "xla_device", "device", "hasattr"}
)
CALLS_WITHOUT_TENSOR_RESULT = frozenset({"print", "size"})
SCALAR_CALLS = frozenset({"item", "len", "float", "int"})
CONVERSIONS = frozenset({"item", "tolist", "cpu", "numpy", "detach", "format"})
REDUCTIONS = frozenset({"sum", "mean", "norm", "max", "min"})
DETACH = "detach"
LOGGERS = frozenset(
    {"print", "master_print", "debug", "info", "warning", "error", "log", "write"}
    | {"add_scalar", "add_scalars", "set_description", "set_postfix"}
)

# A test for XLA compares with one of the strings, or is a flag that has one of the words and
# nothing else but fillers.
DEVICE_WORDS = frozenset({"xla", "tpu"})
DEVICE_STRINGS = DEVICE_WORDS | {PACKAGE, "xla:"}
FILLER_WORDS = frozenset(
    {"is", "has", "have", "use", "using", "on", "with", "run", "torch", "pytorch"}
    | {"available", "enabled", "found", "installed", "imported", "device", "mode", "flag"}
)
BARRIER_WORDS = re.compile(r"sync|mark.?step|barrier", re.IGNORECASE)
RANK_TEST = re.compile(
    r"master|ordinal|(?<![a-z])rank(?![a-z])|main_process|process_index|process_zero|global_zero",
    re.IGNORECASE,
)

# Any of these words, in a name or a string, shows that a program may have the trait.
SEVERAL_RANKS = re.compile(
    r"launch|spawn|notebook_launcher|xla_multiprocessing|data_parallel|init_process_group|"
    r"(get_)?(local_|global_|node_)?(rank|ordinal)|is_master_ordinal|(xrt_|get_)?world_size|"
    r"(LOCAL_)?(RANK|WORLD_SIZE)|process_(index|count)|host_index|is_(local_)?main_process|"
    r"DistributedSampler|DistributedDataParallel|\w*FullyShardedDataParallel|Accelerator|"
    r"PartialState|Fabric|LightningModule|TrainingArguments|is_global_zero|rank_zero_only|"
    r"rendezvous|mesh_reduce|all_reduce|all_gather|reduce_scatter|all_to_all|collective_permute"
)
SPMD = re.compile(r"use_spmd|XLA_USE_SPMD|mark_sharding")
SEEDED = re.compile(r"manual_seed(_all)?|set_seed|seed_everything|set_rng_state")
HALF_PRECISION = re.compile(r"b?float16|half|autocast|XLA_(USE|DOWNCAST)_[BF]+P?16|bf16(-\w+)?")
