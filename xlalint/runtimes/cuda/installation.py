"""How torch comes to a device that launches each op at once, and what it prints when it fails.

MPS is among those, but needs macOS, where no program is replayed.
`xlalint.verify.plan.installation` says what each public name here is for.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from xlalint.runtimes.common import hardware
from xlalint.runtimes.common.hardware import GPU, TPU

_DEVICES = (GPU, TPU)
_TORCH_TPU = "torch_tpu"
_FAILURES = {
    "another process holds the GPU; end it": r"CUDA-capable device\(s\) is/are busy",
    "torch cannot reach the GPU; see that `torch.cuda.is_available()` is true": (
        r"Torch not compiled with CUDA|Found no NVIDIA driver|No (CUDA|HIP) GPUs are available"
    ),
}

TITLE = "CUDA"
PACKAGE = MODULE = "torch"
IMPORTS = (PACKAGE, _TORCH_TPU)
PACKAGES = (PACKAGE, _TORCH_TPU)
BUNDLED: dict[str, tuple[str, str]] = {}
COMPILE_CACHES: dict[str, str] = {}

DEVICE_NOUN = "GPU"
BARRIER_NOUN = "launch"
COMPILE_NOUN = "first-use stall"
ACCELERATORS: tuple[str, ...] = ()
CPU_DEVICE = CPU_TITLE = CPU_CAVEAT = ""
ONE_DEVICE: dict[str, str] = {}
ADVICE = {"warm-up": "run the same work once before the timer, and synchronize after it"}


def explain_missing_device(flag: str) -> str | None:
    if flag == "cpu":
        return "on the CPU torch finishes each op before it returns, so a CUDA timer needs a GPU"
    return hardware.explain_missing(flag, _DEVICES, TITLE)


def choose_device(flag: str, versions: Mapping[str, str]) -> str:
    return hardware.choose(flag, _DEVICES)


def explain_bad_packages(python: str, versions: Mapping[str, str], device: str) -> str | None:
    if PACKAGE not in versions:
        return (
            f"{python} has no torch; install it, or name an interpreter that has it with --python"
        )
    if device == TPU and _TORCH_TPU not in versions:
        return f"CUDA needs a GPU, and {python} has no {_TORCH_TPU} to use the TPU with"
    if device == GPU and versions[PACKAGE].endswith("+cpu"):
        return f"the torch of {python} is built for the CPU alone; install one for CUDA"
    return None


def prepare_run(
    device: str, folder: Path, has_overlay: bool
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    return {}, {}, {}


def explain_import_failure(message: str, versions: Mapping[str, str]) -> str:
    return f"cannot import torch: {message.splitlines()[0]}"


def explain_busy_device(output: str) -> str | None:
    return next((cause for cause, text in _FAILURES.items() if re.search(text, output)), None)


def explain_early_finish(device: str) -> str | None:
    return None
