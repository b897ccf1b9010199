"""The parts that findings on reads share."""

from __future__ import annotations

from collections.abc import Iterable

from xlalint import fix
from xlalint.analysis.facts import Facts, Read, Timer
from xlalint.rule import Role
from xlalint.source.tree import Site

from ._evidence import Related, call_probes, callers, traced_at


def probes(read: Read) -> dict[str, Site]:
    found = {Role.READ: read.place.site, **call_probes(read.place)}
    if read.operand:
        found[Role.TENSOR] = read.operand
    if step := read.place.step:
        found[Role.LOOP] = step.loop.site
    return found


def evidence(read: Read) -> Related:
    """Where the work was traced, unless that is the reading expression itself."""
    work = read.pending
    if work is None:
        return []
    site = traced_at(work, read.place)
    if site.statement is not read.place.site.statement:
        return [(site, "traced here, and not launched since"), *callers(read.place, work.place)]
    step = read.place.step
    return callers(read.place, step.loop.place if step else None)


def ending_timers(timers: Iterable[Timer]) -> set[Read]:
    """The reads that a timer in the same pass relies on as its wait."""
    found = set()
    for timer in timers:
        step, timed = timer.step, set(timer.work)
        if step and timed and timer.start.clock.step is step and not timer.pending:
            for read in reversed(step.loop.events(Read, until=timer.at)):
                if read.is_reportable and read.place.step is not step:
                    break
                if read.pending in timed or read.launched_by:
                    found.add(read)
    return found


def advice(facts: Facts, read: Read, verb: str) -> str:
    api = fix.api_style(facts, read.place.site)
    if read.place.step:
        return f"{verb} it in a step closure, `{api.closure}(...)`, or after the step's barrier"
    return f"call `{api.barrier}()` first, so that the work runs once and as one graph"


def stall(read: Read) -> str:
    step = read.place.step
    how_often = ", in every step" if step and read.place.in_every(step) else ""
    return f"stalls the host while its graph runs{how_often}"
