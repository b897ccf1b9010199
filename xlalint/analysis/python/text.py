"""Literals, and turning values into text, which reads any tensor among them."""

from __future__ import annotations

from collections.abc import Iterable

import libcst as cst

from xlalint.analysis import device, timers
from xlalint.analysis.facts import ReadKind
from xlalint.analysis.machine import Machine, evaluates
from xlalint.analysis.python import attributes
from xlalint.analysis.state.values import (
    Arguments,
    Constant,
    Device,
    Value,
    constant,
    host_data,
)
from xlalint.models.vocabulary import XLA_DEVICE_STRING
from xlalint.runtimes.torch_xla.table import FIRST_DEVICE

_LONGEST_TEXT = 400


@evaluates(cst.Integer)
def _integer(m: Machine, node: cst.Integer) -> Value:
    return (
        Constant(int(node.value, 0))
        if len(node.value) < 20 and node.value[:2] != "00"
        else host_data()
    )


@evaluates(cst.Float)
def _float(m: Machine, node: cst.Float) -> Value:
    return Constant(float(node.value))


@evaluates(cst.Imaginary, cst.Ellipsis)
def _other_literal(m: Machine, node: cst.CSTNode) -> Value:
    return host_data()


@evaluates(cst.SimpleString)
def _string(m: Machine, node: cst.SimpleString) -> Value:
    return Constant(node.raw_value)


@evaluates(cst.ConcatenatedString)
def _adjacent_strings(m: Machine, node: cst.ConcatenatedString) -> Value:
    return concatenate([m.evaluate(node.left), m.evaluate(node.right)])


@evaluates(cst.FormattedString)
def _f_string(m: Machine, node: cst.FormattedString) -> Value:
    parts: list[tuple[Value, cst.CSTNode | None]] = []
    for part in node.parts:
        if isinstance(part, cst.FormattedStringText):
            parts.append((Constant(part.value), None))
        elif isinstance(part, cst.FormattedStringExpression):
            parts.append((m.evaluate(part.expression), part.expression))
    show(m, node, parts)
    return concatenate(value for value, _ in parts)


def concatenate(parts: Iterable[Value]) -> Value:
    """A constant if all the parts are. Otherwise only `f"xla:{index}"` matters."""
    text = ""
    for part in parts:
        if isinstance(part, Device) and part.is_accelerator:
            part = Constant(FIRST_DEVICE)
        if not isinstance(part, Constant) or len(text) > _LONGEST_TEXT:
            return Constant(FIRST_DEVICE) if XLA_DEVICE_STRING.fullmatch(text) else host_data()
        text += str(part.value)
    return Constant(text)


def interpolate(m: Machine, node: cst.CSTNode, template: Value, values: Value) -> Value:
    show(m, node, [(template, None), (values, getattr(node, "right", None))])
    return concatenate([template, host_data()])


def show(m: Machine, node: cst.CSTNode, parts: Iterable[tuple[Value, cst.CSTNode | None]]) -> None:
    """Each part comes with its expression. The text before a time is that time's label."""
    label = ""
    for value, operand in parts:
        text = constant(value, str)
        if isinstance(text, str):
            label += f" {text}"
            continue
        if method := attributes.defined(m, value, "__str__", node):
            m.call(method, Arguments(), node)
        device.read(m, node, value, ReadKind.SHOW, operand)
        if any(timers.timers_in(value)):
            timers.name(value, label)
            timers.show(m, node, [value])
            label = ""
