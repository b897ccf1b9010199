"""Find a runtime's side of the verifier, by the runtime's name.

A runtime can be verified if `xlalint/runtimes/NAME/` has the module `installation`, which is
described here, and the package `probe`, which `xlalint.verify.probes.interface` describes.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, cast

from xlalint import runtimes

_FIRST = ("torch_xla", "jax", "mlx")


class Installation(Protocol):
    """It never imports the runtime: only one process at a time may be able to use the device.

    `flag` is the value of `--device`. Each `explain_` gives a line that names a cause and a remedy,
    or None if nothing is wrong.
    """

    TITLE: str
    PACKAGE: str  # an interpreter that has this one is preferred
    MODULE: str  # a program that uses the runtime has loaded this one
    IMPORTS: Sequence[str]  # packages whose import suggests that it will
    PACKAGES: Sequence[str]  # those whose versions are checked and reported
    BUNDLED: Mapping[str, tuple[str, str]]  # one of them may come as this file of another package
    COMPILE_CACHES: Mapping[str, str]  # the variable that names each, and a pattern for its entries

    DEVICE_NOUN: str  # completes "nothing was read from the ..."
    BARRIER_NOUN: str  # for what keeps a loop's graph from growing, after "a"
    COMPILE_NOUN: str  # for what only a first run pays
    ACCELERATORS: Sequence[str]  # a program that tests for such a word may act otherwise on the CPU
    CPU_DEVICE: str  # empty if the runtime shows nothing on a CPU
    CPU_TITLE: str
    CPU_CAVEAT: str
    ONE_DEVICE: Mapping[str, str]  # the variables that give a process just one CPU device
    # What `--profile` advises, for those of these keys that the runtime's rules need: "shape",
    # "value", "count", "rebuilt", "library change", "fallback", "shape read" and "library read".
    # With no barriers, also "warm-up", "traced clock", "dropped" and "growth".
    ADVICE: Mapping[str, str]

    def explain_missing_device(self, flag: str) -> str | None: ...

    def choose_device(self, flag: str, versions: Mapping[str, str]) -> str: ...

    def explain_bad_packages(
        self, python: str, versions: Mapping[str, str], device: str
    ) -> str | None: ...

    def prepare_run(
        self, device: str, folder: Path, has_overlay: bool
    ) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
        """The variables that a run starts with, then `pinned` and `cut_out` for its `Plan`.

        All the runs may keep files in `folder`.
        """

    def explain_import_failure(self, message: str, versions: Mapping[str, str]) -> str: ...

    def explain_busy_device(self, output: str) -> str | None: ...

    def explain_early_finish(self, device: str) -> str | None:
        """Why work that nothing waited for may seem finished here, though it is not elsewhere."""


@functools.cache
def probe_folders() -> Mapping[str, Path]:
    """By the name of their runtime."""
    markers = sorted(Path(runtimes.__file__).parent.glob("*/probe/__init__.py"))
    return {marker.parents[1].name: marker.parent for marker in markers}


@functools.cache
def verifiable_runtimes() -> Sequence[str]:
    """A probe with no `installation` beside it is a part that other probes share.

    Each may import those after it and not use them, as a JAX program takes a loader from torch.
    """
    folders = probe_folders().items()
    names = [name for name, probe in folders if probe.with_name("installation.py").is_file()]
    return [*(name for name in _FIRST if name in names), *sorted({*names} - {*_FIRST})]


def installation_of(runtime: str) -> Installation:
    module = importlib.import_module(f"{runtimes.__name__}.{runtime}.installation")
    return cast(Installation, module)
