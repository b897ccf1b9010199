"""Ask MLX which ops are pending. Nothing here evaluates."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx

_OP = re.compile(r'\{ \d+ \[label ="(\w+)')
_GIVEN_OUTPUT = re.compile(r'-> "given(\d+)"')


class Op(NamedTuple):
    name: str
    outputs: list[int]  # their positions among the given arrays


def pending_ops(arrays: Sequence[mx.array], but_for: Sequence[mx.array] = ()) -> list[Op]:
    """What evaluating `arrays` would run after `but_for` had been evaluated, inputs first.

    An op's address does not tell it from others: the calls of a compiled function share theirs.
    """
    graph = io.StringIO()
    # The graph is written depth first, so the marker comes after all that `but_for` needs.
    given = {f"given{position}": array for position, array in enumerate(arrays)}
    mx.export_to_dot(graph, *but_for, marker=mx.arange(1), **given)
    _, *parts = _OP.split(graph.getvalue().partition('-> "marker"')[2])
    return [
        Op(name, [int(position) for position in _GIVEN_OUTPUT.findall(edges)])
        for name, edges in zip(parts[::2], parts[1::2], strict=True)
    ]


def pending_among(arrays: Sequence[mx.array], but_for: Sequence[mx.array] = ()) -> set[int]:
    """The positions of those that are pending. Of two that are one array, only the later counts."""
    return {position for op in pending_ops(arrays, but_for) for position in op.outputs}


def arrays_in(tree: object) -> list[mx.array]:
    """As `mx.eval` finds them. A module is a dict."""
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, list | tuple):
        return [array for branch in tree for array in arrays_in(branch)]
    return [tree] if isinstance(tree, mx.array) else []
