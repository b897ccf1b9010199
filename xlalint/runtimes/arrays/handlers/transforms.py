"""Functions of functions, and of trees."""

from __future__ import annotations

import functools
from collections.abc import Callable

import libcst as cst

from xlalint.analysis import device, trees
from xlalint.analysis.control import Inside, LoopKind
from xlalint.analysis.effects.compiled import code_of
from xlalint.analysis.effects.library import Invocation, handles, wrapping
from xlalint.analysis.events import Weight
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.joins import join_all, mapping, sequence
from xlalint.analysis.state.values import (
    Arguments,
    Mapping,
    Native,
    Network,
    Sequence,
    Tensor,
    Unknown,
    Value,
    device_tensors,
)
from xlalint.models.api import Parameter, Trait
from xlalint.runtimes.arrays.table import ArrayEffect

_Run = Callable[[Value, Arguments, cst.CSTNode], Value]


def _wrapper(call: Invocation, run: _Run) -> Value:
    def around(function: Value, _: cst.CSTNode) -> Value:
        return Native(functools.partial(run, function), function, holds=tuple(call.arguments))

    return wrapping(call, around)


def _run_on_tracers(m: Machine, function: Value, given: Arguments, node: cst.CSTNode) -> Value:
    """Whatever the function is, it gives arrays that are computed from its arguments."""
    result: Value = Unknown()
    if not isinstance(function, Unknown):
        with m.entering(Inside.NETWORK):
            result = m.call(function, given, node)
    if (tensors := device_tensors(result)) and not any(one.from_unknown for one in tensors):
        return result
    inputs = [*trees.inputs(m, [result, *given]), device.shared_tensor(m, m.timeline.weights)]
    made = device.trace(m, node, Network().op, inputs, Weight.HEAVY, network=Network())
    made.maybe_container = True
    return made


@handles(ArrayEffect.TRANSFORM, hides_calls=False)
def _transform(m: Machine, call: Invocation) -> Value:
    return _wrapper(call, functools.partial(_run_on_tracers, m))


@handles(ArrayEffect.DIFFERENTIATE, hides_calls=False)
def _differentiate(m: Machine, call: Invocation) -> Value:
    def run(function: Value, given: Arguments, node: cst.CSTNode) -> Value:
        result = _run_on_tracers(m, function, given, node)
        inputs = trees.inputs(m, [result, *given, *call.arguments])
        value = device.trace(m, node, "value", inputs, Weight.VIEW, may_view=False)
        op = call.op, code_of(function)
        gradients = device.trace(
            m, node, op, [value], Weight.HEAVY, may_view=False, network=Network(), is_backward=True
        )
        value.maybe_container = gradients.maybe_container = True
        if not call.api.value:
            return gradients
        # What the function gives beside its loss is handed on as it is.
        extras = result.items.value.values[1:] if isinstance(result, Sequence) else ()
        given_back = sequence([value, *extras], kind=tuple) if extras else value
        return sequence([given_back, gradients], kind=tuple)

    return _wrapper(call, run)


@handles(ArrayEffect.MAP_TREE, hides_calls=False)
def _map_tree(m: Machine, call: Invocation) -> Value:
    function, tree = call.subject, call.get(Parameter(1, "tree")) or Unknown()
    others = call.arguments.positional[2:]
    beside = [join_all(trees.leaves(m, [other]) or [Unknown()]) for other in others]

    def mapped(part: Value) -> Value:
        if isinstance(part, Sequence):
            items = part.items.value
            return sequence(map(mapped, items.values), exact=items.exact, kind=part.kind)
        if isinstance(part, Mapping):
            return mapping({key: mapped(one) for key, one in part.entries.value.items()})
        leaf = join_all(trees.leaves(m, [part]) or [part])
        result = m.call(function, Arguments([leaf, *beside]), call.node)
        if isinstance(result, Tensor):
            result = device.alias(result)
            result.maybe_container = True
        return result

    return mapped(tree)


@handles(ArrayEffect.LEAVES)
def _leaves(m: Machine, call: Invocation) -> Value:
    found = map(call.named, trees.leaves(m, [call.subject]) or [Unknown()])
    flat = sequence(found, exact=False, over=LoopKind.STRUCTURE)
    return sequence([flat, Unknown()], kind=tuple) if call.has(Trait.WITH_REST) else flat
