"""Clocks, and the timers that a notebook's magics start and stop."""

from __future__ import annotations

import itertools

from xlalint.analysis import device, timers
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.events import ReadKind
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.joins import sequence
from xlalint.analysis.state.values import (
    NONE,
    Reading,
    Value,
    device_tensors,
    host_data,
    within,
)
from xlalint.models.api import Effect, Trait


@handles(Effect.CLOCK)
def _clock(m: Machine, call: Invocation) -> Value:
    return timers.read_clock(m, call.node)


@handles(Effect.DIFFERENCES)
def _differences(m: Machine, call: Invocation) -> Value:
    device.read(m, call.node, call.subject, ReadKind.COPY, call.operand(call.subject))
    readings = [one for one in within(call.subject) if isinstance(one, Reading)]
    laps = [timers.measure(m, *pair) for pair in itertools.pairwise(readings)]
    return sequence(laps, exact=False) if laps else host_data()


@handles(Effect.START_TIMER)
def _start_timer(m: Machine, call: Invocation) -> Value:
    reading = timers.read_clock(m, call.node)
    reading.repeats_itself = call.has(Trait.ROBUST)
    m.store.set(m.path.open_timers, (*m.path.open_timers.value, reading))
    return NONE


@handles(Effect.STOP_TIMER)
def _stop_timer(m: Machine, call: Invocation) -> Value:
    if m.path.open_timers.value:
        *outer, start = m.path.open_timers.value
        m.store.set(m.path.open_timers, tuple(outer))
        if not start.repeats_itself:
            # The cell's value goes on to be shown.
            m.timeline.liveness.keep_alive(
                m.timeline.graph(device_tensors(m.path.last_expression.value))
            )
        timers.show(m, call.node, [timers.measure(m, start, timers.read_clock(m, call.node))])
    return NONE
