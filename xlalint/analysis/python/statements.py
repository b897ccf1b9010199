"""Assignments and the other simple statements."""

from __future__ import annotations

import libcst as cst

from xlalint.analysis import changes, device, ranks, timers
from xlalint.analysis.machine import Machine, evaluates, executes
from xlalint.analysis.python import attributes, containers, names, operators, subscripts
from xlalint.analysis.python.syntax import is_notebook_marker, last_name
from xlalint.analysis.state.joins import join_all, sequence
from xlalint.analysis.state.values import (
    NONE,
    UNBOUND,
    Arguments,
    Constant,
    Duration,
    Mapping,
    Reading,
    Sequence,
    Tensor,
    Value,
)


def assign(m: Machine, target: cst.CSTNode, value: Value) -> None:
    if type(target) is cst.Name:
        previous = names.bind(m, target.value, value)
    elif type(target) is cst.Attribute:
        previous = attributes.put(m, m.evaluate(target.value), target.attr.value, value)
    elif type(target) is cst.Subscript:
        container, index = m.evaluate(target.value), subscripts.evaluate_index(m, target)
        previous = subscripts.put(m, target, container, index, value)
    else:
        if isinstance(target, (cst.Tuple, cst.List)):
            _unpack(m, target, value)
        return
    if isinstance(value, (Reading, Duration)):
        timers.assigned(m, value, last_name(target))
    if m.timeline.state.pending:
        statement = m.frame.statement
        device.release(m, statement, previous, survivor=value)
        if isinstance(value, Tensor) and (own := value.lineage.value.own):
            m.timeline.liveness.assigned_at[own.bit_length() - 1] = m.place(statement)


def _unpack(m: Machine, target: cst.Tuple | cst.List, value: Value) -> None:
    elements = target.elements
    values, exact = containers.items_of(value)
    if not exact and (get := attributes.defined(m, value, "__getitem__", target)):
        values = tuple(
            m.call(get, Arguments([Constant(at)]), target) for at in range(len(elements))
        )
        exact = True
    if isinstance(value, Tensor) and m.timeline.graph([value]):
        # Each part is a tensor of its own: reading one leaves the others pending.
        values, exact = tuple(device.part_of(m, target, value) for _ in elements), True
    stars = [at for at, element in enumerate(elements) if type(element) is cst.StarredElement]
    if exact and stars and len(values) >= len(elements) - 1:
        at, end = stars[0], stars[0] + len(values) - len(elements) + 1
        values = (*values[:at], sequence(values[at:end]), *values[end:])
    elif not exact or len(values) != len(elements):
        # Each gets a value of its own, so that what is learnt of one stays with it.
        values = tuple(
            sequence(values, exact=False)
            if at in stars
            else join_all(containers.items_of(value).values)
            for at in range(len(elements))
        )
    for element, part in zip(elements, values, strict=True):
        assign(m, element.value, part)


@executes(cst.Assign)
def _assign(m: Machine, node: cst.Assign) -> None:
    value = ranks.flag_set_here(m, m.evaluate(node.value))
    for target in node.targets:
        assign(m, target.target, value)


@executes(cst.AnnAssign)
def _annotated(m: Machine, node: cst.AnnAssign) -> None:
    if m.frame.defining and type(node.target) is cst.Name:
        m.frame.defining.fields.append(node.target.value)
    if node.value:
        assign(m, node.target, m.evaluate(node.value))


@executes(cst.AugAssign)
def _augmented(m: Machine, node: cst.AugAssign) -> None:
    current, operand = m.evaluate(node.target), m.evaluate(node.value)
    op = type(node.operator).__name__.removesuffix("Assign")
    if isinstance(current, Sequence) and current.kind is list and op == "Add":
        containers.extend(m, node, current, containers.items_of(operand))
        return
    if isinstance(current, Mapping) and op == "BitOr":
        m.store.set(current.entries, containers.merged(current, operand))
        return
    result = operators.arithmetic(m, node, op, current, operand, in_place=True)
    if isinstance(current, Tensor) and current.on_device:
        result = device.update(m, node, current, result)
        if type(node.target) is not cst.Subscript:
            return
    changes.count_on(m, node, current, result)
    assign(m, node.target, result)


@evaluates(cst.NamedExpr)
def _walrus(m: Machine, node: cst.NamedExpr) -> Value:
    value = m.evaluate(node.value)
    assign(m, node.target, value)
    return value


@evaluates(cst.Await)
def _await(m: Machine, node: cst.Await) -> Value:
    return m.evaluate(node.expression)


@executes(cst.Expr)
def _expression(m: Machine, node: cst.Expr) -> None:
    if type(node.value) is not cst.SimpleString:
        value = m.evaluate(node.value)
        device.release(m, node, value)
        if value is not NONE or not is_notebook_marker(node.value):
            m.store.set(m.path.last_expression, value)


@executes(cst.Del)
def _del(m: Machine, node: cst.Del) -> None:
    target = node.target
    for one in [e.value for e in target.elements] if type(target) is cst.Tuple else [target]:
        if type(one) is cst.Name:
            device.release(m, node, names.bind(m, one.value, UNBOUND))
        elif type(one) is cst.Subscript and isinstance(held := m.evaluate(one.value), Sequence):
            changes.shorten(m, held)


@executes(cst.Return, cst.Break, cst.Continue)
def _jump(m: Machine, node: cst.Return | cst.Break | cst.Continue) -> None:
    frame = m.frame
    if type(node) is cst.Return and frame.result:
        m.store.set(frame.result, m.evaluate(node.value) if node.value else NONE)
    # Leaving a loop ends its steps; it does not make the rest of each one conditional.
    if type(node) is cst.Continue or cst.Break not in frame.exits:
        frame.jumps += 1
    else:
        ranks.note_departure(m, node)
    if arrive := frame.exits.get(type(node)):
        arrive()
    m.alive = False


@executes(cst.Raise)
def _raise(m: Machine, node: cst.Raise) -> None:
    m.alive = False
