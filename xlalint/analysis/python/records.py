"""Dataclasses, named tuples and enums: classes that Python fills in from their fields."""

from __future__ import annotations

import libcst as cst

from xlalint.analysis.machine import Machine
from xlalint.analysis.python import containers
from xlalint.analysis.state.joins import variable
from xlalint.analysis.state.values import (
    UNBOUND,
    Arguments,
    Class,
    Constant,
    Deferred,
    Function,
    Instance,
    Mapping,
    Method,
    Native,
    Unknown,
    Value,
    is_host_data,
)


def as_dict(m: Machine, record: Instance) -> Mapping:
    held = ((name, cell.value) for name, cell in record.attributes.items())
    return containers.new_mapping(m, {name: one for name, one in held if one is not UNBOUND})


def replaced(record: Instance, changes: dict[str, Value]) -> Instance:
    values = {name: cell.value for name, cell in record.attributes.items()} | changes
    return Instance(record.cls, {name: variable(value) for name, value in values.items()})


def attribute(m: Machine, record: Instance, name: str) -> Value:
    """`__dict__`, or one of a named tuple's own methods."""

    def method(arguments: Arguments, node: cst.CSTNode) -> Value:
        return replaced(record, arguments.keywords) if name == "_replace" else as_dict(m, record)

    return as_dict(m, record) if name == "__dict__" else Native(method, None, False, (record,))


def make_members(m: Machine, enum: Class) -> None:
    for name, cell in enum.scope.variables.items():
        value = cell.value
        if isinstance(value, (Function, Method, Native, Deferred, Class)) or name[0] == "_":
            continue
        if isinstance(value, Constant):
            cell.value = Constant(value.value, value.names_accelerator, (enum, name))
        elif isinstance(value, Unknown) and is_host_data(value):  # as `auto()` gives
            cell.value = Constant(name.lower(), member_of=(enum, name))
        else:
            cell.value = Instance(
                enum, {"value": variable(value), "name": variable(Constant(name))}
            )
