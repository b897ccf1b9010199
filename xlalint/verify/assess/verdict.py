"""Assess a finding by what its probes watched."""

from __future__ import annotations

from xlalint.verify.assess.barriers import assess_barrier
from xlalint.verify.assess.case import Assessment, Case
from xlalint.verify.assess.evidence import require_evidence
from xlalint.verify.assess.growth import assess_growth
from xlalint.verify.assess.reads import assess_read
from xlalint.verify.assess.timers import assess_timer
from xlalint.verify.probes.protocol import BARRIER, LOOP, READ, TIMER

_ASSESSORS = {TIMER: assess_timer, READ: assess_read, BARRIER: assess_barrier, LOOP: assess_growth}


def assess(case: Case) -> Assessment | None:
    """None if the run as written gave no sample."""
    assessment = _ASSESSORS[case.subject](case)
    if assessment:
        require_evidence(assessment, case)
    return assessment
