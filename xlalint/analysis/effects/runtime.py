"""What launches or waits: barriers, step closures, compiled regions and profiler spans."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.facts import BarrierKind, ReadKind
from xlalint.analysis.machine import Closure, Machine
from xlalint.analysis.python import blocks, containers
from xlalint.analysis.state.joins import sequence
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Constant,
    Native,
    Region,
    Unknown,
    Value,
    constant,
    device_tensors,
    host_data,
)
from xlalint.models.api import Effect, Trait
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch_xla import table as torch_xla


@handles(Effect.BARRIER)
def _barrier(m: Machine, call: Invocation) -> Value:
    device.barrier(m, call.node, BarrierKind.EXPLICIT, dispatches=call.switched_on is not False)
    return NONE


@handles(Effect.WAIT)
def _wait(m: Machine, call: Invocation) -> Value:
    m.note_runtime_use()
    m.timeline.wait(m.place(call.node))
    return NONE


@handles(Effect.LAUNCH)
def _launch(m: Machine, call: Invocation) -> Value:
    tensors = device_tensors(*call.arguments)
    dispatches = call.has(Trait.DISPATCHES) or call.switched_on is not False
    m.timeline.launch(m.place(call.node), tensors, dispatches=dispatches)
    if not tensors:
        m.timeline.maybe_barrier(m.place(call.node))
    return NONE


@handles(Effect.RENDEZVOUS)
def _rendezvous(m: Machine, call: Invocation) -> Value:
    m.timeline.need()
    m.timeline.checkpoints.append(m.timeline.tick())
    for value in call.arguments:
        device.read(m, call.node, value, ReadKind.CHECKPOINT)
    device.barrier(m, call.node, BarrierKind.IMPLIED)
    m.timeline.wait(m.place(call.node))
    m.timeline.stir()
    return host_data()


@handles(Effect.STEP_CLOSURE)
def _step_closure(m: Machine, call: Invocation) -> Value:
    values, exact = containers.items_of(call.get(torch_xla.CLOSURE_ARGUMENTS) or sequence([]))
    device.keep(m, values)
    arguments = Arguments(list(values), open=not exact)
    closure = Closure(call.subject, arguments, not call.switched_on, call.node)
    m.store.set(m.closures, (*m.closures.value[-7:], closure))
    return NONE


@handles(Effect.COMPILE)
def _compile(m: Machine, call: Invocation) -> Value:
    def enter(node: cst.CSTNode) -> Callable[[], None]:
        eager = m.timeline.eager.value
        device.barrier(m, node, BarrierKind.IMPLIED)
        m.store.set(m.timeline.eager, False)
        m.regions_compiling += 1

        def leave() -> None:
            m.regions_compiling -= 1
            if m.alive:
                device.barrier(m, node, BarrierKind.IMPLIED)
            m.store.set(m.timeline.eager, eager)

        return leave

    function = call.get(call.api.subject) or NONE
    return Region(enter) if function is NONE else blocks.wrapped_in(m, Region(enter), function)


@handles(Effect.COMPILE_WITH_BACKEND)
def _compile_with_backend(m: Machine, call: Invocation) -> Value:
    backend = call.get(call.api.switch) or NONE

    def compiled(function: Value) -> Value:
        if isinstance(backend, Constant) and backend.value in torch.HOST_BACKENDS:
            return function

        def run(arguments: Arguments, node: cst.CSTNode) -> Value:
            # Dynamo breaks the graph at a read, by rules of its own.
            with m.recording_apart():
                result = m.call(function, arguments, node)
            if constant(backend) not in torch_xla.COMPILER_BACKENDS:
                device.blur(m, node, [*arguments, result])
            else:
                m.timeline.launch(
                    m.place(node), device_tensors(*arguments, result), dispatches=False
                )
                m.timeline.maybe_barrier(m.place(node))
            return result

        return Native(run, inner=function)

    if function := call.get(call.api.subject):
        return compiled(function)
    return Native(lambda arguments, _: compiled(next(iter(arguments), NONE)))


@handles(Effect.EAGER_MODE)
def _eager_mode(m: Machine, call: Invocation) -> Value:
    m.store.set(m.timeline.eager, constant(next(iter(call.arguments), NONE)) is not False)
    return NONE


@handles(Effect.PROFILER_SPAN)
def _profiler_span(m: Machine, call: Invocation) -> Value:
    names_ops = call.name.startswith(torch_xla.PACKAGE)

    def enter(node: cst.CSTNode) -> Callable[[], None]:
        m.timeline.need()
        m.history.loose_spans.discard(span)
        m.spans_open += names_ops

        def leave() -> None:
            m.timeline.need()
            m.spans_open -= names_ops
            if call.has(Trait.MARKS_STEP) and m.alive:
                device.barrier(m, node, BarrierKind.IMPLIED)

        return leave

    span = Region(enter)
    if names_ops:
        m.history.loose_spans.add(span)
    return span


@handles(Effect.OBSERVE)
def _observe(m: Machine, call: Invocation) -> Value:
    m.timeline.need()
    if device_tensors(*call.arguments):
        return m.call(Unknown(call.op, imported=True), call.arguments, call.node)
    return host_data()
