"""How JAX is installed, how it is given its device, and what it prints when it fails.

`xlalint.verify.plan.installation` says what each public name here is for.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from xlalint.runtimes.common import hardware
from xlalint.runtimes.common.hardware import CPU, GPU, TPU

_DEVICES = (TPU, GPU, CPU)
_PLATFORMS = "JAX_PLATFORMS"
_GPU_PLATFORMS = ("cuda", "rocm")
_PLUGINS = {
    TPU: ("libtpu",),
    GPU: ("jax_cuda12_plugin", "jax_cuda13_plugin", "jax_rocm60_plugin", "jax_rocm7_plugin"),
}
_EXTRAS = {TPU: "jax[tpu]", GPU: "jax[cuda12]"}
_BUSY = re.compile(r"TPU is already in use|libtpu\.so (is )?already in use|multi-process lockfile")

TITLE = "JAX"
PACKAGE = MODULE = "jax"
IMPORTS = ("jax", "flax", "optax", "equinox", "haiku", "torchax")
PACKAGES = (PACKAGE, "jaxlib", *_PLUGINS[TPU], *_PLUGINS[GPU])
BUNDLED: dict[str, tuple[str, str]] = {}
COMPILE_CACHES = {"JAX_COMPILATION_CACHE_DIR": r".*-(cache|atime)"}

DEVICE_NOUN = "JAX device"
BARRIER_NOUN = "launch"
COMPILE_NOUN = "compile"
ACCELERATORS = (TPU, GPU)
CPU_DEVICE = CPU
CPU_TITLE = "JAX's CPU device"
CPU_CAVEAT = (
    "The times are this CPU's, not an accelerator's. "
    "Here JAX runs a small call inline, so a timer that does not wait may miss nothing."
)
ONE_DEVICE: dict[str, str] = {}
ADVICE = {
    "shape": "keep the shape fixed: pad to one size or a few, or keep a buffer of the full size, "
    "write into it with `.at[i].set`, and mask what is unused",
    "value": "let the value be traced: take it out of the static arguments, or pass it as an array",
    "rebuilt": "build the function once, before the loop, and pass it what changes as an argument",
    "library change": "each size compiles once, so pad the inputs to one length, and warm up with "
    "the longest call that you will make",
    "warm-up": "call it once before the timer, with the same shapes and dtypes, and wait for the "
    "result with `jax.block_until_ready`",
    "traced clock": "read the clock around the call of the jitted function, and wait for its "
    "result with `jax.block_until_ready`",
}


def explain_missing_device(flag: str) -> str | None:
    return hardware.explain_missing(flag, _DEVICES, TITLE)


def choose_device(flag: str, versions: Mapping[str, str]) -> str:
    """`auto` chooses as JAX does."""
    if flag != "auto":
        return flag.upper()
    usable = (each for each in _PLUGINS if hardware.has(each) and _has_plugin(each, versions))
    return _requested_device() or next(usable, CPU)


def explain_bad_packages(python: str, versions: Mapping[str, str], device: str) -> str | None:
    if PACKAGE not in versions:
        return f"{python} has no jax; install it, or name an interpreter that has it with --python"
    if device in _PLUGINS and device != _requested_device() and not _has_plugin(device, versions):
        return (
            f"the JAX of {python} cannot use a {device}; "
            f"install `{_EXTRAS[device]}`, or give --device cpu"
        )
    return None


def prepare_run(
    device: str, folder: Path, has_overlay: bool
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    if device == _requested_device():
        return {}, {_PLATFORMS: os.environ[_PLATFORMS]}, {}
    # With no platform named, JAX takes the GPU by whichever plugin it has.
    return {}, {_PLATFORMS: {CPU: "cpu", TPU: "tpu,cpu"}.get(device, "")}, {}


def explain_import_failure(message: str, versions: Mapping[str, str]) -> str:
    return f"cannot import jax: {message.splitlines()[0]}"


def explain_busy_device(output: str) -> str | None:
    held = "the TPU is held by another process; end it, or give --device cpu"
    return held if _BUSY.search(output) else None


def explain_early_finish(device: str) -> str | None:
    return "on the CPU, JAX runs some calls inline" if device == CPU else None


def _has_plugin(device: str, versions: Mapping[str, str]) -> bool:
    return not versions.keys().isdisjoint(_PLUGINS[device])


def _requested_device() -> str:
    platform = os.environ.get(_PLATFORMS, "").partition(",")[0].strip()
    return GPU if platform in _GPU_PLATFORMS else platform.upper()
