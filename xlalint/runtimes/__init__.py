"""One folder for each runtime, and one for each tensor library that runtimes share."""

import functools
import operator

from xlalint.models.catalog import Catalog
from xlalint.models.runtime import Runtime
from xlalint.options import AnalysisOptions
from xlalint.runtimes.cuda.runtime import CUDA, MPS, TORCH_TPU
from xlalint.runtimes.jax.runtime import JAX, TORCHAX
from xlalint.runtimes.mlx.runtime import MLX
from xlalint.runtimes.torch_xla.runtime import TORCH_XLA

# A line that is wrong on several gets the finding of the first.
RUNTIMES: list[Runtime] = [TORCH_XLA, JAX, TORCHAX, MLX, CUDA, MPS, TORCH_TPU]


def chosen(options: AnalysisOptions) -> list[Runtime]:
    return [one for one in RUNTIMES if options.runtimes is None or one.name in options.runtimes]


@functools.cache
def all_models() -> Catalog:
    """Of every runtime, for telling a library's name from a module of the project."""
    return functools.reduce(operator.or_, (runtime.catalog for runtime in RUNTIMES))
