"""Building, running and inspecting networks."""

from __future__ import annotations

import functools

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.effects import devices, hooks, placement
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.facts import ReadKind, Weight
from xlalint.analysis.machine import Machine, calls
from xlalint.analysis.places import LoopKind
from xlalint.analysis.python import attributes, containers, iteration
from xlalint.analysis.state.joins import mapping, sequence
from xlalint.analysis.state.values import (
    ANY_KEY,
    NONE,
    Arguments,
    Constant,
    Instance,
    Mapping,
    Native,
    Network,
    Stream,
    Tensor,
    Unknown,
    Value,
    constant,
    device_tensors,
    host_data,
    host_tensor,
    network_of,
    within,
)
from xlalint.models.api import Effect, Trait
from xlalint.models.vocabulary import LOADER_NAME, NETWORK_NAME
from xlalint.runtimes.torch import table as torch


@handles(Effect.NETWORK)
def _network(m: Machine, call: Invocation) -> Value:
    # Two layers of one kind and size compile to the same graph.
    sizes = tuple(constant(value) for value in call.arguments.positional)
    network = Network(
        (call.name, sizes) if call.name.startswith(torch.LAYERS) else Network().op,
        call.has(Trait.HEAVY),
        call.has(Trait.STATEFUL),
        call.has(Trait.REDUCES) and not call.arguments.keywords.keys() & torch.DIMENSION_KEYWORDS,
        call.has(Trait.MAY_READ),
    )
    if call.has(Trait.OF_LAYERS):
        network.layers = tuple(
            part for value in call.arguments.positional for part in within(value)
        )
        if not network.layers:
            return Network()
    named = call.arguments.keywords.get(torch.DEVICE_KEYWORD)
    if devices.is_accelerator(m, named) if named else m.default_on_device.value:
        placement.move_to_device(m, network)
        if network.heavy:
            device.may_draw(m)
            initial = device.trace(m, call.node, call.op, [], Weight.FACTORY)
            m.store.set(m.timeline.weights, m.timeline.weights.value | initial.lineage.value)
    return network


@handles(Effect.KERNEL)
def _kernel(m: Machine, call: Invocation) -> Value:
    def compiled(arguments: Arguments, node: cst.CSTNode) -> Value:
        function = next(iter(arguments.positional), None)
        if function is None:  # it was given only options
            return Native(compiled)
        return Network((call.name, function), stateful=call.has(Trait.STATEFUL))

    return compiled(call.arguments, call.node)


@handles(Effect.NETWORK_LIST)
def _network_list(m: Machine, call: Invocation) -> Value:
    given = call.get(call.api.subject)
    if isinstance(given, Mapping):
        return given
    items = containers.items_of(given or sequence([]))
    return sequence(items.values, exact=items.exact, over=LoopKind.STRUCTURE)


@handles(Effect.WRAP_NETWORK)
def _wrap(m: Machine, call: Invocation) -> Value:
    wrapped = (
        placement.move_to_device(m, call.subject) if call.has(Trait.TO_DEVICE) else call.subject
    )
    if call.has(Trait.MARKS_STEP):
        m.timeline.maybe_barrier(m.place(call.node))  # its options can put the barrier off
    return wrapped


@calls(Network, Tensor)
def _call_network(m: Machine, callee: Value, arguments: Arguments, node: cst.CSTNode) -> Value:
    if (
        isinstance(callee, Tensor)
        and (callee.from_unknown or not callee.on_device)
        and not device_tensors(*arguments)
    ):
        return m.call(Unknown(is_data=not callee.on_device), arguments, node)
    if isinstance(callee, Tensor) and callee.lineage.value.own and not device_tensors(*arguments):
        return Unknown()  # a method of an output, and not a network
    network = network_of(callee)
    if network is None:
        return Unknown()
    return hooks.around(m, network, arguments, node, lambda: run(m, network, arguments, node))


def run(m: Machine, network: Network, arguments: Arguments, node: cst.CSTNode) -> Value:
    inputs = device_tensors(*arguments)
    if not inputs and not network.on_device.value:
        m.timeline.stir()
        return device.compute(m, node, network.op, list(arguments))
    _note_run(m)
    if network.layers:
        value = next(iter(arguments), NONE)
        with m.running_network():
            for layer in network.layers:
                value = m.call(layer, Arguments([value]), node)
        if device_tensors(value):
            return value
    if network.may_read and inputs:
        m.timeline.maybe_read(m.place(node), inputs[0])
    if _may_draw(network):
        device.may_draw(m)
    if network.heavy:
        inputs = [*inputs, device.shared_tensor(m, m.timeline.weights)]
    weight = Weight.HEAVY if network.heavy else Weight.LIGHT
    op = (network.op, m.timeline.grad_enabled.value)
    shape = () if network.reduces else None
    result = device.trace(m, node, op, inputs, weight, shape, network=network)
    result.maybe_container = not isinstance(network.op, tuple)
    if network.stateful and network.training.value:
        device.keep(m, [result])
    return result


