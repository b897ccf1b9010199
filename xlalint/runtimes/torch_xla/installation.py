"""How torch_xla is installed, how it chooses its device, and what it prints when it fails."""

from __future__ import annotations

import re

TORCH = "torch"
LIBTPU = "libtpu"
TPU_REQUIREMENT = "torch_xla[tpu]"
LIBTPU_VARIABLE = "TPU_LIBRARY_PATH"

DEVICE_VARIABLE = "PJRT_DEVICE"
CPU = "CPU"
TPU = "TPU"
NEURON = "NEURON"
# Without a TPU there is no metadata server to ask.
VARIABLES_WITHOUT_TPU = {"TPU_SKIP_MDS_QUERY": "1"}
# The PCI ids that torch_xla looks for, in `_internal/tpu.py`.
TPU_VENDOR = "0x1ae0"
TPU_CHIPS = frozenset({"0x0027", "0x0056", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076"})

# With no TPU, torch_xla takes NEURON wherever this package is installed.
LIBNEURON = "libneuronxla"
NEURON_CACHE_VARIABLE = "NEURON_COMPILE_CACHE_URL"
NEURON_FLAGS_VARIABLE = "NEURON_CC_FLAGS"  # its `--cache_dir` overrides the other variable
NEURON_DEFAULT_CACHE = "/var/tmp/neuron-compile-cache"
NEURON_ENTRIES = "neuronxcc-*/MODULE_*"
NEURON_FINISHED = "model.done"

TPU_HELD = re.compile(
    r"TPU is already in use|libtpu\.so (is )?already in use|libtpu multi-process lockfile"
    r"|/dev/(accel|vfio).*(Device or resource busy|Operation not permitted)"
)
TPU_HOLDER = re.compile(r"(?:pid:?|process) (\d+)")

# `torch_xla.launch` runs its ranks in a process pool, and `torchrun` has an error of its own.
RANK_DIED = "BrokenProcessPool"
RANK_RAISED = "_RemoteTraceback"
WORKER_FAILED = "ChildFailedError"
