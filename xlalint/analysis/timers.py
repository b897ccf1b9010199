"""Turn two clock reads into a Timer, and follow what becomes of its number."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Iterator

import libcst as cst

from xlalint.analysis.facts import Drop, Endpoint, Op, Timer, Weight, are_bare_ops
from xlalint.analysis.machine import Machine
from xlalint.analysis.places import DependsOn, Loop, Place
from xlalint.analysis.python.syntax import wording
from xlalint.analysis.state.ops import below, indices
from xlalint.analysis.state.values import Duration, Function, Reading, Value, within
from xlalint.models.vocabulary import words
from xlalint.source.tree import Site


def read_clock(m: Machine, node: cst.CSTNode) -> Reading:
    place = m.place(node)
    m.side_effects += 1
    return Reading(place, m.timeline.snapshot(place), [])


def measure(m: Machine, first: Reading, second: Reading) -> Duration:
    start, stop = sorted((first, second), key=lambda reading: reading.snapshot.now)
    restarted = start.replaced is not None
    start = start.replaced or start
    before, after, ops = start.snapshot, stop.snapshot, m.timeline.ops
    region = below(after.next_op) & ~below(before.next_op) & after.traced
    loops = list(_loops_spanned(m, start, stop))
    is_micro = not loops and are_bare_ops(ops.listed(region & ops.computed), stop.place)
    # Beside real work, bookkeeping on single numbers does not matter.
    bookkeeping = 0 if is_micro else ops.scalar
    region &= ops.computed & ~(bookkeeping if region & ops.substantial else 0)
    never_ran = region & after.dead & ~after.executed
    ran = region & after.executed & ~after.blurred
    pending = region & after.pending & ~(never_ran if region & after.executed else 0)
    if ran and after.reads > before.reads:
        pending &= after.held  # the rest may have gone into the result through a view
    in_flight = region & after.in_flight
    run_again = m.timeline.run_again_since(before.now)
    # A launch that waits for the dispatch pays for compiling what was pending.
    earlier = (
        before.pending & (after.paid_for | after.dispatched)
        | before.in_flight & after.paid_for
        | before.pending_again & (run_again | after.dispatched)
        | before.in_flight_again & run_again
    )
    earlier &= ops.costly & ~bookkeeping & ~before.dead & ~before.blurred

    work = ops.listed(region)
    # Presumed work counts only if its call was inside the region too.
    if not any(before.now < moment for moment, _ in m.timeline.unresolved[-1:]):
        in_flight &= ~after.blurred
    start_site, stop_site, owner = _anchors(start.place, stop.place, work)
    timer = Timer(
        Endpoint(start.place, start_site),
        Endpoint(stop.place, stop_site),
        work,
        _on_this_path(m, pending, stop),
        _on_this_path(m, in_flight, stop),
        after.last_launch,
        only_dispatched=not in_flight & ~after.dispatched,
        dropped=list(_drops(m, never_ran)),
        earlier=() if restarted else _on_this_path(m, earlier, start),
        cold=() if before.unknown_work else _first_runs(m, ran, before.executed),
        loops=loops,
        is_micro=is_micro,
        sets_up=_any_between(m.timeline.placements, start, stop),
        saves=_any_between(m.timeline.checkpoints, start, stop),
        fetches=after.reads > before.reads,
        began=before.now,
        root=m.timeline.root_began,
        words=[*start.words, *stop.words, owner, wording(start_site.node), wording(stop_site.node)],
        first_sample_ignored=start.repeats_itself or restarted,
    )
    m.facts.timers.append(timer)
    _mark_closing_reads(m, timer)
    if region & after.blurred:
        _explain_silence(m, start, stop, stop_site)
    return Duration((timer,))


def _on_this_path(m: Machine, bits: int, end: Reading) -> list[Op]:
    """A flag that is tested twice goes the same way, though the analysis takes both each time."""
    work = m.timeline.ops.listed(bits)
    return [one for one in work if not end.place.is_other_choice(one.place)]


def _any_between(moments: list[int], start: Reading, stop: Reading) -> bool:
    return bisect.bisect(moments, start.snapshot.now) < bisect.bisect_left(
        moments, stop.snapshot.now
    )


def _anchors(start: Place, stop: Place, work: list[Op]) -> tuple[Site, Site, str]:
    """Each end is reported in the innermost function that also leads to the timed work."""
    if work:
        start_depth = max(start.shared_depth(one.place) for one in (work[0], work[-1]))
        stop_depth = max(stop.shared_depth(one.place) for one in (work[0], work[-1]))
    else:
        start_depth = stop_depth = start.shared_depth(stop)
    shared = stop.calls[:stop_depth]
    for position in reversed(range(len(shared))):
        call = shared[position]
        if call.decorates and all(
            inner.function is not call.decorates for inner in shared[position:]
        ):
            assert isinstance(call.decorates, Function)
            return call.site, call.site, words(call.decorates.name)
    owner = words(shared[-1].name) if shared else ""
    return start.seen_from(start_depth), stop.seen_from(stop_depth), owner


def _drops(m: Machine, never_ran: int) -> Iterator[Drop]:
    for index in indices(never_ran):
        if never_ran >> index & 1 and (found := _drop_holding(m, index)):
            place, graph = found
            yield Drop(place, m.timeline.ops.listed(graph & never_ran))
            never_ran &= ~graph


def _drop_holding(m: Machine, index: int) -> tuple[Place, int] | None:
    drops = m.timeline.liveness.drops
    if index in drops:
        return drops[index]
    return next((drop for drop in reversed(drops.values()) if drop[1] >> index & 1), None)


def _first_runs(m: Machine, ran: int, ran_before: int) -> list[Op]:
    """The main work of the region that nothing like has preceded."""
    ops = m.timeline.ops
    work = ops.listed(ran)
    if not work:
        return []
    timeline = m.timeline
    placed_here = timeline.placements and timeline.placements[-1] > timeline.root_began
    if timeline.root_began and not placed_here and any(isinstance(one.op, tuple) for one in work):
        return []  # an unknown caller may have warmed its network up
    seen: dict[object, dict[object, Op]] = {}
    for index in indices(ran_before & ops.computed):
        entry = ops.entries[index]
        seen.setdefault(entry.op, {})[entry.shapes] = entry
    heavy = [one for one in work if one.weight is Weight.HEAVY]
    new = [one for one in heavy or work if not any(map(one.matches, seen.get(one.op, {}).values()))]
    return new if heavy or len(new) == len(work) else []


def _loops_spanned(m: Machine, start: Reading, stop: Reading) -> Iterator[Loop]:
    for loop in reversed(m.facts.loops):
        if loop.began < start.snapshot.now:
            break
        if loop.began < stop.snapshot.now:
            yield loop
    for one in start.place.iterations:
        if one not in stop.place.iterations:
            yield one.loop


def _mark_closing_reads(m: Machine, timer: Timer) -> None:
    step = timer.step
    if not step or timer.start.clock.step is not step or timer.pending:
        return
    timed = set(timer.work)
    for read in reversed(m.facts.reads):
        if read.place.step is not step:
            break
        if timed and (read.pending in timed or read.launched_by):
            read.ends_timer = True


def _explain_silence(m: Machine, start: Reading, stop: Reading, stop_site: Site) -> None:
    for moment, place in reversed(m.timeline.unresolved):
        if start.snapshot.now < moment < stop.snapshot.now:
            reason = "this call could not be resolved and might wait, so its timer is not judged"
            m.facts.silences.append((place.site, reason))
            return


def timers_in(*values: Value) -> Iterator[Timer]:
    for value in values:
        for part in within(value):
            if type(part) is Duration:
                yield from part.timers


def name(value: Value, text: str) -> None:
    """A time was stored or shown under this name or label."""
    if isinstance(value, Reading):
        value.words.append(words(text))
    for timer in timers_in(value):
        timer.words.append(words(text))


def show(m: Machine, node: cst.CSTNode, values: Iterable[Value]) -> None:
    for timer in timers_in(*values):
        timer.shown.append(m.place(node))


def note_kept(m: Machine, value: Value) -> None:
    """Samples that are kept only in some steps leave the warm-up out."""
    if any(guard.depends_on is DependsOn.STEP for guard in m.guards):
        ignore_first_sample(value)


def ignore_first_sample(value: Value) -> None:
    for timer in timers_in(value):
        timer.first_sample_ignored |= timer.step is not None or len(list(timers_in(value))) > 1