def _may_draw(network: Network) -> bool:
    """Dropout draws in training mode, and a network whose code is not followed may have some."""
    is_layer = isinstance(network.op, tuple)
    return network.training.value and (not is_layer or bool(torch.MAY_DRAW.search(str(network.op))))


def _note_run(m: Machine) -> None:
    for one in m.iterations:
        one.loop.runs_network = True


@calls(Instance)
def _call_instance(m: Machine, callee: Instance, arguments: Arguments, node: cst.CSTNode) -> Value:
    method = attributes.defined(m, callee, "__call__", node)
    network = callee.network
    if method or not network:
        return m.call(method or Unknown(), arguments, node)
    given = arguments.positional
    if network.on_device.value and given and isinstance(given[0], Unknown):
        arguments = Arguments([device.upload(m), *given[1:]], arguments.keywords, arguments.open)
    on_device = network.on_device.value or bool(device_tensors(*arguments))
    if not on_device and not m.assumes_device:
        # Its forward pass is of no interest, and may be most of a library.
        m.timeline.stir()
        return device.compute(m, node, network.op, list(arguments))
    forward = functools.partial(_forward, m, callee, arguments, node, on_device=on_device)
    return hooks.around(m, network, arguments, node, forward)


def _forward(
    m: Machine, callee: Instance, arguments: Arguments, node: cst.CSTNode, *, on_device: bool
) -> Value:
    network = callee.network
    assert network
    result: Value = Unknown()
    if forward := attributes.defined(m, callee, torch.FORWARD, node):
        with m.running_network():
            result = m.call(forward, arguments, node)
    if on_device and (isinstance(result, Unknown) or getattr(result, "from_unknown", False)):
        return run(
            m, Network(on_device=network.on_device, training=network.training), arguments, node
        )
    return result


def _layers(value: Value, seen: set[Value]) -> list[Network]:
    found = []
    for part in within(value):
        if part not in seen and (network := network_of(part)):
            seen.add(part)
            found.append(network)
            for inner in part.parts() if isinstance(part, Instance) else network.layers:
                found += _layers(inner, seen)
    return found


@handles(Effect.TRAINING_MODE)
def _training_mode(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    if isinstance(subject, Unknown):
        # `trainer.train()` is something else altogether.
        if call.api.value and not looks_like_network(subject):
            return m.call(Unknown(), call.arguments, call.node)
        subject.kind = torch.NETWORK
    for network in _layers(subject, set()):
        m.store.set(network.training, call.switched_on is not False)
    return subject


def looks_like_network(value: Unknown) -> bool:
    return value.kind == torch.NETWORK or bool(NETWORK_NAME.search(value.name))


def _each(call: Invocation, value: Value) -> Value:
    return sequence([host_data(), value], kind=tuple) if call.has(Trait.NAMED) else value


@handles(Effect.PARAMETERS)
def _parameters(m: Machine, call: Invocation) -> Value:
    network = network_of(call.subject)
    if isinstance(call.subject, Unknown) and not call.has(Trait.AS_DICT):
        call.subject.kind = torch.NETWORK
    parameter: Value = Unknown()
    if network:
        parameter = (
            device.shared_tensor(m, m.timeline.weights)
            if network.on_device.value
            else host_tensor()
        )
    if call.has(Trait.AS_DICT):
        return mapping({ANY_KEY: parameter})
    return sequence([_each(call, parameter)], exact=False, over=LoopKind.STRUCTURE)


@handles(Effect.CHILDREN)
def _children(m: Machine, call: Invocation) -> Value:
    is_data = isinstance(call.subject, Unknown) and call.subject.is_data
    whole = call.subject if isinstance(call.subject, Network | Instance) else None
    return Stream(LoopKind.STRUCTURE, lambda: _each(call, Unknown(is_data=is_data, owner=whole)))


@handles(Effect.REGISTER)
def _register(m: Machine, call: Invocation) -> Value:
    given = call.arguments.positional
    if call.api.value:
        given = [given[0], Constant(call.api.value), *given[1:]]
    if len(given) > 2:
        attributes.put(m, given[0], str(constant(given[1], str)), given[2])
    return NONE


@handles(Effect.GENERATE)
def _generate(m: Machine, call: Invocation) -> Value:
    network, given = (
        network_of(call.subject),
        Arguments(call.arguments.positional[1:], call.arguments.keywords),
    )
    if not network or not (network.on_device.value or device_tensors(*given)):
        return m.call(Unknown(), call.arguments, call.node)
    result = run(m, Network(op="generate", on_device=network.on_device), given, call.node)
    device.read(m, call.node, result, ReadKind.CHECKPOINT)
    device.blur(m, call.node, call.arguments)
    return result


@handles(Effect.PREPARED)
def _on_device(m: Machine, call: Invocation) -> Value:
    """What a framework prepared is a network, an optimizer or a loader: its name may say which."""
    subject = call.subject
    if isinstance(subject, Unknown) and looks_like_network(subject):
        return device.upload(m)
    if isinstance(subject, Unknown) and LOADER_NAME.search(subject.name):
        return iteration.device_loader(m)
    return subject
