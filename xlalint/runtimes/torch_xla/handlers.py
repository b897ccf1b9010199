"""What the calls with an `XlaEffect` do. The analysis imports this, to register them."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.control import Inside
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import BarrierKind
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import blocks, containers
from xlalint.analysis.state.joins import sequence
from xlalint.analysis.state.path import Closure
from xlalint.analysis.state.values import NONE, Arguments, Region, Value, constant
from xlalint.models.api import Parameter
from xlalint.runtimes.torch_xla.table import XlaEffect

_CLOSURE_ARGUMENTS = Parameter(1, "args")


@handles(XlaEffect.STEP_CLOSURE, hides_calls=False)
def _step_closure(m: Machine, call: Invocation) -> Value:
    values, exact = containers.items_of(call.get(_CLOSURE_ARGUMENTS) or sequence([]))
    device.keep(m, values)
    arguments = Arguments(list(values), open=not exact)
    closure = Closure(call.subject, arguments, not call.switched_on, call.node)
    m.store.set(m.path.closures, (*m.path.closures.value[-7:], closure))
    return NONE


@handles(XlaEffect.COMPILE)
def _compile(m: Machine, call: Invocation) -> Value:
    def enter(node: cst.CSTNode) -> Callable[[], None]:
        eager, outer = m.timeline.launches_at_once.value, m.inside
        device.barrier(m, node, BarrierKind.IMPLIED)
        m.store.set(m.timeline.launches_at_once, False)
        m.inside |= Inside.COMPILED

        def leave() -> None:
            m.inside = outer
            if m.alive:
                device.barrier(m, node, BarrierKind.IMPLIED)
            m.store.set(m.timeline.launches_at_once, eager)

        return leave

    function = call.get(call.api.subject) or NONE
    return Region(enter) if function is NONE else blocks.wrapped_in(m, Region(enter), function)


@handles(XlaEffect.EAGER_MODE)
def _eager_mode(m: Machine, call: Invocation) -> Value:
    m.store.set(
        m.timeline.launches_at_once, constant(next(iter(call.arguments), NONE)) is not False
    )
    return NONE
