"""A barrier has nothing to launch.

## What it finds

A barrier that follows another on every path and for every caller, with nothing traced between them,
or only ops whose results have all been read or dropped. The first may be hidden: the end of
`torch_xla.step()`, of a `StepTrace`, or of a device loader. A barrier that guards the start of a
timer, or is there for its `wait=True`, is left alone.

## Why it matters

It launches nothing, yet it visits every live tensor. More to the point, it suggests that its author
expects it to wait, which it does not.

## Bad

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
for batch in torch.randn(8, 32, 64):
    scores = model(batch.to(device))
    torch_xla.sync()
    torch_xla.sync()
```

## Good

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
for batch in torch.randn(8, 32, 64):
    scores = model(batch.to(device))
    torch_xla.sync()
```

## Fix safety

The fix removes a barrier that launches nothing. It is safe only where that is shown for every path
and rank, and never in a helper, which another program may call with work pending. Elsewhere the
finding says why not. There is no fix if the work before the barrier was read or dropped: the
barrier may belong on an earlier line.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from xlalint import fix
from xlalint.analysis.facts import (
    Barrier,
    BarrierKind,
    Begin,
    Clock,
    Event,
    Facts,
    May,
    NetworkPlaced,
    Op,
    Unseen,
    Upload,
    Wait,
)
from xlalint.findings import Level
from xlalint.rule import Probe, Report, Veto, rule

from ._barriers import is_needed, on_every_visit, probes, site_of
from ._evidence import callers, main_work, traced_at


@rule("XLA302", "empty-barrier", Level.WARNING, outranks=("XLA303",), probe=Probe.EMPTY_BARRIER)
def check(facts: Facts) -> Iterator[Report | Veto]:
    return on_every_visit(facts, _is_empty, partial(_report, facts))


def _is_empty(barrier: Barrier) -> bool:
    previous = _previous(barrier)
    if previous is None or (barrier.dispatches and not previous.dispatches):
        return False
    # Before a clock it is a fair precaution, unless it merely doubles the other barrier.
    return not _is_timed(barrier) or _doubles(barrier, previous)


def _previous(barrier: Barrier) -> Barrier | None:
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


def _is_timed(barrier: Barrier) -> bool:
    """Whether a clock is always read before any more work is traced."""
    return any(
        clock.place.always_follows(barrier.place)
        and not any(isinstance(one, Op) for one in clock.since_barrier())
        for clock in barrier.until_barrier()
        if isinstance(clock, Clock)
    )


def _doubles(barrier: Barrier, previous: Barrier) -> bool:
    return (
        previous.kind is BarrierKind.EXPLICIT
        and barrier.place.iterations == previous.place.iterations
        and not is_needed(previous)
        and not any(isinstance(one, Wait) for one in barrier.until_barrier())
    )


def _report(facts: Facts, barrier: Barrier) -> Report:
    previous = _previous(barrier)
    assert previous
    if missed := [one for one in barrier.since_barrier() if isinstance(one, Op)][::-1]:
        return Report(
            barrier.place.site,
            "this barrier launches nothing: the work before it has been read or dropped",
            "nothing is pending",
            "remove it, or make it while the result is still held and unread",
            [(traced_at(main_work(missed), barrier.place), "no longer pending")],
            probes(barrier),
        )
    return Report(
        barrier.place.site,
        "this barrier launches nothing: no work was traced since the last one",
        "nothing is pending",
        "remove it",
        [
            (site_of(previous, barrier), "everything was launched here"),
            *callers(barrier.place, previous.place),
        ],
        probes(barrier),
        fix=fix.remove_barrier(facts, barrier, previous=previous),
    )
