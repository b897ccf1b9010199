"""Making arrays, and computing with them."""

from __future__ import annotations

from xlalint.analysis import changes, device, trees
from xlalint.analysis.effects.library import HANDLERS, Invocation, handles
from xlalint.analysis.effects.unresolved import by_library
from xlalint.analysis.events import Shape, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.values import (
    Bound,
    Constant,
    External,
    Function,
    Native,
    Provenance,
    Sequence,
    Tensor,
    Unknown,
    Value,
    device_tensors,
    host_tensor,
    integer,
    is_host_data,
    of_parts,
)
from xlalint.models.api import Effect, Trait
from xlalint.runtimes.arrays.table import ArrayEffect


def _is_of_unknown_library(call: Invocation) -> bool:
    """A method of something that is not known may as well be NumPy's."""
    return bool(call.receiver) and all(one.from_unknown for one in device_tensors(*call.arguments))


def _is_number(value: Value) -> bool:
    return (
        value.shape == () if isinstance(value, Tensor) else isinstance(value, (Constant, External))
    )


@handles(ArrayEffect.COMPUTE)
def _compute(m: Machine, call: Invocation) -> Value:
    given, heavy = list(call.arguments), call.has(Trait.HEAVY)
    if any(isinstance(one, (Function, Bound, Native)) for one in given) and not device_tensors(
        *given
    ):
        return by_library(m, call)  # it gives a function
    inputs = trees.inputs(m, given)
    if _is_of_unknown_library(call) or not (
        inputs or call.name.partition(".")[0] in m.catalog.always_modelled
    ):
        return device.compute(m, call.node, call.op, given, heavy=heavy)
    on_numbers = all(map(_is_number, given))
    weight = Weight.SCALAR if on_numbers else Weight.HEAVY if heavy else Weight.LIGHT
    shape = () if on_numbers or (call.has(Trait.REDUCES) and len(given) == 1) else None
    changes.use_shapes(m, call.node, [one for one in given if isinstance(one, Unknown)])
    result = device.trace(m, call.node, call.op, inputs, weight, shape, may_view=False)
    result.maybe_container = call.has(Trait.GIVES_ANYTHING)
    return result


@handles(ArrayEffect.VIEW)
def _view(m: Machine, call: Invocation) -> Value:
    if _is_of_unknown_library(call) and not isinstance(call.subject, Tensor):
        provenance = getattr(call.subject, "provenance", Provenance.UNSEEN)
        return Unknown(is_data=is_host_data(call.subject), provenance=provenance)
    inputs = device_tensors(call.subject) if call.receiver else trees.inputs(m, [call.subject])
    made = device.trace(m, call.node, call.op, inputs, Weight.VIEW, may_view=False)
    made.maybe_container = call.has(Trait.GIVES_ANYTHING)
    return made


def _shape(call: Invocation) -> Shape | None:
    listed = (one for one in call.arguments if isinstance(one, Sequence))
    named = call.arguments.keywords.get("shape") or next(listed, None)
    if isinstance(named, Sequence):
        sizes, exact = named.items.value
        return tuple(map(integer, sizes)) if exact else None
    if call.op.endswith("_like") and isinstance(call.subject, Tensor):
        return call.subject.shape
    size = integer(named or call.subject)
    return (size,) if size and call.op in ("zeros", "ones", "empty", "full") else None


@handles(ArrayEffect.FACTORY)
def _factory(m: Machine, call: Invocation) -> Value:
    is_tree = call.has(Trait.GIVES_ANYTHING)
    is_constant = not (is_tree or call.has(Trait.RANDOM))
    made = device.fill(m, call.node, call.op, _shape(call), is_constant=is_constant)
    made.maybe_container = is_tree
    return made


@handles(ArrayEffect.KEY)
def _key(m: Machine, call: Invocation) -> Value:
    made = device.fill(m, call.node, call.op, None, is_constant=True)
    made.maybe_container = call.has(Trait.GIVES_ANYTHING)
    return made


@handles(ArrayEffect.FROM_DATA)
def _from_data(m: Machine, call: Invocation) -> Value:
    data, is_tree = call.subject, call.has(Trait.GIVES_ANYTHING)
    if device_tensors(data) and (is_tree or isinstance(data, Tensor)):
        return data
    if is_host_data(data):
        made = device.upload(m, host_tensor(() if isinstance(data, Constant) else None))
        if call.has(Trait.CASTS):  # by an op, which takes its turn
            made = device.trace(m, call.node, call.op, [made], Weight.VIEW, made.shape)
    else:  # it may be on the device already, and still to be computed
        made = device.trace(m, call.node, call.op, trees.inputs(m, [data]), Weight.VIEW)
    made.maybe_container = is_tree
    if not isinstance(data, Sequence):
        made.varies = of_parts(data)
    return made


@handles(ArrayEffect.DELEGATE)
def _delegate(m: Machine, call: Invocation) -> Value:
    if isinstance(call.subject, Tensor) and not call.subject.from_unknown:
        return device.compute(m, call.node, call.op, [call.subject])
    return HANDLERS[Effect.READ_COPY](m, call)
