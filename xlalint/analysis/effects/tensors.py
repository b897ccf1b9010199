"""Making tensors, computing with them, and asking about them."""

from __future__ import annotations

from xlalint.analysis import device
from xlalint.analysis.effects import devices, placement
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.facts import ReadKind, Shape, Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.values import (
    ACCELERATOR,
    HOST,
    NONE,
    Bound,
    Constant,
    Function,
    Native,
    Sequence,
    Tensor,
    Unknown,
    Value,
    constant,
    device_tensors,
    host_data,
    host_tensor,
    integer,
    is_host_data,
    network_of,
)
from xlalint.models import catalog
from xlalint.models.api import Effect, Trait
from xlalint.runtimes.torch import table as torch

# A constant tensor with no more elements than this costs nothing worth a warning.
_SMALL = 4096


def _destination(m: Machine, call: Invocation) -> bool | None:
    named = call.arguments.keywords.get(torch.DEVICE_KEYWORD, NONE)
    if named is not NONE:
        return devices.is_accelerator(m, named)
    if call.has(Trait.LIKE):
        model = next(iter(call.arguments), NONE)
        return model.on_device if isinstance(model, Tensor) else None
    return None if call.arguments.keywords.get("**") else m.default_on_device.value


def _shape(call: Invocation) -> Shape | None:
    given = call.arguments.positional
    if call.has(Trait.LIKE) and given and isinstance(given[0], Tensor) and not call.receiver:
        return given[0].shape
    listed = next((value for value in call.arguments if isinstance(value, Sequence)), None)
    sizes, exact = listed.items.value if listed else (tuple(given), not call.arguments.open)
    if not exact or (not listed and not all(map(is_host_data, sizes))):
        return None
    numbers = [integer(size) for size in sizes]
    # A lone unknown may be a whole shape.
    if not listed and numbers == [None]:
        return None
    return tuple(numbers)


def _is_small(shape: Shape | None) -> bool:
    elements = 1
    for size in shape or ():
        elements *= size or 1
    return elements <= _SMALL


@handles(Effect.FACTORY)
def _factory(m: Machine, call: Invocation) -> Value:
    on_device, shape, boolean = _destination(m, call), _shape(call), placement.is_boolean(call)
    if on_device is not False and torch.MAY_DRAW.search(call.name):
        device.may_draw(m)
    if on_device is None:
        m.timeline.stir()
        return Unknown()
    if not on_device:
        return host_tensor(shape, boolean=boolean)
    if call.has(Trait.RANDOM):
        device.draw(m, call.node)
    trivial = not call.has(Trait.RANDOM) and _is_small(shape)
    made = device.trace(
        m, call.node, call.op, [], Weight.FILL if trivial else Weight.FACTORY, shape
    )
    made.boolean = boolean
    return made


@handles(Effect.FROM_DATA)
def _from_data(m: Machine, call: Invocation) -> Value:
    data = call.subject
    if isinstance(data, Tensor) and data.on_device:
        return data
    device.read(m, call.node, data, ReadKind.SCALAR, call.operand(data))
    is_number = isinstance(data, Constant) and call.op.islower()
    made = host_tensor(() if is_number else None, boolean=placement.is_boolean(call))
    on_device = _destination(m, call)
    if on_device is None:
        m.timeline.stir()
        return Unknown()
    return device.upload(m, made) if on_device else made


def _gives_scalar(call: Invocation) -> bool:
    if not call.has(Trait.REDUCES) or any(
        key in call.arguments.keywords for key in torch.DIMENSION_KEYWORDS
    ):
        return False
    return call.has(Trait.LOSS) or len(call.arguments.positional) == 1


@handles(Effect.COMPUTE)
def compute(m: Machine, call: Invocation) -> Value:
    given = list(call.arguments)
    if any(isinstance(value, Function | Bound | Native) for value in given) and not call.has(
        Trait.HEAVY
    ):
        return m.call(Unknown(call.op, imported=True), call.arguments, call.node)
    if torch.DEVICE_KEYWORD in call.arguments.keywords and not device_tensors(*given):
        return _factory(m, call)
    if call.has(Trait.MAY_READ):
        for tensor in device_tensors(*given)[:1]:
            m.timeline.maybe_read(m.place(call.node), tensor)
    is_unlisted = catalog.TABLE.keys().isdisjoint({call.name, call.name.removesuffix("_")})
    if is_unlisted and device_tensors(*given):
        m.timeline.stir()  # it may update what it is given
    result = device.compute(
        m,
        call.node,
        call.op.removesuffix("_"),
        given,
        heavy=call.has(Trait.HEAVY),
        boolean=call.has(Trait.BOOLEAN),
        scalar=_gives_scalar(call),
        may_view=is_unlisted,
    )
    if call.has(Trait.RANDOM) and device_tensors(result):
        device.draw(m, call.node)
    in_place = call.op.endswith("_") or call.has(Trait.IN_PLACE)
    in_place |= constant(call.arguments.keywords.get(torch.IN_PLACE_KEYWORD)) is True
    in_place |= call.has(Trait.IN_PLACE_ON_LISTS) and isinstance(call.subject, Sequence)
    for target in device_tensors(
        call.subject if in_place else call.arguments.keywords.get(torch.OUTPUT_KEYWORD, NONE)
    ):
        result = device.update(m, call.node, target, result)
    return result


@handles(Effect.VIEW)
def _view(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    if not isinstance(subject, Tensor):
        m.timeline.stir()
        return Unknown(is_data=is_host_data(subject), kind=getattr(subject, "kind", ""))
    # `.half()` on something that was moved to the device may as well be a network's.
    if subject.maybe_container and not subject.lineage.value.own and call.op in torch.NETWORK_CASTS:
        m.timeline.stir()
        return subject
    boolean = call.has(Trait.BOOLEAN) or placement.is_boolean(call)
    boolean |= subject.boolean and not call.has(Trait.CASTS)
    shape = subject.shape if call.has(Trait.CASTS) else None
    if not subject.on_device:
        return host_tensor(shape, boolean=boolean)
    result = device.trace(m, call.node, call.op, [subject], Weight.VIEW, shape)
    result.boolean = boolean
    return result


@handles(Effect.METADATA)
def _metadata(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    network = None if isinstance(subject, Tensor) else network_of(subject)
    on_device = (
        subject.on_device if isinstance(subject, Tensor) else network and network.on_device.value
    )
    if call.has(Trait.GIVES_ANYTHING):
        return Unknown()
    if call.has(Trait.TELLS_IF_ON_DEVICE):
        return Constant(bool(on_device))
    if call.has(Trait.GIVES_DEVICE):
        if on_device or isinstance(subject, Tensor):
            return ACCELERATOR if on_device else HOST
        return Unknown(torch.DEVICE_KEYWORD)
    return host_data()
