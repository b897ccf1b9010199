"""Secondary spans and advice that several rules share."""

from __future__ import annotations

from collections.abc import Sequence

from xlalint.analysis.facts import Call, Op, Place, Weight
from xlalint.rule import Role
from xlalint.source.tree import Site

Related = list[tuple[Site, str]]

_MAX_CALLERS = 3


def main_work(work: Sequence[Op]) -> Op:
    """The op to point at: the first heavy one, or else the last."""
    return next((one for one in work if one.weight is Weight.HEAVY), work[-1])


def traced_at(work: Op, seen_from: Place) -> Site:
    """The line that traced it, in the code that it shares with the finding."""
    return work.place.seen_by(seen_from)


def callers(place: Place, evidence: Place | None) -> Related:
    """The calls that lead from the evidence's function to the finding's."""
    depth = place.shared_depth(evidence) if evidence else 0
    return [(site, "called from here") for site in _written(place.calls[depth:])[-_MAX_CALLERS:]]


def call_probes(place: Place) -> dict[str, Site]:
    """A run that skips one of these calls has not tested the finding."""
    return {f"{Role.CALL.value} {depth}": site for depth, site in enumerate(_written(place.calls))}


def _written(calls: Sequence[Call]) -> list[Site]:
    return [call.site for call in calls if not call.implicit and not call.is_synthetic]
