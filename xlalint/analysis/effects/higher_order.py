"""The standard helpers that wrap, choose and fold functions."""

from __future__ import annotations

import libcst as cst

from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.effects.objects import is_a
from xlalint.analysis.effects.unresolved import by_library
from xlalint.analysis.machine import Frame, Machine
from xlalint.analysis.python import containers, functions, iteration
from xlalint.analysis.state.joins import sequence, variable
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Function,
    Native,
    Sequence,
    Unknown,
    Value,
)
from xlalint.models.api import Effect, Parameter, Trait


@handles(Effect.PARTIAL, hides_calls=False)
def _partial(m: Machine, call: Invocation) -> Value:
    function, *fixed = call.arguments.positional or [Unknown()]

    def run(arguments: Arguments, node: cst.CSTNode) -> Value:
        merged = arguments.after(*fixed)
        merged.keywords = {**call.arguments.keywords, **arguments.keywords}
        merged.open |= call.arguments.open
        return m.call(function, merged, node)

    return Native(run, inner=function, binds=False, holds=tuple(call.arguments))


@handles(Effect.DECORATOR, hides_calls=False)
def _transparent_decorator(m: Machine, call: Invocation) -> Value:
    if call.has(Trait.TAKES_FUNCTION) and isinstance(call.subject, (Function, Native)):
        return call.subject
    return Native(lambda arguments, _: next(iter(arguments), NONE), binds=False)


@handles(Effect.IN_BACKGROUND)
def _in_background(m: Machine, call: Invocation) -> Value:
    """It is walked for what it does with the values that it gets, and leaves no state behind."""
    values, _ = containers.items_of(call.get(call.api.switch) or sequence([]))
    if m.device_uses and any(one.loop.takes_steps for one in m.iterations):
        return by_library(m, call)  # it takes work off the steps, so its reads stall nothing
    mark, guards = m.store.mark(), m.guards
    m.call(call.subject, Arguments(list(values), open=True), call.node)
    m.store.undo(mark)
    m.alive, m.guards = True, guards
    return by_library(m, call)


@handles(Effect.FOLD, hides_calls=False)
def _fold(m: Machine, call: Invocation) -> Value:
    iterable, initial = call.get(Parameter(1)) or Unknown(), call.get(Parameter(2, "initial"))
    if isinstance(iterable, Sequence):
        values, exact = containers.items_of(iterable)
    else:
        values, exact = (iteration.take(m, iterable, call.node),), False
    items = [*([initial] if initial else []), *values, *values[-1:] * (not exact)]
    result, *rest = items or [Unknown()]
    for item in rest:
        result = m.call(call.subject, Arguments([result, item]), call.node)
    return result


@handles(Effect.DISPATCH)
def _dispatch_by_type(m: Machine, call: Invocation) -> Value:
    """`Api.value` is the position of the argument whose type decides."""
    overloads: list[tuple[Value, Value]] = []
    position = int(call.api.value or 0)

    def dispatch(arguments: Arguments, node: cst.CSTNode) -> Value:
        subject = [*arguments.positional, Unknown(), Unknown()][position]
        answers = [(is_a(m, subject, kind), function) for kind, function in overloads]
        sure = [function for answer, function in answers if answer]
        possible = [function for answer, function in answers if answer is None]
        return functions.call_one_of(m, sure[-1:] or [call.subject, *possible], arguments, node)

    def register(arguments: Arguments, node: cst.CSTNode) -> Value:
        first, *rest = arguments.positional or [Unknown()]
        if isinstance(first, Function):
            first, rest = _annotated_type(m, first, position), [first]
        if not rest:
            return Native(lambda more, node: register(more.after(first), node), binds=False)
        overloads.append((first, rest[0]))
        dispatcher.holds += (rest[0],)
        return rest[0]

    dispatcher = Native(dispatch, inner=call.subject)
    dispatcher.attributes["register"] = variable(Native(register, binds=False))
    return dispatcher


def _annotated_type(m: Machine, function: Function, position: int) -> Value:
    for parameter in function.node.params.params[position : position + 1]:
        if parameter.annotation:
            with m.in_frame(Frame(function.scope, function.statement)):
                return m.evaluate(parameter.annotation.annotation)
    return Unknown()
