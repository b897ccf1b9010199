"""Name the parameters of networks, and the state of optimizers.

The analysis has one state for all weights, so it is the syntax that tells whose are updated.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from xlalint.analysis.facts import Op
from xlalint.analysis.state.values import Network, Sequence, Unknown
from xlalint.fix.document import find
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Moment, Point
from xlalint.runtimes.arrays.fixes import holders, trees
from xlalint.runtimes.arrays.fixes.holders import Variable
from xlalint.runtimes.arrays.fixes.writer import Due, Result
from xlalint.runtimes.mlx.table import OPTIMIZER


def weights_at(point: Point, moment: Moment, due: Due) -> Iterator[Result]:
    state = moment.earliest
    unfinished = state.work.pending | state.work.in_flight
    own, graph = state.weights.own & unfinished, state.weights.graph & unfinished
    if not own:
        return
    updates = [op for op in point.facts.events.of(Op, 0, state.events) if op.updates_weights]
    updates = [op for op in updates if graph >> op.index & 1]
    pairs = list(_updated_here(point, updates))
    variables = list(holders.variables(point, moment))

    def result(name: str, text: str) -> Result:
        return Result(text, (), own, graph | own, name)

    networks = [one.text for one in variables if _has_weights(point, moment, one)]
    if pairs and len(pairs) == len(updates):
        networks = list(dict.fromkeys(network for _, network in pairs))
    for name in networks:
        # `mx.eval` takes a network too, and passes over a None in its place.
        is_sure = any(name == network for _, network in pairs) or _is_always_made(point, name)
        yield result(name, f"{name}.parameters()" if is_sure else name)
    optimizers = [one.text for one in variables if _is_optimizer(point, one)]
    for name in dict.fromkeys([optimizer for optimizer, _ in pairs] or optimizers):
        if networks and updates:
            yield result(name, f"{name}.state")
    if not networks:
        yield from (result(one.text, one.text) for one in variables if _is_state(point, one))


def _updated_here(point: Point, updates: list[Op]) -> Iterator[tuple[str, str]]:
    """The two variables of each `optimizer.update(model, grads)` in the point's own scope."""
    for op in updates:
        document, call = find(op.place.site)
        if (
            document is point.document
            and document.scope(call) is document.scope(point.statement)
            and isinstance(call, ast.Call)
            and isinstance(call.func, ast.Attribute)
            and call.func.attr == "update"
            and len(call.args) == 2
        ):
            pair = ast.unparse(call.func.value), ast.unparse(call.args[0])
            if all(part.isidentifier() for text in pair for part in text.split(".")):
                yield pair


def _has_weights(point: Point, moment: Moment, variable: Variable) -> bool:
    """A kernel of the user's own is modelled as a layer."""
    parts = trees.parts(point.program, moment.earliest, variable.value)
    return any(
        trees.is_network(one)
        and not (isinstance(one, Network) and "kernel" in str(one.op))
        and not (isinstance(one, Network) and not one.heavy)
        for one in parts
    )


def _is_always_made(point: Point, name: str) -> bool:
    """Whether it is a network each time, and no other path gives it anything else."""
    values = holders.assigned_values(point, name)
    return all(value is None or isinstance(value, ast.Call) for value in values) and all(
        trees.is_network(holders.value_of(point, moment, name)) for moment in point.moments
    )


def _is_optimizer(point: Point, variable: Variable) -> bool:
    """A schedule comes from the same module, and has no state."""
    name = variable.text

    def is_one(each: Variable) -> bool:
        return (
            each.text == name and isinstance(each.value, Unknown) and each.value.kind == OPTIMIZER
        )

    if not is_one(variable):
        return False
    made = [callee_name(value) for value in holders.assigned_values(point, name)]
    is_used_as_one = f"{name}.update(" in point.document.source.text
    is_made_as_one = bool(made) and all(callee[:1].isupper() for callee in made)
    is_given = all(value is None for value in holders.assigned_values(point, name))
    return (is_made_as_one or (is_given and is_used_as_one)) and all(
        any(map(is_one, holders.variables(point, moment))) for moment in point.moments
    )


def _is_state(point: Point, variable: Variable) -> bool:
    """As `[model.state, optimizer.state]` is. What `parameters()` once gave is out of date."""
    values = holders.assigned_values(point, variable.text)
    return (
        isinstance(variable.value, Sequence)
        and bool(values)
        and all(value and ".state" in ast.unparse(value) for value in values)
    )
