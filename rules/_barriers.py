"""Judge a barrier by all its visits: it may be needless for one caller and not for another."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xlalint.analysis.facts import (
    Barrier,
    BarrierKind,
    Begin,
    Checkpoint,
    Clock,
    Collective,
    Event,
    Facts,
    Inside,
    Launch,
    May,
    NetworkPlaced,
    Observe,
    Op,
    Read,
    ReadKind,
    Unseen,
    Upload,
    Wait,
    Weight,
)
from xlalint.rule import Report, Role, Veto
from xlalint.source.tree import Site

from ._evidence import call_probes

_SUBSTANTIAL = (Weight.LIGHT, Weight.HEAVY)


def on_every_visit(
    facts: Facts, is_needless: Callable[[Barrier], bool], report: Callable[[Barrier], Report]
) -> Iterator[Report | Veto]:
    visits: dict[Site, list[Barrier]] = {}
    for barrier in facts.barriers:
        if barrier.kind is BarrierKind.EXPLICIT and not begins_uncalled(barrier):
            visits.setdefault(barrier.place.site, []).append(barrier)
    for site, barriers in visits.items():
        if all(map(is_needless, barriers)):
            yield report(barriers[0])
        elif any(not call.is_synthetic for barrier in barriers for call in barrier.place.calls):
            yield Veto(site)


def begins_uncalled(barrier: Barrier) -> bool:
    """Then it is there for callers that are not known."""
    return barrier.place.in_uncalled_function and isinstance(barrier.before[0], Begin)


def is_needed(barrier: Barrier) -> bool:
    """Whether anything relies on it before the next one. What a closure does may be put off."""
    return any(
        _relies_on(event, barrier)
        for event in barrier.until_barrier()
        if Inside.CLOSURE not in event.place.inside
    )


def _relies_on(event: Event, barrier: Barrier) -> bool:
    match event:
        case Read():
            # One that has to run newer work gains nothing from the barrier before it.
            return not event.pending or event.kind not in (ReadKind.SCALAR, ReadKind.TEST)
        case Clock():
            return _is_before_clock(barrier, event)
        case Unseen():
            return event.may is not May.TRACE
        case Collective():
            return event.blocks
    return isinstance(event, Wait | Launch | Checkpoint | Observe)


def _is_before_clock(barrier: Barrier, clock: Clock) -> bool:
    """With no real work between them."""
    return all(
        one.place.excludes(barrier.place)
        for one in clock.since_barrier()
        if isinstance(one, Op) and one.at > barrier.at and one.weight in _SUBSTANTIAL
    )


def previous_barrier(barrier: Barrier) -> Barrier | None:
    """The barrier before an idle one, if all that was traced since then is in plain sight."""
    previous = None
    for event in barrier.since_barrier() if barrier.is_idle else ():
        if _may_hide_work(event):
            return None
        if isinstance(event, Barrier):
            previous = previous or event
    return previous


def _may_hide_work(event: Event) -> bool:
    if isinstance(event, Op):
        # Only of bare ops on a straight path can it be known for sure that no result is left.
        place = event.place
        return event.from_unknown or event.in_network or bool(place.iterations or place.guards)
    if isinstance(event, Unseen):
        return May.TRACE in event.may
    return isinstance(event, Begin | Upload | NetworkPlaced)


def is_timed(barrier: Barrier) -> bool:
    """Whether a clock is always read before any more work is traced."""
    return any(
        clock.place.always_follows(barrier.place)
        and not any(isinstance(one, Op) for one in clock.since_barrier())
        for clock in barrier.until_barrier()
        if isinstance(clock, Clock)
    )


def ends_set_up(barrier: Barrier) -> bool:
    """It is the first, or something was uploaded since the one before."""
    return any(isinstance(one, Begin | Upload | NetworkPlaced) for one in barrier.since_barrier())


def traced_before(barrier: Barrier) -> list[Op]:
    return [one for one in barrier.since_barrier() if isinstance(one, Op)]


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
