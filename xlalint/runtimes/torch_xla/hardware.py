"""Choose the device by a local look, before torch_xla loads."""

from __future__ import annotations

from pathlib import Path

DEVICE_VARIABLE = "PJRT_DEVICE"
CPU = "CPU"
TPU = "TPU"
NEURON = "NEURON"

_PCI_DEVICES = Path("/sys/bus/pci/devices")
# The ids that torch_xla looks for, in `_internal/tpu.py`.
_TPU_VENDOR = "0x1ae0"
_TPU_CHIPS = frozenset({"0x0027", "0x0056", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076"})


def count_tpu_chips(pci_devices: Path = _PCI_DEVICES) -> int:
    return sum(
        _read(folder / "vendor") == _TPU_VENDOR and _read(folder / "device") in _TPU_CHIPS
        for folder in pci_devices.glob("*")
    )


def choose_device(flag: str, requested: str | None, chips: int, has_neuron: bool = False) -> str:
    """`requested` is the device that the environment names. `auto` chooses as torch_xla does."""
    if flag != "auto":
        return flag.upper()
    return requested or (TPU if chips else NEURON if has_neuron else CPU)


def explain_missing_tpu(flag: str, requested: str | None, chips: int) -> str | None:
    device = choose_device(flag, requested, chips)
    if chips or not device.startswith(TPU):
        return None
    origin = f"{DEVICE_VARIABLE}={device}" if flag == "auto" else f"--device {flag}"
    return f"{origin}, but this machine has no TPU; run on a TPU VM, or give --device cpu"


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="ascii").strip()
    except (OSError, UnicodeError):
        return ""
