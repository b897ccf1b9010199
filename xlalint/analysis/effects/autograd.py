"""Backward passes, gradients and the autograd mode."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.facts import ReadKind, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import attributes, blocks
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Class,
    External,
    Function,
    Native,
    Network,
    Region,
    Unknown,
    Value,
    device_tensors,
    host_data,
)
from xlalint.models.api import Effect
from xlalint.runtimes.torch import table as torch


@handles(Effect.BACKWARD)
def _backward(m: Machine, call: Invocation) -> Value:
    losses = device_tensors(call.subject)
    m.timeline.stir()
    for loss in losses:
        if loss.from_unknown:
            # Only a tensor that is still on the device can be differentiated.
            loss.from_unknown = loss.maybe_container = False
            fresh = device.trace(m, call.node, "loss", [loss], Weight.LIGHT)
            m.store.set(loss.lineage, fresh.lineage.value)
    if losses:
        gradients = device.trace(m, call.node, call.op, losses, Weight.HEAVY, network=Network())
        device.update(m, call.node, device.shared_tensor(m, m.timeline.gradients), gradients)
        for one in m.iterations:
            one.loop.backpropagates = True
    return NONE


@handles(Effect.CUSTOM_OP)
def _custom_op(m: Machine, call: Invocation) -> Value:
    """Its forward pass is walked for the reads in it. What comes out is one op."""
    given = call.arguments.positional[1:]
    if isinstance(call.receiver, Class) and device_tensors(*given):
        forward = attributes.get(m, call.receiver, torch.FORWARD, call.node)
        if isinstance(forward, Function) and not attributes.inherited(
            m, call.receiver, torch.SET_UP_CONTEXT, call.node
        ):
            with m.running_network():
                result = m.call(forward, Arguments([host_data(), *given]), call.node)
            device.keep(m, [result])
            given = [result, *given]
    return device.compute(
        m, call.node, call.op, [*given, *call.arguments.keywords.values()], may_view=True
    )


@handles(Effect.CLIP_GRADIENTS)
def _clip(m: Machine, call: Invocation) -> Value:
    if not m.timeline.gradients.value.own:
        m.timeline.stir()
        return Unknown()
    gradients = device.shared_tensor(m, m.timeline.gradients)
    norm = device.trace(m, call.node, call.op, [gradients], Weight.LIGHT, ())
    if call.switched_on:
        device.read(m, call.node, norm, ReadKind.TEST)
    device.update(m, call.node, gradients, norm)
    return norm


@handles(Effect.GRAD_MODE)
def _grad_mode(m: Machine, call: Invocation) -> Value:
    cell = m.timeline.grad_enabled
    before = cell.value
    wanted = call.switched_on is not False
    sets_at_once = call.api.value is None
    if sets_at_once:
        m.store.set(cell, wanted)

    def enter(node: cst.CSTNode) -> Callable[[], None]:
        outer = before if sets_at_once else cell.value
        m.store.set(cell, wanted)
        return lambda: m.store.set(cell, outer)

    function = call.subject
    if isinstance(function, Function | Native | External):
        return blocks.wrapped_in(m, Region(enter), function)
    return Region(enter)
