"""Measure each entry of a runtime's model, and print the results as JSON."""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import importlib
import io
import json
import os
import pkgutil
import tempfile
import warnings
from pathlib import Path

import numpy as np

from tests.oracle.runtimes.models.calls import CANNOT_RUN, MEMBERS, PATTERN_MEMBERS
from tests.oracle.runtimes.models.checks import CHECKS
from tests.oracle.runtimes.models.entry import Entry
from xlalint.models.api import Effect
from xlalint.runtimes.arrays.table import ArrayEffect


def _measure(entry: Entry) -> str:
    for pattern, reason in CANNOT_RUN.items():
        if fnmatch.fnmatchcase(entry.name, pattern.replace("?", "[?]")):
            return f"skipped: {reason}"
    if entry.api.effect is ArrayEffect.PURE_LIBRARY:
        return "skipped: it is another package"
    if entry.name in MEMBERS:
        entry.name = entry.name.removesuffix("*") + MEMBERS[entry.name]
    try:
        if entry.name.endswith("*"):
            pkgutil.resolve_name(entry.name.removesuffix(".*"))
            return "ok" if entry.api.effect is Effect.OPAQUE else "skipped: no member stands for it"
        _ = entry.target
    except (AttributeError, ImportError):
        return "absent"
    assert entry.api.effect in CHECKS, f"{entry.api.effect} has no check"
    CHECKS[entry.api.effect](entry)
    return "ok"


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("runtime", choices=PATTERN_MEMBERS)
    runtime = parser.parse_args().runtime
    os.environ["JAX_PLATFORMS"] = "cpu"
    device = importlib.import_module(f"{__package__}.{runtime}_device")
    catalog = importlib.import_module(f"xlalint.runtimes.{runtime}.table").CATALOG
    warnings.simplefilter("ignore")
    results = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        np.save(Path(folder, "saved.npy"), device.HOST)
        for name in (*catalog.table, *PATTERN_MEMBERS[runtime]):
            try:
                results[name] = _measure(Entry(name, catalog.lookup(name), device, Path(folder)))
            except Exception as error:
                results[name] = f"{type(error).__name__}: {str(error)[:150]}"
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
