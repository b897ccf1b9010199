"""Building networks, and the methods of `torch.nn.Module`."""

from __future__ import annotations

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.control import LoopKind
from xlalint.analysis.effects import devices, placement
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.effects.networks import looks_like_network, run
from xlalint.analysis.events import SOME_LENGTH, May, ReadKind, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import attributes, containers
from xlalint.analysis.state.joins import mapping, refine, sequence
from xlalint.analysis.state.values import (
    ANY_KEY,
    NONE,
    Arguments,
    Constant,
    Instance,
    Mapping,
    Native,
    Network,
    Tensor,
    Unknown,
    Value,
    constant,
    device_tensors,
    flattened,
    host_tensor,
    integer,
    network_of,
    within,
)
from xlalint.models.api import Trait
from xlalint.runtimes.torch.table import DIMENSION_KEYWORDS, TorchEffect

_LENGTHS = ("max_new_tokens", "max_length")
_DEVICE_MAP = "device_map"  # of transformers, which loads the weights there


@handles(TorchEffect.NETWORK)
def _network(m: Machine, call: Invocation) -> Value:
    # Two layers of one kind and size compile to the same graph.
    sizes = tuple(constant(value) for value in call.arguments.positional)
    network = Network(
        (call.name, sizes) if call.name.startswith("torch.nn.") else Network().op,
        call.has(Trait.HEAVY),
        call.has(Trait.STATEFUL),
        call.has(Trait.REDUCES) and not call.arguments.keywords.keys() & DIMENSION_KEYWORDS,
        call.has(Trait.MAY_READ),
    )
    if call.has(Trait.OF_LAYERS):
        network.layers = tuple(part for part in flattened(call.arguments.positional))
        if not network.layers:
            return Network()
    named = call.arguments.keywords.get(m.library.device_keyword)
    spread = call.arguments.keywords.get(_DEVICE_MAP, NONE)
    if m.runtime.copies_wait and (constant(spread) == "auto" or devices.is_accelerator(m, spread)):
        device.copy_to_device(m, call.node)
        return placement.move_to_device(m, network)
    if devices.is_accelerator(m, named) if named else m.path.default_on_device.value:
        placement.move_to_device(m, network)
        if network.heavy:
            device.draw(m)
            initial = device.trace(m, call.node, call.op, [], Weight.FACTORY)
            m.store.set(m.timeline.weights, m.timeline.weights.value | initial.lineage.value)
    return network


@handles(TorchEffect.KERNEL)
def _kernel(m: Machine, call: Invocation) -> Value:
    def compiled(arguments: Arguments, node: cst.CSTNode) -> Value:
        function = next(iter(arguments.positional), None)
        if function is None:  # it was given only options
            return Native(compiled)
        return Network((call.name, function), stateful=call.has(Trait.STATEFUL))

    return compiled(call.arguments, call.node)


@handles(TorchEffect.NETWORK_LIST)
def _network_list(m: Machine, call: Invocation) -> Value:
    given = call.get(call.api.subject)
    if isinstance(given, Mapping):
        return given
    items = containers.items_of(given or sequence([]))
    return sequence(items.values, exact=items.exact, over=LoopKind.STRUCTURE)


@handles(TorchEffect.WRAP_NETWORK)
def _wrap(m: Machine, call: Invocation) -> Value:
    wrapped = (
        placement.move_to_device(m, call.subject) if call.has(Trait.TO_DEVICE) else call.subject
    )
    if call.has(Trait.MARKS_STEP):
        m.unknown(May.TRACE_OR_LAUNCH, call.node)  # its options can put the barrier off
    return wrapped


def _layers(value: Value, seen: set[Value]) -> list[Network]:
    found = []
    for part in within(value):
        if part not in seen and (network := network_of(part)):
            seen.add(part)
            found.append(network)
            for inner in part.parts() if isinstance(part, Instance) else network.layers:
                found += _layers(inner, seen)
    return found


@handles(TorchEffect.TRAINING_MODE)
def _training_mode(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    if isinstance(subject, Unknown):
        # `trainer.train()` is something else altogether.
        if call.api.value and not looks_like_network(m, subject):
            return m.call(Unknown(), call.arguments, call.node)
        refine(m.store, subject, kind=m.library.network)
    for network in _layers(subject, set()):
        m.store.set(network.training, call.switched_on is not False)
    return subject


@handles(TorchEffect.PARAMETERS)
def _parameters(m: Machine, call: Invocation) -> Value:
    network = network_of(call.subject)
    if isinstance(call.subject, Unknown) and not call.has(Trait.AS_DICT):
        refine(m.store, call.subject, kind=m.library.network)
    parameter: Value = Unknown()
    if network:
        parameter = (
            device.shared_tensor(m, m.timeline.weights)
            if network.on_device.value
            else host_tensor()
        )
    if call.has(Trait.AS_DICT):
        return mapping({ANY_KEY: parameter})
    return sequence([call.named(parameter)], exact=False, over=LoopKind.STRUCTURE)


@handles(TorchEffect.REGISTER)
def _register(m: Machine, call: Invocation) -> Value:
    given = call.arguments.positional
    if call.api.value:
        given = [given[0], Constant(call.api.value), *given[1:]]
    if len(given) > 2:
        attributes.put(m, given[0], str(constant(given[1], str)), given[2])
    return NONE


@handles(TorchEffect.GENERATE)
def _generate(m: Machine, call: Invocation) -> Value:
    network, given = (
        network_of(call.subject),
        Arguments(call.arguments.positional[1:], call.arguments.keywords),
    )
    if not network or not (network.on_device.value or device_tensors(*given)):
        return m.call(Unknown(), call.arguments, call.node)
    lengths = (one for name, one in given.keywords.items() if name in _LENGTHS)
    length = next((integer(one) or SOME_LENGTH for one in lengths), None)
    generator = Network(op="generate", length=length, on_device=network.on_device)
    result = run(m, generator, given, call.node)
    device.read(m, call.node, result, ReadKind.CHECKPOINT)
    device.draw(m)
    m.unknown(May.TRACE | May.WAIT, call.node)
    if isinstance(call.subject, Tensor):  # of unknown class, so the method may be the user's own
        device.unknown_call(m, call.node, callee=call.op)
    return result
