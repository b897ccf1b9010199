"""One folder for each runtime, and one for each tensor library that runtimes share."""

import functools
import operator

from xlalint.models.catalog import Catalog
from xlalint.models.runtime import Runtime
from xlalint.runtimes.torch_xla.runtime import TORCH_XLA

RUNTIMES: list[Runtime] = [TORCH_XLA]


@functools.cache
def all_models() -> Catalog:
    """Of every runtime, for telling a library's name from a module of the project."""
    return functools.reduce(operator.or_, (runtime.catalog for runtime in RUNTIMES))
