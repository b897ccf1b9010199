"""The builtins and standard helpers that inspect, wrap and copy objects."""

from __future__ import annotations

import dataclasses

from xlalint.analysis import device
from xlalint.analysis.control import LoopKind
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import May, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import attributes, containers
from xlalint.analysis.state.joins import join, sequence, variable
from xlalint.analysis.state.store import Cell, either
from xlalint.analysis.state.values import (
    NONE,
    Class,
    Constant,
    Device,
    External,
    Instance,
    Mapping,
    Method,
    Network,
    Sequence,
    Stream,
    Super,
    Tensor,
    Unknown,
    Value,
    constant,
    host_data,
    names_accelerator,
    within,
)
from xlalint.models import python
from xlalint.models.api import Effect, Parameter


@handles(Effect.IS_INSTANCE, hides_calls=False)
def _is_instance(m: Machine, call: Invocation) -> Value:
    kinds = External(str(call.api.value)) if call.api.value else call.get(Parameter(1)) or Unknown()
    answers = [is_a(m, call.subject, kind) for kind in within(kinds)]
    if True in answers:
        return Constant(True)
    return host_data() if None in answers else Constant(False)


@handles(Effect.TYPE_OF, hides_calls=False)
def _type_of(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    if isinstance(subject, (Sequence, Mapping)):
        kind = subject.kind if isinstance(subject, Sequence) else dict
        return External(f"builtins.{kind.__name__}")
    return subject.cls if isinstance(subject, Instance) else Unknown()


@handles(Effect.IMPORT)
def _import_module(m: Machine, call: Invocation) -> Value:
    """Only a library's: the project's own imports are found from their statements."""
    name = constant(call.subject, str)
    if isinstance(name, str) and name.partition(".")[0] in m.catalog.always_modelled:
        return External(name)
    return Unknown()


def is_a(m: Machine, value: Value, kind: Value) -> bool | None:
    if isinstance(value, (Unknown, External)) and not getattr(value, "kind", ""):
        return None
    if isinstance(value, Tensor) and value.maybe_container:
        return (
            True
            if isinstance(kind, External)
            and kind.name == m.library.tensor
            and value.lineage.value.own
            else None
        )
    if isinstance(kind, Class):
        if isinstance(value, Network) and value.is_choice:
            return None
        return isinstance(value, Instance) and kind in attributes.ancestors(value.cls)
    if not isinstance(kind, External):
        return None
    if python_type := python.PYTHON_TYPES.get(kind.name):
        if isinstance(value, Constant):
            return isinstance(value.value, python_type)
        if isinstance(value, (Sequence, Mapping)):
            return (value.kind if isinstance(value, Sequence) else dict) is python_type
        return False if isinstance(value, (Tensor, Network, Device)) else None
    if kind.name == m.library.tensor:
        return isinstance(value, Tensor)
    if kind.name == m.library.network:
        return isinstance(value, Network) or (isinstance(value, Instance) and bool(value.network))
    if isinstance(value, Tensor) and not kind.name.startswith(m.library.package):
        return False
    api = m.catalog.table.get(kind.name)
    if kind.name == m.library.optimizer:
        return True if getattr(value, "kind", "") == m.library.optimizer else None
    if api and api.effect is Effect.HOST_LOADER and isinstance(value, Stream):
        return value.over is LoopKind.DATA
    if api and api.effect is Effect.DEVICE_LOADER and isinstance(value, Stream):
        return value.over is LoopKind.DEVICE_LOADER
    return None


@handles(Effect.GET_ATTRIBUTE, hides_calls=False)
def _getattr(m: Machine, call: Invocation) -> Value:
    name, default = constant(call.get(Parameter(1)), str), call.get(Parameter(2))
    found = attributes.get(m, call.subject, name, call.node) if isinstance(name, str) else Unknown()
    if default and isinstance(found, Unknown) and names_accelerator(default):
        return join(found, default)
    return found


@handles(Effect.SET_ATTRIBUTE, hides_calls=False)
def _setattr(m: Machine, call: Invocation) -> Value:
    name = constant(call.get(Parameter(1)), str)
    attributes.put(m, call.subject, str(name), call.get(Parameter(2)) or Unknown())
    return NONE


@handles(Effect.HAS_ATTRIBUTE, hides_calls=False)
def _hasattr(m: Machine, call: Invocation) -> Value:
    subject, name = call.subject, constant(call.get(Parameter(1)), str)
    if isinstance(subject, (Tensor, External)):
        owner = subject.name if isinstance(subject, External) else m.library.tensor
        return Constant(True) if f"{owner}.{name}" in m.catalog.table else host_data()
    return host_data()


@handles(Effect.SUPER, hides_calls=False)
def _super(m: Machine, call: Invocation) -> Value:
    for frame in reversed(m.frames):
        if frame.function and frame.function.owner and frame.receiver:
            return Super(frame.function.owner, frame.receiver)
    return Unknown()


@handles(Effect.METHOD_KIND, hides_calls=False)
def _method_kind(m: Machine, call: Invocation) -> Value:
    return Method(call.subject, str(call.api.value), call.get(Parameter(1, "fset")))


@handles(Effect.FIELD, hides_calls=False)
def _field(m: Machine, call: Invocation) -> Value:
    factory = call.get(call.api.switch)
    return Method(factory, "static") if factory else call.subject


@handles(Effect.COPY, hides_calls=False)
def _copy(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    m.unknown(May.TRACE)  # a copy of a tensor is traced, wherever that tensor is held
    if isinstance(subject, Tensor) and subject.on_device and not subject.maybe_container:
        return device.trace(m, call.node, call.op, [subject], Weight.VIEW, subject.shape)
    if isinstance(subject, Sequence):
        return containers.new_sequence(m, subject.items.value, subject.kind)
    if isinstance(subject, Mapping):
        return containers.new_mapping(m, subject.entries.value)
    if isinstance(subject, (Network, Instance)):
        return _duplicate(subject, {})
    return Unknown(is_data=subject.is_data) if isinstance(subject, Unknown) else subject


def _duplicate(value: Value, copies: dict[Value, Value]) -> Value:
    """Moving a copy of a network must leave the original where it is."""
    if value in copies:
        return copies[value]
    if isinstance(value, Network):
        copies[value] = copy = dataclasses.replace(
            value, on_device=Cell(value.on_device.value, either)
        )
        copy.layers = tuple(_duplicate(layer, copies) for layer in value.layers)
    elif isinstance(value, Instance):
        copies[value] = twin = Instance(value.cls)
        network = value.network and _duplicate(value.network, copies)
        twin.network = network if isinstance(network, Network) else None
        for name, cell in value.attributes.items():
            twin.attributes[name] = variable(_duplicate(cell.value, copies))
    elif isinstance(value, Sequence) and value.over is LoopKind.STRUCTURE:
        values, exact = value.items.value
        copies[value] = value
        copies[value] = sequence(
            (_duplicate(one, copies) for one in values), exact=exact, over=value.over
        )
    return copies.get(value, value)
