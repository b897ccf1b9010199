"""What a library's call leaves in the graph, and whether it runs on the host instead."""

from __future__ import annotations

from collections.abc import Iterator

from xlalint.analysis import changes, device
from xlalint.analysis.effects.library import OBSERVERS, Invocation
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.values import (
    Constant,
    Network,
    Tensor,
    Unknown,
    Value,
    device_tensors,
    flattened,
    network_of,
    variations,
)
from xlalint.analysis.variation import NUMBERS, Variations, merged
from xlalint.models.lowering import Baked, BakedArgument, Option, Phase


@OBSERVERS.append
def _bake_arguments(m: Machine, call: Invocation, result: Value) -> None:
    rows = m.runtime.lowering.baked.get(call.name)
    if not (rows and isinstance(result, Tensor)):
        return
    for row in rows:
        found = _variations(call, row)
        is_traced = result.on_device and not result.from_unknown
        if is_traced:
            changes.bake(m, call.node, row.becomes, found, row.advice)
        # With no barriers, it also compiles the function that it is given to.
        if (
            row.becomes is Baked.SHAPE
            and row.on_host_too
            and not (is_traced and m.runtime.has_barriers)
        ):
            result.varies = merged(result.varies + changes.shaped_by(m, call.node, found))


def _variations(call: Invocation, row: BakedArgument) -> Variations:
    given = list(_given(call, row))
    if row.is_span:
        lower, upper = [Constant(0), Constant(0), *given[:2]][-2:]
        becomes, found = changes.of_span(lower, upper, surely=True)
        return found if (becomes is Baked.SHAPE) == (row.becomes is Baked.SHAPE) else ()
    parts = [part for part in flattened(given) if isinstance(part, Unknown)]
    if row.becomes is Baked.SHAPE:
        return variations(changes.SIZES if row.takes_only_numbers else NUMBERS, *parts)
    return variations(NUMBERS, *(one for one in parts if one.is_data or row.takes_only_numbers))


def _given(call: Invocation, row: BakedArgument) -> Iterator[Value]:
    if row.and_rest:
        yield from call.arguments.positional[row.parameter.position :]
        if named := call.arguments.keywords.get(row.parameter.keyword):
            yield named
    elif value := call.get(row.parameter):
        yield value


@OBSERVERS.append
def _fall_back(m: Machine, call: Invocation, result: Value) -> None:
    row = m.runtime.lowering.host_ops.get(call.name)
    if not row or row.only_on_cpu or any(_holds(call, one) is not False for one in row.unless):
        return
    if row.when and not any(_holds(call, one) for one in row.when):
        return
    if not isinstance(result, Tensor) and (layer := network_of(result)):
        if isinstance(result, Network):
            layer.host_op = call.op, m.site(call.node), row
        return
    inputs = [one for one in device_tensors(*call.arguments) if not one.from_unknown]
    if inputs:
        device.fall_back(m, call.node, call.op, m.site(call.node), row, result)
        if row.phase is Phase.ANY:
            device.maybe_read(m, call.node, inputs[0])


def _holds(call: Invocation, option: Option) -> bool | None:
    """None if the argument is not known."""
    given = call.get(option.parameter)
    if given is None:
        return None if call.arguments.open else False
    if not isinstance(given, Constant):
        return True if option.unless and option.values == (None,) and _is_object(given) else None
    return (given.value in option.values) != option.unless


def _is_object(value: Value) -> bool:
    """A caller's unknown may be None, and what a library has just made is not."""
    return not isinstance(value, Unknown) or (value.is_data and not value.owner)
