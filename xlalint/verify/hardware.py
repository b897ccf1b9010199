"""Choose the device by a local look, before torch_xla loads."""

from __future__ import annotations

import os
from pathlib import Path

from xlalint.runtimes.torch_xla.installation import (
    CPU,
    DEVICE_VARIABLE,
    NEURON,
    TPU,
    TPU_CHIPS,
    TPU_VENDOR,
    VARIABLES_WITHOUT_TPU,
)
from xlalint.verify.errors import CannotVerify

_PCI_DEVICES = Path("/sys/bus/pci/devices")


def count_tpu_chips(pci_devices: Path = _PCI_DEVICES) -> int:
    return sum(
        _read(folder / "vendor") == TPU_VENDOR and _read(folder / "device") in TPU_CHIPS
        for folder in pci_devices.glob("*")
    )


def choose_device(flag: str, requested: str | None, chips: int, has_neuron: bool = False) -> str:
    """`requested` is the device that the environment names. `auto` chooses as torch_xla does."""
    if flag == "auto":
        device = requested or (TPU if chips else NEURON if has_neuron else CPU)
        origin = f"{DEVICE_VARIABLE}={device}"
    else:
        device, origin = flag.upper(), f"--device {flag}"
    if device.startswith(TPU) and not chips:
        raise CannotVerify(
            f"{origin}, but this machine has no TPU; run on a TPU VM, or give --device cpu"
        )
    return device


def device_environment(flag: str, has_neuron: bool) -> dict[str, str]:
    chips = count_tpu_chips()
    device = choose_device(flag, os.environ.get(DEVICE_VARIABLE), chips, has_neuron)
    return {DEVICE_VARIABLE: device, **({} if chips else VARIABLES_WITHOUT_TPU)}


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="ascii").strip()
    except (OSError, UnicodeError):
        return ""
