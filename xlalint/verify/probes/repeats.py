"""Put a probe around each repeat of `timeit`, which `torch.utils.benchmark` uses too."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from typing import Any

from .dispatch import Dispatcher
from .instrument import PROBES

_CALL = "_xlalint_call"


def watch_timeit(timeit: Any, probes: Dispatcher) -> None:
    construct = timeit.Timer.__init__

    @functools.wraps(construct)
    def __init__(self: Any, stmt: Any = "pass", *args: Any, **kwargs: Any) -> None:
        if callable(stmt):
            stmt = functools.partial(_repeat, probes, stmt)
        elif isinstance(stmt, str):
            stmt = _probed_source(stmt)
        construct(self, stmt, *args, **kwargs)

    timeit.Timer.__init__ = __init__


def _repeat(probes: Dispatcher, function: Callable[[], object]) -> None:
    call = probes.timed_call()
    call.result(function())
    call.end()


def _probed_source(source: str) -> str:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return source  # timeit has its own complaint
    lines = [
        f"{_CALL}.result(({ast.unparse(statement.value)}))"
        if isinstance(statement, ast.Expr)
        else ast.unparse(statement)
        for statement in tree.body
    ]
    return "\n".join([f"{_CALL} = {PROBES}.timed_call()", *lines, f"{_CALL}.end()"])
