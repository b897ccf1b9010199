"""Tell what a jitted function is, and what a call of it was compiled for."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ...common.probe.device import FunctionCompile

BUILT_AT = "_xlalint_built_at"  # an attribute that each jitted function is given

_OP_KINDS = (
    ("heavy", re.compile(r"matmul|dot|einsum|conv_|convolve|attention|scan|while|fft|solve|svd")),
    ("view", re.compile(r"convert_element_type|reshape|squeeze|slice|unstack|copy|stage|^_?take")),
    ("factory", re.compile(r"broadcast_in_dim|iota|threefry|random_|_normal|_uniform|_randint")),
)
_TAKES_FUNCTIONS = ("scan", "while", "cond")


def name_of(jitted: Any) -> str:
    return str(getattr(jitted, "__name__", "a function"))


def is_op(jitted: Any) -> bool:
    """Whether it is one of JAX's own, as `jnp.add` is. Code outside `jit` calls them one by one."""
    if isinstance(jitted, sys.modules["jax"].stages.Compiled):
        return False
    return (getattr(jitted, "__module__", None) or "").partition(".")[0] in ("jax", "jaxlib")


@functools.cache
def kind_of(op: str) -> str:
    return next((kind for kind, pattern in _OP_KINDS if pattern.search(op)), "light")


def source_of(jitted: Any) -> str:
    info = getattr(jitted, "_jit_info", None)
    return str(getattr(info, "fun_sourceinfo", None) or name_of(jitted))


def _dtype_of(leaf: Any) -> str:
    name = str(getattr(leaf, "dtype", type(leaf).__name__))
    return f"weak {name}" if getattr(leaf, "weak_type", False) else name


def describe(
    jitted: Any, args: Sequence[Any], kwargs: Mapping[str, Any], results: Sequence[Any]
) -> FunctionCompile:
    info, function = getattr(jitted, "_jit_info", None), getattr(jitted, "_fun", None)
    numbers = {at + len(args) * (at < 0) for at in getattr(info, "static_argnums", ())}
    names = getattr(info, "static_argnames", ())
    parameters = [*getattr(getattr(info, "fun_signature", None), "parameters", ())]
    constants = [
        (f"`{parameters[at]}`" if at < len(parameters) else f"argument {at}", args[at])
        for at in sorted(numbers)
        if 0 <= at < len(args)
    ]
    constants += ((f"`{name}`", kwargs[name]) for name in names if name in kwargs)
    traced = [each for at, each in enumerate(args) if at not in numbers]
    traced += (each for name, each in kwargs.items() if name not in names)
    leaves, structure = sys.modules["jax"].tree_util.tree_flatten(traced)
    constants.append(("a static part of an argument", structure))
    constants.append(("a dtype", tuple(map(_dtype_of, leaves))))
    source = source_of(jitted)
    if getattr(function, "_apply_primitive", False) and name_of(jitted) not in _TAKES_FUNCTIONS:
        # JAX makes a function for each set of an op's parameters.
        constants.append((f"an argument of `{name_of(jitted)}`", function))
        function = None
    inputs = [tuple(getattr(leaf, "shape", ())) for leaf in leaves]
    outputs = [result.shape for result in results]
    built_at = getattr(jitted, BUILT_AT, None)
    return FunctionCompile(source, function, built_at, is_op(jitted), inputs, outputs, constants)
