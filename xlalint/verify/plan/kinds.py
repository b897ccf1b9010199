"""How each kind of probe is watched, corrected and described."""

from __future__ import annotations

from dataclasses import dataclass

from xlalint.findings import Finding, Probe
from xlalint.rule import Role
from xlalint.verify.probes.protocol import BARRIER, COLLECTIVE, LOOP, OP, READ, TIMER, Watch


@dataclass(frozen=True)
class ProbeKind:
    watch: Watch
    correction: str = ""  # completes "a step takes 3 ms, and 2 ms ..."
    excess: str = ""  # for a timer or a step that takes too long, completes "80% is ..."
    is_cause: bool = False  # it keeps a cost that its symptoms have measured too


_MISSED_WORK = Watch(TIMER, each_repeat=True)

KINDS = {
    Probe.PENDING_AT_STOP: ProbeKind(_MISSED_WORK),
    Probe.IN_FLIGHT_AT_STOP: ProbeKind(_MISSED_WORK),
    Probe.DROPPED_RESULT: ProbeKind(_MISSED_WORK, is_cause=True),
    Probe.EARLIER_WORK: ProbeKind(Watch(TIMER, corrects_stop=False), excess="earlier work"),
    Probe.TIMED_COMPILE: ProbeKind(Watch(TIMER), excess="compiling", is_cause=True),
    Probe.CLOCK_IN_TRACE: ProbeKind(Watch(TIMER)),
    Probe.PENDING_READ: ProbeKind(Watch(READ), "without the read"),
    Probe.WAITING_READ: ProbeKind(Watch(READ, notes_busy=True), "without the read"),
    Probe.SHAPE_READ: ProbeKind(Watch(READ), "with a fixed shape"),
    Probe.SPLITTING_BARRIER: ProbeKind(Watch(BARRIER), "without it"),
    Probe.EMPTY_BARRIER: ProbeKind(Watch(BARRIER), "without it"),
    Probe.DOUBLED_BARRIER: ProbeKind(Watch(BARRIER), "without it"),
    Probe.GROWING_GRAPH: ProbeKind(Watch(LOOP), "with a {barrier}", is_cause=True),
    Probe.RECOMPILE: ProbeKind(Watch(OP), excess="compiling", is_cause=True),
    Probe.REBUILT_FUNCTION: ProbeKind(Watch(OP), excess="compiling", is_cause=True),
    Probe.FALLBACK: ProbeKind(Watch(OP, follows_backward=True)),
    Probe.UNEQUAL_COLLECTIVES: ProbeKind(Watch(COLLECTIVE)),
}

# The places that are probed for each subject. The first is by default the finding's own.
ROLES = {
    TIMER: (Role.STOP, Role.START, Role.START_CLOCK, Role.STOP_CLOCK, Role.WORK, Role.DROP),
    READ: (Role.READ, Role.TENSOR, Role.LOOP),
    BARRIER: (Role.BARRIER, Role.LOOP),
    LOOP: (Role.LOOP,),
    OP: (Role.WORK, Role.LOOP),
    COLLECTIVE: (Role.WORK, Role.READ, Role.LOOP),
}


def kind_of(finding: Finding) -> ProbeKind:
    assert finding._probe, "only a finding with a probe is replayed"
    return KINDS[finding._probe]
