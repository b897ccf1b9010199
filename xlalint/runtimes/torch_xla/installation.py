"""How torch_xla is installed, how it is given its device, and what it prints when it fails.

`xlalint.verify.plan.installation` says what each public name here is for.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from xlalint.runtimes.torch_xla import hardware, neuron
from xlalint.runtimes.torch_xla.hardware import CPU, DEVICE_VARIABLE, NEURON, TPU

_TORCH = "torch"
_LIBTPU = "libtpu"
_LIBNEURON = "libneuronxla"  # with no TPU, torch_xla takes NEURON wherever this is installed

TITLE = "PyTorch/XLA"
PACKAGE = MODULE = "torch_xla"
IMPORTS = (PACKAGE, "torch_neuronx")
PACKAGES = (_TORCH, PACKAGE, _LIBTPU, _LIBNEURON)
BUNDLED = {_LIBTPU: (PACKAGE, "lib/libtpu.so")}
COMPILE_CACHES = {
    "XLA_PERSISTENT_CACHE_PATH": r"[0-9a-f]{16,}",
    "JAX_COMPILATION_CACHE_DIR": r".*-(cache|atime)",  # JAX compiles its Pallas kernels
}

DEVICE_NOUN = "XLA device"
BARRIER_NOUN = "barrier"
COMPILE_NOUN = "compile"
ACCELERATORS = (TPU,)
CPU_DEVICE = CPU
CPU_TITLE = "XLA's CPU device"
CPU_CAVEAT = "The counts hold on any XLA device. The times are this CPU's, not a TPU's."
ONE_DEVICE = {"CPU_NUM_DEVICES": "1"}
ADVICE = {
    "shape": "keep the shape fixed: pad on the host to one size or a few, or keep a buffer of "
    "the full size, write into it with `index_copy_`, and mask what is unused",
    "value": "make the value an input of the graph: pass it as a tensor, and for an index use "
    "`index_select` or `index_copy_` with `torch.tensor([i], device=device)`",
    "count": "trace the same ops in every step: loop a fixed number of times, and mask the rest",
    "library change": "each size compiles once, so pad the inputs to one length, and warm up with "
    "the longest call that you will make. To compile less, the loop needs fixed shapes",
    "fallback": "write it with ops that stay on the device, or do it before the upload",
    "shape read": "keep the shape fixed: mask with `torch.where` or `masked_fill`, or give a size",
    "library read": "look for an option or another class that reads nothing. If there is none, "
    "call `torch_xla.sync()` before each read, as from a callback, so that the work runs only once",
}

_TPU_HELD = re.compile(
    r"TPU is already in use|libtpu\.so (is )?already in use|libtpu multi-process lockfile"
    r"|/dev/(accel|vfio).*(Device or resource busy|Operation not permitted)"
)
_TPU_HOLDER = re.compile(r"(?:pid:?|process) (\d+)")


def explain_missing_device(flag: str) -> str | None:
    if flag == "gpu":
        return f"--device gpu is not for {TITLE}; give tpu, neuron or cpu, or leave it out"
    requested = os.environ.get(DEVICE_VARIABLE)
    return hardware.explain_missing_tpu(flag, requested, hardware.count_tpu_chips())


def choose_device(flag: str, versions: Mapping[str, str]) -> str:
    requested, chips = os.environ.get(DEVICE_VARIABLE), hardware.count_tpu_chips()
    return hardware.choose_device(flag, requested, chips, has_neuron=_LIBNEURON in versions)


def explain_bad_packages(python: str, versions: Mapping[str, str], device: str) -> str | None:
    torch = _release(versions.get(_TORCH, ""))
    if PACKAGE not in versions:
        wanted = f"`torch_xla=={torch}.*`" if torch else "torch and torch_xla of one release"
        return (
            f"{python} has no torch_xla; install {wanted}, "
            "or name an interpreter that has it with --python"
        )
    torch_xla = _release(versions[PACKAGE])
    if _TORCH not in versions or (torch and torch_xla and torch != torch_xla):
        return _mismatch(versions)
    if device.startswith(TPU) and not (_LIBTPU in versions or "TPU_LIBRARY_PATH" in os.environ):
        return f"{python} has no libtpu; install `torch_xla[tpu]`, or give --device cpu"
    if device == NEURON and _LIBNEURON not in versions:
        return f"{python} has no {_LIBNEURON}; install it, or give --device cpu"
    return None


def prepare_run(
    device: str, folder: Path, has_overlay: bool
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    # Without a TPU there is no metadata server to ask.
    initial = {} if hardware.count_tpu_chips() else {"TPU_SKIP_MDS_QUERY": "1"}
    pinned, cut_out = {DEVICE_VARIABLE: device}, {}
    if device == NEURON:
        neuron.prepare_cache(folder / "neuron", has_overlay)
        pinned[neuron.CACHE_VARIABLE] = str(folder / "neuron")
        cut_out[neuron.FLAGS_VARIABLE] = neuron.CACHE_FLAG
    return initial, pinned, cut_out


def explain_import_failure(message: str, versions: Mapping[str, str]) -> str:
    if library := re.search(r"libpython[\d.]+so[\d.]*", message):
        return (
            f"torch_xla cannot find {library[0]}; use a Python built with a shared library, "
            "or put the folder that has it on LD_LIBRARY_PATH"
        )
    if "undefined symbol" in message:
        return _mismatch(versions)
    return f"cannot import torch_xla: {message.splitlines()[0]}"


def explain_busy_device(output: str) -> str | None:
    for line in output.splitlines():
        if _TPU_HELD.search(line):
            holder = f" (pid {match[1]})" if (match := _TPU_HOLDER.search(line)) else ""
            return f"the TPU is held by another process{holder}; end it, or give --device cpu"
    return None


def explain_early_finish(device: str) -> str | None:
    return None


def _mismatch(versions: Mapping[str, str]) -> str:
    torch, wanted = versions.get(_TORCH, "not installed"), _release(versions[PACKAGE])
    advice = f"install `torch=={wanted}.*`" if wanted else "install the torch it was built with"
    return f"torch_xla {versions[PACKAGE]} does not match its torch ({torch}); {advice}"


def _release(version: str) -> str:
    """Such as "2.9", or "" for a version that is not known."""
    match = re.match(r"\d+\.\d+", version)
    return match[0] if match else ""
