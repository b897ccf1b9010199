"""Tell by a local look which accelerators there are, before any runtime loads."""

from __future__ import annotations

from pathlib import Path

from xlalint.runtimes.torch_xla.hardware import count_tpu_chips

CPU, GPU, TPU = "CPU", "GPU", "TPU"

# NVIDIA's driver, AMD's, and that of WSL.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def has(device: str) -> bool:
    if device == GPU:
        return any(Path(driver).exists() for driver in _GPU_DRIVERS)
    return count_tpu_chips() > 0 if device == TPU else device == CPU


def choose(flag: str, devices: tuple[str, ...]) -> str:
    """`devices` are those that a runtime can use, the best first."""
    return next(filter(has, devices), devices[0]) if flag == "auto" else flag.upper()


def explain_missing(flag: str, devices: tuple[str, ...], runtime: str) -> str | None:
    device = choose(flag, devices)
    if device not in devices:
        flags = " or ".join(map(str.lower, devices))
        return f"--device {flag} is not for {runtime}; give {flags}, or leave it out"
    if has(device):
        return None
    if CPU in devices:
        return f"--device {flag}, but this machine has no {device}; give --device cpu"
    return f"{runtime} needs a {device}, and this machine has none"
