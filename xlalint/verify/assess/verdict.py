"""Assess a finding by what its probes watched."""

from __future__ import annotations

from xlalint.findings import Verification
from xlalint.verify.assess.barriers import assess_barrier
from xlalint.verify.assess.case import Assessment, Case
from xlalint.verify.assess.collectives import assess_collectives
from xlalint.verify.assess.evidence import require_evidence
from xlalint.verify.assess.growth import assess_growth
from xlalint.verify.assess.ops import assess_op
from xlalint.verify.assess.reads import assess_read
from xlalint.verify.assess.timers import assess_timer
from xlalint.verify.plan.environment import RuntimeEnvironment
from xlalint.verify.probes.protocol import BARRIER, COLLECTIVE, LOOP, OP, READ, TIMER, DeviceInfo

_ASSESSORS = {
    TIMER: assess_timer,
    READ: assess_read,
    BARRIER: assess_barrier,
    LOOP: assess_growth,
    OP: assess_op,
}

_MEASUREMENTS_VERSION = 1


def assess(case: Case) -> Assessment | None:
    """None if the run as written gave no sample."""
    if case.subject == COLLECTIVE:
        return assess_collectives(case)
    assessment = _ASSESSORS[case.subject](case)
    if assessment:
        require_evidence(assessment, case)
    return assessment


def verification_of(
    assessment: Assessment,
    environment: RuntimeEnvironment | None,
    device: DeviceInfo | None,
    date: str,
) -> Verification:
    """`device` is the one that the program reported, if it came so far."""
    versions = dict(environment.interpreter.versions) if environment else {}
    if device and device.kind and device.kind.upper() != device.name:
        versions["device_kind"] = device.kind
    return Verification(
        assessment.verdict,
        device.name if device else environment.device if environment else "",
        assessment.summary,
        {"version": _MEASUREMENTS_VERSION, "date": date, **assessment.measurements},
        versions,
    )
