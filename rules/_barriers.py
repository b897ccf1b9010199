"""Judge a barrier by all its visits: it may be needless for one caller and not for another."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xlalint.analysis.facts import Barrier, BarrierKind, Facts
from xlalint.rule import Report, Role, Veto
from xlalint.source.tree import Site

from ._evidence import call_probes


def on_every_visit(
    facts: Facts, is_needless: Callable[[Barrier], bool], report: Callable[[Barrier], Report]
) -> Iterator[Report | Veto]:
    visits: dict[Site, list[Barrier]] = {}
    for barrier in facts.barriers:
        if barrier.kind is BarrierKind.EXPLICIT and barrier.callers_known:
            visits.setdefault(barrier.place.site, []).append(barrier)
    for site, barriers in visits.items():
        if all(map(is_needless, barriers)):
            yield report(barriers[0])
        elif any(not call.is_synthetic for barrier in barriers for call in barrier.place.calls):
            yield Veto(site)


def probes(barrier: Barrier) -> dict[str, Site]:
    found = {Role.BARRIER: barrier.place.site, **call_probes(barrier.place)}
    if step := barrier.place.step:
        found[Role.LOOP] = step.loop.site
    return found


def site_of(other: Barrier, seen_from: Barrier) -> Site:
    return other.place.seen_by(seen_from.place)


def ends_pass_of_loader(barrier: Barrier, follower: Barrier) -> bool:
    ours, theirs = barrier.place.step, follower.place.step
    return follower.kind is BarrierKind.LOADER and bool(
        ours and theirs and ours.loop is theirs.loop
    )
