"""Calls that cannot be resolved. Unless something speaks against it, one might launch or wait."""

from __future__ import annotations

import libcst as cst

from xlalint.analysis import device, timers
from xlalint.analysis.effects import networks
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import May, Op, Weight
from xlalint.analysis.machine import Machine, calls
from xlalint.analysis.python.syntax import last_name
from xlalint.analysis.state.values import (
    Arguments,
    Bound,
    Duration,
    External,
    Function,
    Instance,
    Native,
    Network,
    Reading,
    Tensor,
    Unknown,
    Value,
    device_tensors,
    host_data,
    is_host_data,
    network_of,
    within,
)
from xlalint.models import guesses
from xlalint.models.api import Effect, Trait


@calls(Unknown)
def _unresolved(m: Machine, callee: Unknown, arguments: Arguments, node: cst.CSTNode) -> Value:
    owner = callee.owner
    m.facts.history.note_escape(arguments, callee.name or last_name(node))
    if isinstance(owner, Unknown):
        m.facts.history.unresolved_calls.add(callee.name)
    if owner and (modelled := _duck_typed(m, owner, callee.name, node)):
        return m.call(External(modelled, owner), arguments, node)
    if callee.is_data:
        return _keep(m, node, list(arguments))
    if callee.imported and callee.name[:1].isupper() and all(map(is_host_data, arguments)):
        return Unknown()  # a library's class, made from plain data
    if not any(map(can_reach_device, parts_of(arguments))) and guesses.is_bookkeeping(
        m, callee.name
    ):
        m.unknown(May.TRACE)
        timers.show(m, node, arguments)
        return Unknown()
    if computed := as_computation(m, callee.name, arguments, node):
        return computed
    if device_tensors(*arguments) and _is_network(m, callee, node):
        return networks.run(m, Network(), arguments, node)
    if m.in_network:
        m.unknown(May.TRACE)
        return Unknown()
    had_work = m.timeline.state.pending & m.timeline.ops.computed
    may_be_a_step = not (
        had_work or callee.imported or m.is_dropped(node) or all(map(is_host_data, arguments))
    )
    return anything(m, node, [*arguments, *([owner] if owner else [])], may_be_a_step=may_be_a_step)


def _is_network(m: Machine, callee: Unknown, node: cst.CSTNode) -> bool:
    if m.in_network or callee.kind == m.library.network:
        return True
    return not callee.imported and guesses.is_network(m, callee.name, last_name(node))


def parts_of(arguments: Arguments) -> list[Value]:
    return [part for value in arguments for part in within(value)]


def as_computation(m: Machine, name: str, arguments: Arguments, node: cst.CSTNode) -> Value | None:
    if not (device_tensors(*arguments) and guesses.is_computation(m, name)):
        return None
    return networks.run(m, Network(heavy=False, stateful=False), arguments, node)


def _duck_typed(m: Machine, owner: Value, method: str, node: cst.CSTNode) -> str | None:
    """The model of a method whose receiver is unknown, going by what is known of either."""
    kinds = [owner.kind] if isinstance(owner, Unknown) and owner.kind else []
    if isinstance(owner, Unknown | Instance) and not kinds:
        callee = getattr(node, "func", None)
        spelt = last_name(callee.value) if isinstance(callee, cst.Attribute) else ""
        kind = guesses.kind_of_object(m, spelt, getattr(owner, "name", ""))
        kinds = [kind] if kind else []
    for kind in (*kinds, "?"):
        if f"{kind}.{method}" in m.catalog.table:
            return f"{kind}.{method}"
    if kinds and f"{kinds[0]}.*" in m.catalog.table:
        return f"{kinds[0]}.{method}"
    if isinstance(owner, Unknown | Instance):
        for kind in (m.library.tensor, m.library.network):
            if m.catalog.table.keys() & {f"{kind}.{method}", f"{kind}.{method}".removesuffix("_")}:
                return f"{kind}.{method}"
    return None


def anything(
    m: Machine, node: cst.CSTNode, given: list[Value], *, may_be_a_step: bool = False
) -> Value:
    inputs = device_tensors(*given)
    timers.show(m, node, given)
    device.unknown_call(m, node, given, may_be_a_step=may_be_a_step)
    if not inputs:
        return Unknown()
    op = Op(m.place(node), Weight.LIGHT, "unresolved", from_unknown=True)
    result = device.new_tensor(m, m.timeline.trace(op, inputs))
    result.from_unknown = result.maybe_container = True
    return result


def _keep(m: Machine, node: cst.CSTNode, given: list[Value]) -> Value:
    device.keep(m, given)
    timers.show(m, node, given)
    return Unknown(is_data=all(map(is_host_data, given)))


@calls(Reading, Duration)
def _time_conversion(m: Machine, time: Value, arguments: Arguments, node: cst.CSTNode) -> Value:
    return time


@handles(Effect.OPAQUE)
def _opaque(m: Machine, call: Invocation) -> Value:
    if call.has(Trait.HARMLESS_ON_DATA) and all(
        is_host_data(one) for one in call.arguments if one is not call.receiver
    ):
        return host_data()
    return anything(m, call.node, list(call.arguments))


@handles(Effect.KEEP)
def _holds(m: Machine, call: Invocation) -> Value:
    return _keep(m, call.node, list(call.arguments))


def can_reach_device(value: Value) -> bool:
    if isinstance(value, Tensor):
        return value.on_device
    network = network_of(value)
    return isinstance(value, Function | Bound | Native) or bool(network and network.on_device.value)
