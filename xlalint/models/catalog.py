"""Look a dotted name up in the models."""

from __future__ import annotations

import functools
import re
import sys
from pathlib import Path

from xlalint.models import frameworks, python
from xlalint.models.api import Api, Effect, Table, Trait
from xlalint.options import AnalysisOptions
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch_xla import table as torch_xla

TABLE: Table = {**python.TABLE, **torch.TABLE, **torch_xla.TABLE, **frameworks.TABLE}

# The models of these hold even inside their own repositories.
ALWAYS_MODELLED = frozenset({"torch", torch_xla.PACKAGE, *sys.stdlib_module_names})

SKETCHED_PACKAGES = frozenset(
    name.partition(".")[0]
    for name in (*frameworks.SKETCHES, *(pattern[0] for pattern in frameworks.SKETCH_PATTERNS))
)


@functools.cache
def lookup(name: str) -> Api | None:
    """The entry for the name itself, or else the nearest `prefix.*`."""
    if name in TABLE:
        return TABLE[name]
    package, _, rest = name.partition(".")
    for owner, pattern, api in frameworks.PATTERNS:
        if owner == package and re.fullmatch(pattern, rest):
            return api
    prefix = name
    while prefix := prefix.rpartition(".")[0]:
        if wildcard := TABLE.get(f"{prefix}.*"):
            return wildcard
    return None


@functools.cache
def packages() -> frozenset[str]:
    """The top-level packages that have models."""
    return frozenset(name.partition(".")[0] for name in (*TABLE, *frameworks.SKETCHES))


def stays_on_host(name: str) -> bool:
    api = lookup(name)
    return api is not None and api.effect in (Effect.HOST, Effect.DATA, Effect.METADATA)


def is_metadata(attribute: str) -> bool:
    """Whether an attribute of this name is plain data on a tensor, as `shape` is."""
    api = TABLE.get(f"{torch.TENSOR}.{attribute}")
    return api == Api(Effect.METADATA, Trait.ATTRIBUTE)


@functools.cache
def declared(options: AnalysisOptions) -> dict[str, str]:
    """For each function that the user vouches for, the entry that says what it does."""
    return {
        **dict.fromkeys(options.barriers, "declared.barrier"),
        **dict.fromkeys(options.waits, "declared.wait"),
        **dict.fromkeys({*options.barriers} & {*options.waits}, "declared.barrier_and_wait"),
        **dict.fromkeys(options.reads, "declared.read"),
        **dict.fromkeys(options.devices, "declared.device"),
    }


@functools.cache
def sketch_of(name: str) -> tuple[Path, str] | None:
    """The sketch file that stands in for a library's class or function, and its name there."""
    found = frameworks.SKETCHES.get(name)
    package, _, rest = name.partition(".")
    for owner, pattern, sketch in frameworks.SKETCH_PATTERNS:
        if owner == package and re.fullmatch(pattern, rest):
            found = sketch
    if found is None:
        return None
    return Path(__file__).with_name("sketches") / f"{found[0]}.sketch", found[1]
