"""Moving tensors and networks to a device."""

from __future__ import annotations

from xlalint.analysis import device
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import NetworkPlaced
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import modules
from xlalint.analysis.state.joins import mapping, refine, sequence
from xlalint.analysis.state.values import (
    Constant,
    Instance,
    Mapping,
    Network,
    Sequence,
    Tensor,
    Value,
    host_tensor,
    network_of,
    of_parts,
    within,
)
from xlalint.models.api import Effect


def move_to_device(m: Machine, value: Value) -> Value:
    if isinstance(value, Instance) and not value.network:
        refine(m.store, value, network=Network())
    if isinstance(value, (Network, Instance)) or (
        isinstance(value, Sequence) and _holds_networks(value)
    ):
        m.note_device_use()
        m.timeline.record(NetworkPlaced(m.place()))
        place_network(m, value, on_device=True, seen=set())
        return value
    if isinstance(value, Tensor):
        return value if value.on_device else device.upload(m, value)
    if isinstance(value, Sequence):
        items = value.items.value
        return sequence((move_to_device(m, one) for one in items.values), exact=items.exact)
    if isinstance(value, Mapping):
        return mapping({key: move_to_device(m, one) for key, one in value.entries.value.items()})
    if isinstance(value, Constant):
        return value
    moved = device.upload(m)
    moved.varies = of_parts(value)
    return moved


def _holds_networks(value: Sequence) -> bool:
    return any(isinstance(part, (Network, Instance)) for part in within(value))


def place_network(m: Machine, value: Value, *, on_device: bool, seen: set[Value]) -> None:
    """A network takes its layers and its own tensors along."""
    for part in within(value):
        network = network_of(part)
        if part in seen or network is None:
            continue
        seen.add(part)
        m.store.set(network.on_device, on_device)
        for layer in network.layers:
            place_network(m, layer, on_device=on_device, seen=seen)
        for cell in part.attributes.values() if isinstance(part, Instance) else ():
            held = cell.value
            if isinstance(held, Tensor) and not held.maybe_container:
                m.store.set(
                    cell,
                    device.shared_tensor(m, m.timeline.weights) if on_device else host_tensor(),
                )
            else:
                place_network(m, modules.settled(held), on_device=on_device, seen=seen)


@handles(Effect.UPLOAD)
def _upload(m: Machine, call: Invocation) -> Value:
    m.note_device_request()
    return move_to_device(m, call.subject)
