"""What launches, waits, or looks at what has run."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from xlalint.analysis import device, trees
from xlalint.analysis.control import Inside
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import BarrierKind, May, Observe, ReadKind
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.values import (
    NONE,
    Provenance,
    Region,
    Unknown,
    Value,
    device_tensors,
    host_data,
    is_host_data,
)
from xlalint.models.api import Effect, Trait


@handles(Effect.BARRIER)
def _barrier(m: Machine, call: Invocation) -> Value:
    device.barrier(m, call.node, BarrierKind.EXPLICIT, dispatches=call.switched_on is not False)
    return NONE


@handles(Effect.WAIT)
def _wait(m: Machine, call: Invocation) -> Value:
    m.note_runtime_use()
    m.timeline.wait(m.place(call.node))
    return NONE


@handles(Effect.WAIT_FOR, hides_calls=False)
def _wait_for(m: Machine, call: Invocation) -> Value:
    # A generator is no tree, so nothing in it is waited for.
    given = [value for value, operand in call.operands() if type(operand) is not cst.GeneratorExp]
    device.wait_for(m, call.node, trees.leaves(m, given))
    return host_data() if call.has(Trait.TO_HOST) else call.subject


@handles(Effect.LAUNCH)
def _launch(m: Machine, call: Invocation) -> Value:
    tensors = trees.tensors(m, call.arguments)
    dispatches = call.has(Trait.DISPATCHES) or call.switched_on is not False
    m.timeline.launch(m.place(call.node), tensors, dispatches=dispatches)
    if not tensors:
        m.unknown(May.TRACE_OR_LAUNCH, call.node)
    return NONE


@handles(Effect.RENDEZVOUS)
def _rendezvous(m: Machine, call: Invocation) -> Value:
    for value in call.arguments:
        device.read(m, call.node, value, ReadKind.CHECKPOINT)
    device.barrier(m, call.node, BarrierKind.IMPLIED)
    m.timeline.wait(m.place(call.node))
    if not all(map(is_host_data, call.arguments)):
        m.unknown(May.TRACE)  # the result goes back to the device
    return host_data()


@handles(Effect.PROFILER_SPAN)
def _profiler_span(m: Machine, call: Invocation) -> Value:
    names_ops = call.has(Trait.NAMES_OPS)

    def enter(node: cst.CSTNode) -> Callable[[], None]:
        m.timeline.record(Observe(m.place(node)))
        m.facts.history.loose_spans.discard(span)
        outer = m.inside
        m.inside |= Inside.SPAN if names_ops else Inside.NOTHING

        def leave() -> None:
            m.timeline.record(Observe(m.place(node)))
            m.inside = outer
            if call.has(Trait.MARKS_STEP) and m.alive:
                device.barrier(m, node, BarrierKind.IMPLIED)

        return leave

    span = Region(enter)
    if names_ops:
        m.facts.history.loose_spans.add(span)
    return span


@handles(Effect.OBSERVE)
def _observe(m: Machine, call: Invocation) -> Value:
    m.timeline.record(Observe(m.place(call.node)))
    if device_tensors(*call.arguments):
        return m.call(
            Unknown(call.op, imported=call.name, provenance=Provenance.FRAMEWORK),
            call.arguments,
            call.node,
        )
    return host_data()
