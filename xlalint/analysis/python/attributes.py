"""Getting and setting attributes, and finding them along a class's ancestors."""

from __future__ import annotations

import functools

import libcst as cst

from xlalint.analysis import changes, device
from xlalint.analysis.control import LoopKind
from xlalint.analysis.machine import Machine, evaluates
from xlalint.analysis.python import containers, functions, hidden_barriers, modules, names, records
from xlalint.analysis.python.settings import setting
from xlalint.analysis.python.syntax import last_name
from xlalint.analysis.state.joins import join_all, sequence, variable
from xlalint.analysis.state.values import (
    UNBOUND,
    Arguments,
    Bound,
    Class,
    Constant,
    Device,
    Duration,
    External,
    Function,
    Instance,
    Mapping,
    Method,
    Native,
    Network,
    ProjectModule,
    Reading,
    Sequence,
    Stream,
    Super,
    Tensor,
    Unknown,
    Value,
    Variables,
    Zipped,
    device_tensors,
    host_data,
    network_of,
    of_parts,
)
from xlalint.models import python
from xlalint.models.api import Api, Effect, Trait

SETTER = ".setter"  # after a property's name, in its class's scope

_METADATA = Api(Effect.METADATA, Trait.ATTRIBUTE)  # as a tensor's `shape`


@evaluates(cst.Attribute)
def _attribute(m: Machine, node: cst.Attribute) -> Value:
    owner = m.evaluate(node.value)
    if isinstance(owner, Constant) and owner.value is None and not owner.member_of:
        owner = Unknown(last_name(node.value))  # it has been set out of sight
    return setting(m, node, get(m, owner, node.attr.value, node))


def get(m: Machine, owner: Value, name: str, node: cst.CSTNode) -> Value:
    if isinstance(owner, (External, ProjectModule)):
        return modules.member(m, owner, name, node)
    if isinstance(owner, Instance):
        return _of_instance(m, owner, name, node)
    if isinstance(owner, Unknown):
        return _of_unknown(m, owner, name, node)
    if isinstance(owner, Tensor):
        return _of_tensor(m, owner, name, node)
    if isinstance(owner, Network):
        return _of_network(m, owner, name, node)
    if isinstance(owner, (Class, Super)):
        receiver = owner.receiver if isinstance(owner, Super) else owner
        found = inherited(
            m, receiver, name, node, owner.after if isinstance(owner, Super) else None
        )
        is_data = name.startswith("__") and name not in python.REFLECTION
        return found or Unknown(name, is_data, owner=receiver)
    if isinstance(owner, Constant) and (found := _of_member(m, owner, name, node)):
        return found
    if isinstance(owner, Native) and (found := _stored(owner.attributes, name)):
        return found
    if isinstance(owner, Native) and owner.is_proxy and owner.inner:
        found = get(m, owner.inner, name, node)
        return _returning(m, found, owner) if isinstance(found, External) else found
    if isinstance(owner, (Sequence, Mapping)) and (method := containers.method(m, owner, name)):
        return method
    if isinstance(owner, Device) and name == m.library.device_type:
        return m.constant(type_name(m, owner))
    if isinstance(owner, (Reading, Duration)) and name in python.TIME_CONVERSIONS:
        return owner
    if isinstance(owner, Function):
        own = Constant(owner.name) if name == "__name__" else Unknown(name, owner=owner)
        return _stored(owner.attributes, name) or own
    is_data = isinstance(owner, (Constant, Device, Stream, Zipped, Sequence, Reading, Duration))
    return Unknown(name, is_data and getattr(owner, "value", "") is not None, owner=owner)


def _returning(m: Machine, method: Value, proxy: Native) -> Value:
    """A method that returns its receiver returns the proxy."""

    def call(arguments: Arguments, node: cst.CSTNode) -> Value:
        result = m.call(method, arguments, node)
        return proxy if result is proxy.inner else result

    return Native(call, method, binds=False)


def _of_member(m: Machine, member: Constant, name: str, node: cst.CSTNode) -> Value | None:
    """An enum's members are constants, so that tests of them are decided."""
    if not member.member_of:
        return None
    cls, own_name = member.member_of
    if name in ("name", "value"):
        return m.constant(own_name if name == "name" else member.value)
    return inherited(m, member, name, node) or Unknown(name, owner=cls)


def type_name(m: Machine, of: Device) -> str:
    return m.runtime.device.type_name if of.is_accelerator else m.library.host_type


