"""How MLX is installed, how it is given its device, and what it prints when it fails.

`xlalint.verify.plan.installation` says what each public name here is for.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from xlalint.runtimes.common import hardware
from xlalint.runtimes.common.hardware import CPU, GPU

_DEVICES = (GPU, CPU)
_ON_CPU_VARIABLE = "XLALINT_MLX_ON_CPU"  # the probe reads it

TITLE = "MLX"
PACKAGE = "mlx"
MODULE = "mlx.core"
IMPORTS = ("mlx", "mlx_lm", "mlx_vlm")
PACKAGES = (PACKAGE,)
BUNDLED: dict[str, tuple[str, str]] = {}
COMPILE_CACHES: dict[str, str] = {}

DEVICE_NOUN = "MLX device"
BARRIER_NOUN = "full evaluation"
COMPILE_NOUN = "compile"
ACCELERATORS = (GPU, "Metal")
CPU_DEVICE = CPU
CPU_TITLE = "MLX's CPU device"
CPU_CAVEAT = "What is pending holds on any MLX device. The times are this CPU's, not a GPU's."
ONE_DEVICE: dict[str, str] = {}
ADVICE = {
    "shape": "keep the shape fixed by padding, or give `mx.compile` the option `shapeless=True`",
    "value": "pass the value as an `mx.array`: a Python number is a constant of the trace",
    "rebuilt": "call `mx.compile` once, before the loop",
    "library change": "each size is traced once, so pad the inputs to one length",
    "warm-up": "call it once before the timer, with the same shapes, and `mx.eval` the result",
    "traced clock": "read the clock around the call of the compiled function, and `mx.eval` its "
    "result",
    "dropped": "`mx.eval` the result in each repeat, or keep all the results and evaluate those",
    "growth": "end each pass with an `mx.eval` of all that it carries on, such as "
    "`mx.eval(model.parameters(), optimizer.state)`",
}


def explain_missing_device(flag: str) -> str | None:
    return hardware.explain_missing(flag, _DEVICES, TITLE)


def choose_device(flag: str, versions: Mapping[str, str]) -> str:
    return hardware.choose(flag, _DEVICES)


def explain_bad_packages(python: str, versions: Mapping[str, str], device: str) -> str | None:
    if PACKAGE in versions:
        return None
    return (
        f"{python} has no mlx; install `mlx[{'cpu' if device == CPU else 'cuda'}]`, "
        "or name an interpreter that has it with --python"
    )


def prepare_run(
    device: str, folder: Path, has_overlay: bool
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    return {}, {_ON_CPU_VARIABLE: "1"} if device == CPU else {}, {}


def explain_import_failure(message: str, versions: Mapping[str, str]) -> str:
    if "libmlx" in message:
        return "mlx has no backend; install `mlx[cpu]` or `mlx[cuda]`"
    return f"cannot import mlx: {message.splitlines()[0]}"


def explain_busy_device(output: str) -> str | None:
    return None


def explain_early_finish(device: str) -> str | None:
    return "MLX does not say when a launch has finished"
