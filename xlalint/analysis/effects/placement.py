"""Moving tensors and networks to a device."""

from __future__ import annotations

from xlalint.analysis import device
from xlalint.analysis.effects.devices import is_accelerator
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.facts import ReadKind, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import modules
from xlalint.analysis.python.syntax import last_name
from xlalint.analysis.state.joins import mapping, sequence
from xlalint.analysis.state.values import (
    NONE,
    Constant,
    External,
    Instance,
    Mapping,
    Network,
    Sequence,
    Tensor,
    Unknown,
    Value,
    host_tensor,
    network_of,
    within,
)
from xlalint.models import vocabulary
from xlalint.models.api import Effect, Trait
from xlalint.runtimes.torch import table as torch


def _target(m: Machine, call: Invocation) -> tuple[bool | None, bool]:
    """Whether `.to(...)` moves to XLA, and whether it names a device at all."""
    if call.has(Trait.TO_HOST):
        return False, True
    if keyword := call.arguments.keywords.get(torch.DEVICE_KEYWORD):
        return is_accelerator(m, keyword), keyword is not NONE
    for value in call.arguments.positional[1:2]:
        spelt = last_name(call.operand(value) or call.node)
        if isinstance(value, Unknown):
            is_dtype = vocabulary.DTYPE_NAME.search(f"{value.name} {spelt}")
            return (None, False) if is_dtype else (is_accelerator(m, value), True)
        if not isinstance(value, External):
            return is_accelerator(m, value), True
    return None, False


@handles(Effect.MOVE)
def _move(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    to_device, names_device = _target(m, call)
    casts = any(isinstance(value, External) for value in call.arguments)
    is_tensor = isinstance(subject, Tensor) and not (subject.maybe_container and subject.network)
    if isinstance(subject, Tensor) and is_tensor and subject.on_device:
        if to_device is False:
            device.read(m, call.node, subject, ReadKind.COPY, call.operand(subject))
            return host_tensor(subject.shape, boolean=subject.boolean)
        if subject.maybe_container and not subject.lineage.value.own:
            m.timeline.stir()  # it may as well be a network that is cast
            return subject
        if to_device and not casts:
            subject.from_unknown = False
            return subject
        result = device.trace(m, call.node, call.op, [subject], Weight.VIEW, subject.shape)
        result.boolean = is_boolean(call)
        return result
    if to_device:
        moved = move_to_device(m, subject)
        # A tensor's `.to` gives a copy, and a network's works in place.
        if isinstance(subject, Unknown) and (
            m.is_dropped(call.node) or vocabulary.NETWORK_NAME.search(subject.name)
        ):
            subject.refined_to = moved
        if (
            isinstance(subject, Unknown)
            and not subject.is_data
            and not m.iterations
            and not subject.name
        ):
            _note_network_placed(m)
        return moved
    if network_of(subject) and not is_tensor:
        if to_device is False:
            _place(m, subject, on_device=False, seen=set())
        return subject
    if to_device is False:
        if not isinstance(subject, Tensor):
            m.timeline.maybe_read(m.place(call.node), subject)
        return subject if isinstance(subject, Tensor) else host_tensor()
    if names_device:
        m.timeline.stir()
        return Unknown(kind=subject.kind if isinstance(subject, Unknown) else "")
    return subject


def is_boolean(call: Invocation) -> bool:
    return any(
        isinstance(value, External) and value.name in torch.BOOLEAN_DTYPES
        for value in call.arguments
    )


def move_to_device(m: Machine, value: Value) -> Value:
    if isinstance(value, Instance) and not value.network:
        value.network = Network()
    if isinstance(value, Network | Instance) or (
        isinstance(value, Sequence) and _holds_networks(value)
    ):
        m.note_device_use()
        m.timeline.note_upload()
        _note_network_placed(m)
        _place(m, value, on_device=True, seen=set())
        return value
    if isinstance(value, Tensor):
        return value if value.on_device else device.upload(m, value)
    if isinstance(value, Sequence):
        items = value.items.value
        return sequence((move_to_device(m, one) for one in items.values), exact=items.exact)
    if isinstance(value, Mapping):
        return mapping({key: move_to_device(m, one) for key, one in value.entries.value.items()})
    return value if isinstance(value, Constant) else device.upload(m)


def _note_network_placed(m: Machine) -> None:
    m.timeline.placements.append(m.timeline.now)
    for one in m.iterations:
        one.loop.places_network = True


def _holds_networks(value: Sequence) -> bool:
    return any(isinstance(part, Network | Instance) for part in within(value))


def _place(m: Machine, value: Value, *, on_device: bool, seen: set[Value]) -> None:
    """A network takes its layers and its own tensors along."""
    for part in within(value):
        network = network_of(part)
        if part in seen or network is None:
            continue
        seen.add(part)
        m.store.set(network.on_device, on_device)
        for layer in network.layers:
            _place(m, layer, on_device=on_device, seen=seen)
        for cell in part.attributes.values() if isinstance(part, Instance) else ():
            held = cell.value
            if isinstance(held, Tensor) and not held.maybe_container:
                m.store.set(
                    cell,
                    device.shared_tensor(m, m.timeline.weights) if on_device else host_tensor(),
                )
            else:
                _place(m, modules.settled(held), on_device=on_device, seen=seen)


@handles(Effect.UPLOAD)
def _upload(m: Machine, call: Invocation) -> Value:
    m.note_device_request()
    return move_to_device(m, call.subject)