def put(m: Machine, owner: Value, name: str, value: Value) -> Value:
    """Returns the value that was there."""
    m.memo.side_effects += 1
    if isinstance(owner, Instance) and _call_setter(m, owner, name, value):
        return UNBOUND
    if isinstance(owner, External) and isinstance(value, (Function, Bound, Native, External)):
        return names.assign(m, m.replaced, f"{owner.name}.{name}", value)
    if isinstance(owner, Unknown):
        for one in owner.choices:
            put(m, one, name, value)
        hidden_barriers.note_escape(m, [] if owner.choices or owner.kind else [value])
        owner.attributes = owner.attributes or {}
        device.keep(m, [value])
    if isinstance(owner, Tensor) and (network := network_of(owner)):
        owner = network
    variables: Variables | None = getattr(owner, "attributes", None)
    if isinstance(owner, Class):
        variables = owner.scope.variables
    elif isinstance(owner, ProjectModule) and (scope := modules.module_scope(m, owner)):
        variables = scope.variables
    if variables is None:
        device.keep(m, [value])
        return UNBOUND
    return names.assign(m, variables, name, value)


def _call_setter(m: Machine, owner: Instance, name: str, value: Value) -> bool:
    """Returns whether that is all that the assignment does."""
    node = m.frame.statement
    for scope in (one.scope for one in ancestors(owner.cls) if isinstance(one, Class)):
        cell = scope.variables.get(name)
        given = cell.value.setter if cell and isinstance(cell.value, Method) else None
        if setter := _stored(scope.variables, name + SETTER) or given:
            m.call(setter, Arguments([owner, value]), node)
            return True
    hook = defined(m, owner, "__setattr__", node)
    if hook and (device_tensors(value) or hidden_barriers.holds_barrier(m, hook)):
        is_inside = any(one.function and one.function.name == "__setattr__" for one in m.frames)
        if not is_inside:
            m.call(hook, Arguments([Constant(name), value]), node)
    return False


def _stored(variables: Variables | None, name: str) -> Value | None:
    cell = variables.get(name) if variables else None
    return modules.settled(cell.value) if cell and cell.value is not UNBOUND else None


def _remember(variables: Variables, unknown: Unknown) -> Unknown:
    """The same unknown each time, so that two tests of it can agree."""
    variables.setdefault(unknown.name, variable(unknown))
    return unknown


def _of_unknown(m: Machine, owner: Unknown, name: str, node: cst.CSTNode) -> Value:
    if stored := _stored(owner.attributes, name):
        return stored
    if any(not isinstance(one, (Function, Bound, Native, Unknown)) for one in owner.choices):
        return join_all(get(m, one, name, node) for one in owner.choices)
    if owner.kind and f"{owner.kind}.{name}" in m.catalog.table:
        return modules.library_name(m, f"{owner.kind}.{name}", node, owner)
    owner.attributes = owner.attributes or {}
    is_metadata = m.catalog.table.get(f"{m.library.tensor}.{name}") == _METADATA
    is_data = owner.is_data or is_metadata
    unknown = Unknown(name, is_data, owner.depends_on, owner, provenance=owner.provenance)
    unknown.varies = changes.of_length(owner) if is_metadata else of_parts(owner)
    return _remember(owner.attributes, unknown)


def _of_instance(m: Machine, owner: Instance, name: str, node: cst.CSTNode) -> Value:
    if found := _stored(owner.attributes, name) or inherited(m, owner, name, node):
        return found
    if name == "__class__":
        return owner.cls
    if name == "__dict__" or (owner.cls.fields and name in python.RECORD_METHODS):
        return records.attribute(m, owner, name)
    if not name.startswith("__") and (fallback := defined(m, owner, "__getattr__", node)):
        return m.call(fallback, Arguments([Constant(name)]), node)
    return _remember(owner.attributes, Unknown(name, owner=owner))


def _of_network(m: Machine, owner: Network | Tensor, name: str, node: cst.CSTNode) -> Value:
    network = network_of(owner)
    assert network
    if stored := _stored(network.attributes, name):
        return stored
    is_listed = f"{m.library.network}.{name}" in m.catalog.table
    if network.is_choice and (found := _of_choices(m, network, name, node, is_listed)):
        return found
    if is_listed:
        return modules.library_name(m, f"{m.library.network}.{name}", node, owner)
    if name == m.library.forward:
        return owner
    if name in m.library.weights and network.on_device.value:
        weights = device.weights_of(m, network)
        weights.maybe_container = name != m.library.weights[0]  # a bias may be a flag, or None
        return weights
    return _remember(network.attributes, Unknown(name, owner=owner))


