"""Building networks, running them and updating their weights."""

from __future__ import annotations

from xlalint.analysis import device, trees
from xlalint.analysis.effects import networks
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.effects.unresolved import by_library
from xlalint.analysis.events import NetworkPlaced, Op, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.joins import mapping, sequence
from xlalint.analysis.state.values import (
    ANY_KEY,
    Arguments,
    Network,
    Provenance,
    Unknown,
    Value,
    constant,
    device_tensors,
    flattened,
    host_data,
    network_of,
)
from xlalint.models.api import Trait
from xlalint.runtimes.arrays.table import PURE_OBJECT, ArrayEffect


@handles(ArrayEffect.LAYER)
def _layer(m: Machine, call: Invocation) -> Value:
    layer = device.placed_network(m)
    if call.has(Trait.OF_LAYERS):
        layer.layers = tuple(flattened(call.arguments.positional))
        return layer
    # Two layers of one kind and size compile to the same thing.
    layer.op = call.name, tuple(constant(value) for value in call.arguments.positional)
    layer.heavy = call.has(Trait.HEAVY)
    if not m.in_network:
        m.timeline.record(NetworkPlaced(m.place()))
        if call.has(Trait.RANDOM):
            drawn = device.trace(m, call.node, call.op, [], Weight.FACTORY)
            m.store.set(m.timeline.weights, m.timeline.weights.value | drawn.lineage.value)
            m.store.set(layer.weights or m.timeline.weights, drawn.lineage.value)
    return layer


@handles(ArrayEffect.LOAD_NETWORK)
def _load(m: Machine, call: Invocation) -> Value:
    m.note_device_use()
    m.timeline.record(NetworkPlaced(m.place()))
    return sequence([device.placed_network(m), host_data()], kind=tuple)


def _is_of_a_network(m: Machine, call: Invocation) -> bool:
    """Pandas and many others have methods of these names too."""
    return bool(network_of(call.subject)) or any(
        not one.from_unknown for one in trees.tensors(m, call.arguments)
    )


@handles(ArrayEffect.INITIALISE)
def _initialise(m: Machine, call: Invocation) -> Value:
    """It runs the network op by op, which compiles those ops."""
    if not _is_of_a_network(m, call):
        return by_library(m, call)
    m.timeline.record(NetworkPlaced(m.place()))
    op = Network().op, m.path.grad_enabled.value
    m.timeline.precompile(Op(m.place(call.node), Weight.HEAVY, op))
    parameters = device.trace(m, call.node, call.op, [], Weight.FILL)
    parameters.maybe_container = True
    return parameters


@handles(ArrayEffect.APPLY)
def _apply(m: Machine, call: Invocation) -> Value:
    if not (_is_of_a_network(m, call) or networks.looks_like_network(m, call.subject)):
        return by_library(m, call)
    return networks.run(
        m, device.placed_network(m), Arguments([*trees.inputs(m, call.arguments)]), call.node
    )


@handles(ArrayEffect.PURE_LIBRARY)
def _pure_library(m: Machine, call: Invocation) -> Value:
    inputs = [one for one in device_tensors(*call.arguments) if not one.from_unknown]
    if not inputs or call.op[:1].isupper() or call.op == "__init__":
        return Unknown(kind=PURE_OBJECT, provenance=Provenance.LIBRARY)
    function = device.placed_network(m)
    function.op = call.op
    return networks.run(m, function, Arguments([*inputs]), call.node)


@handles(ArrayEffect.PARAMETERS)
def _parameters(m: Machine, call: Invocation) -> Value:
    is_optimizer = getattr(call.subject, "kind", "") == m.library.optimizer
    held = [] if is_optimizer else trees.leaves(m, [call.subject])
    weights = device.weights_of(m, network_of(call.subject) or Network())
    weights.maybe_container = True
    return mapping({**dict(enumerate(held)), ANY_KEY: weights})


@handles(ArrayEffect.UPDATE_WEIGHTS)
def _update_weights(m: Machine, call: Invocation) -> Value:
    inputs = trees.inputs(m, call.arguments)
    if not any(one.shared for one in inputs):
        inputs.append(device.shared_tensor(m, m.timeline.weights))
    updated = device.trace(m, call.node, call.op, inputs, Weight.LIGHT, may_view=False)
    device.update_weights(m, call.node, inputs, updated)
    updated.maybe_container = True
    return updated
