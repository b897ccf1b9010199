"""Calls that cannot be resolved. Unless something speaks against it, one might launch or wait."""

from __future__ import annotations

import functools

import libcst as cst

from xlalint.analysis import device, timers
from xlalint.analysis.effects import networks
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.facts import Op, Weight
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
from xlalint.models import catalog, vocabulary
from xlalint.models.api import Effect, Trait
from xlalint.runtimes.torch import table as torch


@calls(Unknown)
def _unresolved(m: Machine, callee: Unknown, arguments: Arguments, node: cst.CSTNode) -> Value:
    owner = callee.owner
    m.history.note_escape(arguments, callee.name or last_name(node))
    if isinstance(owner, Unknown):
        m.history.unresolved_calls.add(callee.name)
    if owner and (modelled := _duck_typed(owner, callee.name, node)):
        return m.call(External(modelled, owner), arguments, node)
    if callee.is_data:
        return _keep(m, node, list(arguments))
    if callee.imported and callee.name[:1].isupper() and all(map(is_host_data, arguments)):
        return Unknown()  # a library's class, made from plain data
    if vocabulary.BOOKKEEPING_NAME.fullmatch(callee.name) and not any(
        map(can_reach_device, parts_of(arguments))
    ):
        m.timeline.stir()
        timers.show(m, node, arguments)
        return Unknown()
    if computed := as_computation(m, callee.name, arguments, node):
        return computed
    names = (callee.name, last_name(node))
    is_named_as_network = not callee.imported and any(map(vocabulary.NETWORK_NAME.search, names))
    if m.networks_running or is_named_as_network or callee.kind == torch.NETWORK:
        if device_tensors(*arguments):
            return networks.run(m, Network(), arguments, node)
        if m.networks_running:
            m.timeline.stir()
            return Unknown()
    had_work = m.timeline.pending & m.timeline.ops.computed
    result = anything(m, node, [*arguments, *([owner] if owner else [])])
    if (
        not had_work
        and not callee.imported
        and not m.is_dropped(node)
        and any(not is_host_data(one) for one in arguments)
    ):
        m.store.set(m.timeline.presumed, m.place(node))
    return result


def parts_of(arguments: Arguments) -> list[Value]:
    return [part for value in arguments for part in within(value)]


def as_computation(m: Machine, name: str, arguments: Arguments, node: cst.CSTNode) -> Value | None:
    if not (vocabulary.COMPUTATION_NAME.search(name) and device_tensors(*arguments)):
        return None
    return networks.run(m, Network(heavy=False, stateful=False), arguments, node)


def _duck_typed(owner: Value, method: str, node: cst.CSTNode) -> str | None:
    """The model of a method whose receiver is unknown, going by what is known of either."""
    kinds = [owner.kind] if isinstance(owner, Unknown) and owner.kind else []
    if isinstance(owner, Unknown | Instance) and not kinds:
        callee = getattr(node, "func", None)
        kinds = _kinds_named(
            last_name(callee.value) if isinstance(callee, cst.Attribute) else "",
            getattr(owner, "name", ""),
        )
    for kind in (*kinds, "?"):
        if f"{kind}.{method}" in catalog.TABLE:
            return f"{kind}.{method}"
    if kinds and f"{kinds[0]}.*" in catalog.TABLE:
        return f"{kinds[0]}.{method}"
    if isinstance(owner, Unknown | Instance):
        for kind in (torch.TENSOR, torch.NETWORK):
            if catalog.TABLE.keys() & {f"{kind}.{method}", f"{kind}.{method}".removesuffix("_")}:
                return f"{kind}.{method}"
    return None


@functools.lru_cache(4096)
def _kinds_named(*names: str) -> list[str]:
    return [kind for pattern, kind in vocabulary.KINDS_BY_NAME if any(map(pattern.search, names))]


def anything(m: Machine, node: cst.CSTNode, given: list[Value]) -> Value:
    inputs = device_tensors(*given)
    timers.show(m, node, given)
    device.blur(m, node, given)
    if not inputs:
        return Unknown()
    work = Op(m.place(node), Weight.LIGHT, "unresolved")
    result = device.new_tensor(m, m.timeline.trace(work, inputs, from_unknown=True))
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
