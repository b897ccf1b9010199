"""Literals, and turning values into text, which reads any tensor among them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import libcst as cst

from xlalint.analysis import device, timers
from xlalint.analysis.events import ReadKind
from xlalint.analysis.machine import Machine, evaluates
from xlalint.analysis.python import attributes
from xlalint.analysis.python.syntax import unquoted
from xlalint.analysis.state.values import (
    ACCELERATOR,
    Arguments,
    Constant,
    Instance,
    Unknown,
    Value,
    constant,
    host_data,
)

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
    return m.constant(unquoted(node))


@evaluates(cst.ConcatenatedString)
def _adjacent_strings(m: Machine, node: cst.ConcatenatedString) -> Value:
    return concatenate(m, [m.evaluate(node.left), m.evaluate(node.right)])


@evaluates(cst.FormattedString)
def _f_string(m: Machine, node: cst.FormattedString) -> Value:
    parts: list[tuple[Value, cst.CSTNode | None]] = []

    def in_turn() -> Iterator[tuple[Value, cst.CSTNode | None]]:
        """Each field is formatted before the next is evaluated, which may read a clock."""
        for part in node.parts:
            if type(part) is cst.FormattedStringExpression:
                parts.append((m.evaluate(part.expression), part.expression))
            else:
                parts.append((Constant(getattr(part, "value", "")), None))
            yield parts[-1]

    show(m, node, in_turn())
    text = concatenate(m, (value for value, _ in parts))
    if isinstance(text, Unknown):
        text.template = "".join(str(constant(value, str) or "{}") for value, _ in parts)
    return text


def concatenate(m: Machine, parts: Iterable[Value]) -> Value:
    """A constant if all the parts are. Otherwise only a device's name with an index matters."""
    text, first = "", m.constant(m.runtime.device.first)
    for part in parts:
        part = first if part is ACCELERATOR else part
        if not isinstance(part, Constant) or len(text) > _LONGEST_TEXT:
            return first if m.constant(text).names_accelerator else host_data()
        text += str(part.value)
    return m.constant(text)


def interpolate(m: Machine, node: cst.CSTNode, template: Value, values: Value) -> Value:
    show(m, node, [(template, None), (values, getattr(node, "right", None))])
    return concatenate(m, [template, host_data()])


def show(m: Machine, node: cst.CSTNode, parts: Iterable[tuple[Value, cst.CSTNode | None]]) -> None:
    """Each part comes with its expression. The text before a time is that time's label."""
    label, last = "", None
    for value, operand in parts:
        text = constant(value, str)
        if isinstance(text, str):
            label += f" {text}"
            continue
        last = value
        for name in ("__str__", "__repr__") if isinstance(value, Instance) else ():
            if method := attributes.defined(m, value, name, node):
                m.call(method, Arguments(), node)
                break
        device.read(m, node, value, ReadKind.SHOW, operand)
        if timers.timers_in(value):
            timers.label(value, label)
            timers.show(m, node, [value])
            label = ""
        elif label.rstrip().endswith(("=", ":")):
            label = ""  # it was this value's
    if not m.runtime.has_barriers:
        timers.note_remark(m, label, last)
