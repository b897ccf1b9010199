"""A barrier in the middle of a step splits one graph in two.

## What it finds

A barrier that has work before it, and more work and another barrier after it, when nothing in
between needs it. A wait, a read, a clock, a profiler span, a checkpoint or an unknown call may need
it.

It leaves alone the barrier that ends the set-up, and one barrier in each pass of a loop. Outside a
loop it also leaves alone a barrier:

- at the end of a warm-up;
- between two runs of the same work;
- between two networks, if the second does not use the output of the first.

## Why it matters

Each barrier is one more compile and one more launch, and the compiler cannot fuse across it. That
shows most when the graphs are small. The one good reason for such a barrier is a fused graph too
large for the device's memory: suppress the finding there.

## Bad

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
for batch in torch.randn(8, 32, 64):
    hidden = model(batch.to(device))
    torch_xla.sync()
    scores = torch.sigmoid(hidden)
    torch_xla.sync()
```

## Good

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
for batch in torch.randn(8, 32, 64):
    hidden = model(batch.to(device))
    scores = torch.sigmoid(hidden)
    torch_xla.sync()
```

## Fix safety

The fix removes the barrier. It is never safe, since the fused graph may need more memory than the
device has. There is no fix where the ranks may differ in reaching the barrier.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from xlalint import fix
from xlalint.analysis.facts import (
    Barrier,
    BarrierKind,
    Facts,
    Op,
    Weight,
    are_bare_ops,
    builds_on,
)
from xlalint.findings import Level
from xlalint.rule import Probe, Report, Veto, rule

from ._barriers import (
    ends_pass_of_loader,
    ends_set_up,
    is_needed,
    on_every_visit,
    probes,
    site_of,
    traced_before,
)
from ._evidence import callers, main_work, traced_at


@rule("XLA301", "barrier-splits-step", Level.WARNING, probe=Probe.SPLITTING_BARRIER)
def check(facts: Facts) -> Iterator[Report | Veto]:
    return on_every_visit(facts, partial(_splits, facts), partial(_report, facts))


def _splits(facts: Facts, barrier: Barrier) -> bool:
    followers = barrier.followers if barrier.launches and not is_needed(barrier) else []
    return (
        bool(followers)
        and all(
            one and _second_part(barrier, one) and _same_step(barrier, one) for one in followers
        )
        and not _warms_up(facts, barrier)
    )


def _warms_up(facts: Facts, barrier: Barrier) -> bool:
    """A later timer needs the very graph that it launches to have been compiled."""
    kinds = _kinds(barrier.launches)
    return not barrier.place.step and any(
        timer.began > barrier.at and _kinds(timer.work) == kinds for timer in facts.timers
    )


def _second_part(first: Barrier, second: Barrier) -> list[Op]:
    return [work for work in second.launches if not work.place.excludes(first.place)]


def _same_step(first: Barrier, second: Barrier) -> bool:
    if ends_pass_of_loader(first, second):
        return first.place.step is first.place.iterations[-1]
    if first.place.iterations != second.place.iterations or second.kind is BarrierKind.LOADER:
        return False
    if first.place.step:
        return not all(
            any(work.updates_weights for work in one.launches) for one in (first, second)
        )
    # With no loop to say what a step is, it must be neither set-up nor a whole step of its own.
    heavy = [work for work in first.launches if work.weight is Weight.HEAVY]
    if any(work.updates_weights for work in first.launches):
        return False
    if are_bare_ops([*first.launches, *second.launches], second.place):
        is_set_up = not heavy and ends_set_up(first)
        return not is_set_up and _kinds(first.launches) != _kinds(second.launches)
    # Two networks that do not feed each other are usually being compared.
    is_repeated = _kinds(heavy) == _kinds(
        one for one in second.launches if one.weight is Weight.HEAVY
    )
    return not is_repeated and builds_on(traced_before(second), set(heavy))


def _kinds(work: Iterable[Op]) -> set[object]:
    return {(one.op, one.network) for one in work}


def _report(facts: Facts, barrier: Barrier) -> Report:
    follower = barrier.followers[0]
    assert follower
    before = main_work(barrier.launches)
    return Report(
        barrier.place.site,
        "this barrier splits a step into two graphs, which is only worth it if the fused graph "
        "is too large for memory",
        "nothing needs this barrier",
        "remove it, and let the next barrier launch both parts",
        [
            (traced_at(before, barrier.place), "the first part"),
            (
                traced_at(main_work(_second_part(barrier, follower)), barrier.place),
                "the second part",
            ),
            (site_of(follower, barrier), "the next barrier"),
            *callers(barrier.place, before.place),
        ],
        probes(barrier),
        fix=fix.remove_barrier(facts, barrier, doubt="the fused graph may not fit in memory"),
    )
