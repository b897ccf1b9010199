"""Tell what a jitted function is, and what a call of it was compiled for."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ...common.probe.device import CompiledCall

_HEAVY = re.compile(r"matmul|dot|einsum|conv_|convolve|attention|scan|while|fft|solve|svd|inv$")
_TAKES_FUNCTIONS = ("scan", "while", "cond")


def name_of(jitted: Any) -> str:
    return str(getattr(jitted, "__name__", "a function"))


def is_op(jitted: Any) -> bool:
    """Whether it is one of JAX's own, as `jnp.add` is. Code outside `jit` calls them one by one."""
    if isinstance(jitted, sys.modules["jax"].stages.Compiled):
        return False
    return (getattr(jitted, "__module__", None) or "").partition(".")[0] in ("jax", "jaxlib")


def is_heavy(op: str) -> bool:
    return bool(_HEAVY.search(op))


def source_of(jitted: Any) -> str:
    info = getattr(jitted, "_jit_info", None)
    return str(getattr(info, "fun_sourceinfo", None) or name_of(jitted))


def describe(
    jitted: Any, args: Sequence[Any], kwargs: Mapping[str, Any], results: Sequence[Any]
) -> CompiledCall:
    info, function = getattr(jitted, "_jit_info", None), getattr(jitted, "_fun", None)
    numbers = {at % max(len(args), 1) for at in getattr(info, "static_argnums", ())}
    names = getattr(info, "static_argnames", ())
    parameters = [*getattr(getattr(info, "fun_signature", None), "parameters", ())]
    constants = [
        (f"`{parameters[at]}`" if at < len(parameters) else f"argument {at}", args[at])
        for at in sorted(numbers)
        if at < len(args)
    ]
    constants += ((f"`{name}`", kwargs[name]) for name in names if name in kwargs)
    traced = [each for at, each in enumerate(args) if at not in numbers]
    traced += (each for name, each in kwargs.items() if name not in names)
    leaves, structure = sys.modules["jax"].tree_util.tree_flatten(traced)
    constants.append(("a static part of an argument", structure))
    source = source_of(jitted)
    if getattr(function, "_apply_primitive", False) and name_of(jitted) not in _TAKES_FUNCTIONS:
        # JAX makes a function for each set of an op's parameters.
        constants.append((f"an argument of `{name_of(jitted)}`", function))
        function = None
    inputs = [tuple(getattr(leaf, "shape", ())) for leaf in leaves]
    outputs = [result.shape for result in results]
    return CompiledCall(source, function, is_op(jitted), inputs, outputs, constants)
