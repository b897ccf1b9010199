"""`torch.compile`, streams, captured graphs and copies, on a device with a queue."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.control import Inside
from xlalint.analysis.effects import compiled
from xlalint.analysis.effects.library import Invocation, handles, wrapping
from xlalint.analysis.events import May, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Native,
    Network,
    Region,
    Tensor,
    Unknown,
    Value,
    constant,
    device_tensors,
    network_of,
)
from xlalint.runtimes.cuda.table import QueueEffect


@handles(QueueEffect.COMPILE)
def _compile(m: Machine, call: Invocation) -> Value:
    """The function is walked too, since a read in it breaks the graph and does wait."""

    def wrapped(function: Value, _: cst.CSTNode) -> Value:
        built = compiled.build(m, call, function, call.node)

        def run(arguments: Arguments, node: cst.CSTNode) -> Value:
            network, inputs = network_of(function), device_tensors(*arguments)
            if Inside.COMPILER not in m.inside and (
                inputs or (network and network.on_device.value)
            ):
                compiled.run_whole(m, built, inputs, node)
            with m.entering(Inside.COMPILER):
                return m.call(function, arguments, node)

        return Native(run, inner=function, binds=not network_of(function), is_proxy=True)

    return wrapping(call, wrapped)


@handles(QueueEffect.OTHER_QUEUE)
def _other_queue(m: Machine, call: Invocation) -> Value:
    cell = m.timeline.in_other_queue

    def enter(node: cst.CSTNode) -> Callable[[], None]:
        outer = cell.value
        m.unknown(May.WAIT, node)
        m.store.set(cell, True)
        return lambda: m.store.set(cell, outer)

    if call.api.value:
        enter(call.node)
        return NONE
    return Region(enter)


@handles(QueueEffect.REPLAY)
def _replay(m: Machine, call: Invocation) -> Value:
    device.trace(m, call.node, call.op, [], Weight.HEAVY, network=Network())
    return NONE


@handles(QueueEffect.COPY_INTO)
def _copy_into(m: Machine, call: Invocation) -> Value:
    """A copy between the host and the device waits, as `.to()` does."""
    target, source = [*call.arguments.positional, Unknown()][:2]
    sides = {one.on_device if isinstance(one, Tensor) else None for one in (target, source)}
    if constant(call.arguments.keywords.get("non_blocking")) is not True:
        if None in sides:
            m.unknown(May.WAIT, call.node)
        elif len(sides) == 2:
            device.copy_to_device(m, call.node)
    if isinstance(target, Tensor) and sides == {True}:
        device.update(m, call.node, target, device.compute(m, call.node, "copy", [target, source]))
    return target
