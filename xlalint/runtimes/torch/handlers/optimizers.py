"""Optimizers, and their steps."""

from __future__ import annotations

from xlalint.analysis import device
from xlalint.analysis.control import LoopKind
from xlalint.analysis.effects import devices
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import BarrierKind, May, ReadKind, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import attributes, containers
from xlalint.analysis.state.joins import mapping, sequence, variable
from xlalint.analysis.state.values import (
    ANY_KEY,
    NONE,
    UNBOUND,
    Arguments,
    Bound,
    Constant,
    Function,
    Instance,
    Tensor,
    Unknown,
    Value,
    constant,
    device_tensors,
    host_data,
    within,
)
from xlalint.models.api import Trait
from xlalint.runtimes.torch.table import PARAMETERS_KEY, TorchEffect

# What is known of an optimizer or a scaler is kept among its attributes.
_READS, _BEFORE, _AFTER = "<reads>", "<hook before>", "<hook after>"


@handles(TorchEffect.OPTIMIZER)
def _optimizer(m: Machine, call: Invocation) -> Value:
    parameters = next(iter(call.arguments), Unknown())
    if call.has(Trait.TO_HOST):  # it cuts its shards from a copy there
        m.unknown(May.WAIT, call.node)
    known = {
        PARAMETERS_KEY: variable(parameters),
        _READS: variable(Constant(call.has(Trait.MAY_READ))),
    }
    return Unknown(kind=m.library.optimizer, attributes=known)


def _known(owner: Value, key: str) -> Value | None:
    cell = (getattr(owner, "attributes", None) or {}).get(key)
    return cell.value if cell and cell.value is not UNBOUND else None


def _parameters_of(optimizer: Value) -> Value:
    return _known(optimizer, PARAMETERS_KEY) or Unknown()


@handles(TorchEffect.STEP_HOOK)
def _step_hook(m: Machine, call: Invocation) -> Value:
    optimizer, key = call.receiver or Unknown(), _BEFORE if call.api.value else _AFTER
    hooks = containers.items_of(_known(optimizer, key) or sequence([])).values
    attributes.put(m, optimizer, key, sequence([*hooks, call.subject]))
    return host_data()


def _call_hooks(m: Machine, call: Invocation, key: str) -> None:
    for hook in containers.items_of(_known(call.subject, key) or sequence([])).values:
        m.call(hook, Arguments([call.subject, host_data(), host_data()]), call.node)


@handles(TorchEffect.PARAMETER_GROUPS)
def _parameter_groups(m: Machine, call: Invocation) -> Value:
    held = device_tensors(_parameters_of(call.subject))
    parameters = sequence(held[:1] or [Unknown()], exact=False, over=LoopKind.STRUCTURE)
    group = mapping({PARAMETERS_KEY: parameters, ANY_KEY: host_data()})
    return sequence([group], exact=False, over=LoopKind.STRUCTURE)


@handles(TorchEffect.UPDATE_WEIGHTS, hides_calls=False)
def _update_weights(m: Machine, call: Invocation) -> Value:
    closures = [value for value in call.arguments if isinstance(value, (Function, Bound))]
    _call_hooks(m, call, _BEFORE)
    result = m.call(closures[0], Arguments(), call.node) if closures else NONE
    if constant(_known(call.subject, _READS)):
        device.read(m, call.node, result, ReadKind.LIBRARY)
    m.unknown(May.TRACE)
    parameters = within(_parameters_of(call.subject))
    on_host = all(isinstance(one, Tensor) and not one.on_device for one in parameters)
    if m.timeline.gradients.value.own or (
        not on_host and (m.path.has_tensors.value or devices.takes_unknown_for_device(m))
    ):
        weights = device.shared_tensor(m, m.timeline.weights)
        inputs = [weights, device.shared_tensor(m, m.timeline.gradients)]
        device.update(
            m, call.node, weights, device.trace(m, call.node, call.op, inputs, Weight.LIGHT)
        )
    elif not on_host:
        m.note_unplaced(call.node, heavy=False)
    _call_hooks(m, call, _AFTER)
    return result


def _step(m: Machine, call: Invocation) -> Value:
    optimizer = call.subject
    if isinstance(optimizer, Instance) or _known(optimizer, "step"):
        method = attributes.get(m, optimizer, "step", call.node)
        if not isinstance(method, Unknown) or method.choices or isinstance(optimizer, Instance):
            return m.call(method, Arguments(), call.node)
    return _update_weights(m, call)


@handles(TorchEffect.OPTIMIZER_STEP, hides_calls=False)
def _optimizer_step(m: Machine, call: Invocation) -> Value:
    if m.timeline.gradients.value.own:
        gradients = device.shared_tensor(m, m.timeline.gradients)
        reduced = device.trace(m, call.node, call.op, [gradients], Weight.LIGHT)
        device.update(m, call.node, gradients, reduced)
    result = _step(m, call)
    if call.switched_on:
        device.barrier(m, call.node, BarrierKind.EXPLICIT)
    elif call.switched_on is None:
        m.unknown(May.TRACE_OR_LAUNCH, call.node)
    return result


@handles(TorchEffect.SCALER)
def _scaler(m: Machine, call: Invocation) -> Value:
    """Its device is of no account: even one for CUDA stays on where torch_xla is installed."""
    reads = host_data() if call.switched_on is None else Constant(call.switched_on)
    return Unknown(kind="?scaler", attributes={_READS: variable(reads)})


@handles(TorchEffect.SCALED_STEP, hides_calls=False)
def _scaled_step(m: Machine, call: Invocation) -> Value:
    """It looks for infinities on the host."""
    reads = constant(_known(call.receiver or NONE, _READS))
    if reads is not False:
        gradients = device.shared_tensor(m, m.timeline.gradients)
        device.read(m, call.node, gradients, ReadKind.LIBRARY if reads else ReadKind.HIDDEN)
    return _step(m, call)
