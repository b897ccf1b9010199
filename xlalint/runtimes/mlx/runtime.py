"""MLX, which runs an array's work only when that array is asked for."""

from __future__ import annotations

import re

from xlalint.models import python
from xlalint.models.runtime import (
    ApiStyle,
    DeviceNames,
    Evidence,
    FirstRun,
    KnownCalls,
    Launches,
    Runtime,
    Trigger,
    importing,
    matching,
)
from xlalint.runtimes.arrays import table as arrays
from xlalint.runtimes.mlx import table

_IMPORTS_MLX = importing("mlx", "mlx_lm")
_WORK_IN_A_LOOP = Trigger(
    "mlx op",
    matching(
        ("mx.", "mlx.", "nn.", "optim", "_grad"), r"\b(?:mx|mlx|nn|optim\w*)\.|value_and_grad"
    ),
    _IMPORTS_MLX,
    needs_loop=True,
)
_EVAL = "`mx.eval(result)`"

MLX = Runtime(
    name="mlx",
    folder="mlx",
    launches=Launches.ON_DEMAND,
    library=table.LIBRARY,
    catalog=python.CATALOG | table.CATALOG,
    device=DeviceNames("MLX", "gpu", "gpu", re.compile("mlx"), "mlx|gpu|metal", "mlx|gpu|metal"),
    evidence=Evidence(
        package="mlx",
        barrier_names=re.compile(r"^(?:mx|mlx\.core)\.(?:async_)?eval$|(?<![a-z])sync"),
        aware_packages=re.compile(r"^mlx_"),
        is_imported=_IMPORTS_MLX,
        triggers=(python.CLOCK, _WORK_IN_A_LOOP),
    ),
    style=ApiStyle(_EVAL, _EVAL, "mx.eval"),
    first_run=FirstRun.NOTHING_ELSE,
    lowering=python.LOWERING | table.LOWERING,
    handlers=arrays.HANDLERS,
    calls=KnownCalls(
        collectives=frozenset({"all_sum", "all_gather", "all_max", "all_min", "average_gradients"}),
        compilers=frozenset({"compile", "export_function"}),
        same_on_every_rank=frozenset({"size", "is_available"}),
        several_ranks=re.compile(r"distributed|average_gradients"),
    ),
    fixes="xlalint.runtimes.mlx.fixes",
)
