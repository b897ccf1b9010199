"""Optimizers, and their steps."""

from __future__ import annotations

from xlalint.analysis import device
from xlalint.analysis.control import LoopKind
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import BarrierKind, May, ReadKind, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import attributes
from xlalint.analysis.state.joins import mapping, sequence, variable
from xlalint.analysis.state.values import (
    ANY_KEY,
    NONE,
    Arguments,
    Bound,
    Function,
    Instance,
    Tensor,
    Unknown,
    Value,
    device_tensors,
    host_data,
    within,
)
from xlalint.runtimes.torch.table import PARAMETERS_KEY, TorchEffect


@handles(TorchEffect.OPTIMIZER)
def _optimizer(m: Machine, call: Invocation) -> Value:
    parameters = next(iter(call.arguments), Unknown())
    return Unknown(kind=m.library.optimizer, attributes={PARAMETERS_KEY: variable(parameters)})


def _parameters_of(optimizer: Value) -> Value:
    cell = (getattr(optimizer, "attributes", None) or {}).get(PARAMETERS_KEY)
    return cell.value if cell else Unknown()


@handles(TorchEffect.PARAMETER_GROUPS)
def _parameter_groups(m: Machine, call: Invocation) -> Value:
    held = device_tensors(_parameters_of(call.subject))
    parameters = sequence(held[:1] or [Unknown()], exact=False, over=LoopKind.STRUCTURE)
    group = mapping({PARAMETERS_KEY: parameters, ANY_KEY: host_data()})
    return sequence([group], exact=False, over=LoopKind.STRUCTURE)


@handles(TorchEffect.UPDATE_WEIGHTS, hides_calls=False)
def _update_weights(m: Machine, call: Invocation) -> Value:
    closures = [value for value in call.arguments if isinstance(value, Function | Bound)]
    result = m.call(closures[0], Arguments(), call.node) if closures else NONE
    m.unknown(May.TRACE)
    parameters = list(within(_parameters_of(call.subject)))
    on_host = all(isinstance(one, Tensor) and not one.on_device for one in parameters)
    if m.timeline.gradients.value.own or (
        m.path.has_tensors.value and m.device_uses and not on_host
    ):
        weights = device.shared_tensor(m, m.timeline.weights)
        inputs = [weights, device.shared_tensor(m, m.timeline.gradients)]
        device.update(
            m, call.node, weights, device.trace(m, call.node, call.op, inputs, Weight.LIGHT)
        )
    return result


@handles(TorchEffect.OPTIMIZER_STEP, hides_calls=False)
def _optimizer_step(m: Machine, call: Invocation) -> Value:
    optimizer = call.subject
    if isinstance(optimizer, Instance):
        result = m.call(attributes.get(m, optimizer, "step", call.node), Arguments(), call.node)
    else:
        result = _update_weights(m, call)
    if call.switched_on:
        device.barrier(m, call.node, BarrierKind.EXPLICIT)
    elif call.switched_on is None:
        m.unknown(May.TRACE_OR_LAUNCH, call.node)
    if call.receiver:
        # A gradient scaler looks for infinities on the host.
        device.read(m, call.node, device.shared_tensor(m, m.timeline.gradients), ReadKind.HIDDEN)
    return result