def _of_choices(
    m: Machine, network: Network, name: str, node: cst.CSTNode, is_listed: bool
) -> Value | None:
    """A method that the library gives every network acts on them all at once."""
    if is_listed and not any(defined(m, one, name, node) for one in network.layers):
        return None
    found = [get(m, one, name, node) for one in network.layers]
    if any(isinstance(one, Bound) for one in found):
        return Native(functools.partial(functions.call_one_of, m, found), binds=False)
    return None if all(isinstance(one, Unknown) for one in found) else join_all(found)


def _of_tensor(m: Machine, owner: Tensor, name: str, node: cst.CSTNode) -> Value:
    if name == m.library.gradient:
        return device.shared_tensor(m, m.timeline.gradients) if owner.on_device else host_data()
    full = f"{m.library.tensor}.{name}"
    if (
        not owner.maybe_container
        or full in m.catalog.table
        or full.removesuffix("_") in m.catalog.table
    ):
        return modules.library_name(m, full, node, owner)
    if name in ("items", "values", "get", "pop"):
        return Native(lambda arguments, _: _contents(owner, name), binds=False)
    if not owner.on_device:
        return Unknown(name, is_data=True, owner=owner, varies=of_parts(owner))
    if owner.lineage.value.own and not owner.from_unknown:
        return device.alias(owner)
    return _of_network(m, owner, name, node)


def _contents(maybe_container: Tensor, method: str) -> Value:
    part: Value = device.alias(maybe_container)
    if method == "items":
        part = sequence([host_data(), part], kind=tuple)
    return sequence([part], exact=False, over=LoopKind.STRUCTURE) if method.endswith("s") else part


def ancestors(cls: Class) -> list[Value]:
    """Depth first, keeping the last of each repeat: the usual cases of Python's own order."""
    if cls.order is None:
        cls.order = [cls]
        order: list[Value] = [cls]
        for base in map(modules.settled, cls.bases):
            order += ancestors(base) if isinstance(base, Class) else [base]
        cls.order = list(reversed(dict.fromkeys(reversed(order))))
    return cls.order


def defined(m: Machine, receiver: Value, name: str, node: cst.CSTNode) -> Value | None:
    """A method that the project or a sketch defines, if the receiver has one."""
    if not isinstance(receiver, Instance):
        return None
    for ancestor in ancestors(receiver.cls):
        if isinstance(ancestor, Class) and (found := _stored(ancestor.scope.variables, name)):
            return _bound(m, found, receiver, node)
    return None


def inherited(
    m: Machine, receiver: Value, name: str, node: cst.CSTNode, after: Class | None = None
) -> Value | None:
    cls = _class_of(receiver)
    order = ancestors(cls) if isinstance(cls, Class) else []
    if after in order:
        order = order[order.index(after) + 1 :]
    for ancestor in order:
        if isinstance(ancestor, Class) and (found := _stored(ancestor.scope.variables, name)):
            return _bound(m, found, receiver, node)
    kinds = [_kind_of(m, ancestor) for ancestor in order if isinstance(ancestor, External)]
    if isinstance(receiver, Instance) and receiver.network:
        kinds.append(m.library.network)
    for kind in kinds:
        if f"{kind}.{name}" in m.catalog.table or f"{kind}.*" in m.catalog.table:
            return modules.library_name(m, f"{kind}.{name}", node, receiver)
    if (
        kinds
        and all(map(m.catalog.stays_on_host, kinds))
        and all(isinstance(one, (Class, External)) for one in order)
    ):
        return Unknown(name, is_data=True) if after else None
    return None


def _class_of(value: Value) -> Value:
    if isinstance(value, Constant) and value.member_of:
        return value.member_of[0]
    return value.cls if isinstance(value, Instance) else value


def _kind_of(m: Machine, base: External) -> str:
    api = m.catalog.lookup(base.name)
    return m.library.makers.get(api.effect, base.name) if api else base.name


def _bound(m: Machine, found: Value, receiver: Value, node: cst.CSTNode) -> Value:
    is_instance = isinstance(receiver, (Instance, Constant))
    if isinstance(found, Method):
        if found.kind == "class":
            return Bound(found.function, _class_of(receiver))
        if found.kind == "property" and is_instance:
            return m.call(found.function, Arguments([receiver]), node)
        return found.function
    if is_instance and (isinstance(found, Function) or (isinstance(found, Native) and found.binds)):
        return Bound(found, receiver)
    return found
