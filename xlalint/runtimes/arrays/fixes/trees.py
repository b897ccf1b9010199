"""What a wait for one value would find in it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from xlalint.analysis.facts import Op
from xlalint.analysis.state.history import State
from xlalint.analysis.state.values import (
    External,
    Instance,
    Mapping,
    Network,
    Sequence,
    Tensor,
    Value,
)
from xlalint.fix.nodes import own_nodes
from xlalint.fix.program import Program

_TREE_BASES = ("NamedTuple", "PyTreeNode", "TrainState")
_DEQUE = re.compile("deque")
_MAX_DEPTH = 6


def is_network(value: Value) -> bool:
    return isinstance(value, Network) or (isinstance(value, Instance) and bool(value.network))


def is_tree(instance: Instance) -> bool:
    """An object of any other class may be a leaf, whose attributes nothing waits for."""
    bases = (one for one in instance.cls.bases if isinstance(one, External))
    return any(base.name.endswith(_TREE_BASES) for base in bases)


def parts(program: Program, state: State, value: Value, depth: int = _MAX_DEPTH) -> Iterator[Value]:
    """The value, and all that a library finds by looking into it."""
    yield value
    inner: list[Value] = []
    if isinstance(value, Sequence) and value.kind in (list, tuple):
        inner += program.held(value.items, state).values
    elif isinstance(value, Mapping):
        inner += program.held(value.entries, state).values()
    elif isinstance(value, Instance) and (value.network or is_tree(value)):
        public = (cell for name, cell in value.attributes.items() if not name.startswith("_"))
        inner += (program.held(cell, state) for cell in public)
    for part in inner if depth else ():
        yield from parts(program, state, part, depth - 1)


def arrays(program: Program, state: State, value: Value) -> list[Tensor]:
    return [one for one in parts(program, state, value) if type(one) is Tensor and one.on_device]


def may_hold_a_deque(program: Program, state: State, value: Value) -> bool:
    """The analysis takes one for a list. A library takes it for a leaf."""
    inner = parts(program, state, value) if program.mentions(_DEQUE) else ()
    return any(isinstance(one, Sequence) and one.kind is list for one in inner)


def gives_nothing(program: Program, op: Op) -> bool:
    """The analysis gives each op a result, though a step that updates state may return None."""
    if op.build:
        name = getattr(getattr(op.build.code, "name", None), "value", None)
        return not all(map(_returns_a_value, program.functions_named(str(name))))
    site = op.place.site
    return op.updates_weights and op.op == "update" and type(site.statement).__name__ == "Expr"


def _returns_a_value(function: ast.AST) -> bool:
    returned = (node.value for node in own_nodes(function) if isinstance(node, ast.Return))
    return any(value and not isinstance(value, ast.Constant) for value in returned)
