"""A step loop has no barrier, so its graph grows in every pass.

## What it finds

A loop with no barrier that trains, carries or collects tensors, or draws random numbers on the
device. Loops over layers or parameters, loops inside a step or a network, short fixed computations,
and loops that read each result and carry nothing are left alone.

## Why it matters

With no read, all the steps become one graph, whose compile time and memory grow with their number.
With a read in each step, every step compiles a new and longer graph. `optimizer.step()` and
`xm.optimizer_step(optimizer)` make no barrier.

## Bad

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for batch in torch.randn(8, 32, 64):
    optimizer.zero_grad()
    loss = model(batch.to(device)).square().mean()
    loss.backward()
    optimizer.step()
```

## Good

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for batch in torch.randn(8, 32, 64):
    optimizer.zero_grad()
    loss = model(batch.to(device)).square().mean()
    loss.backward()
    optimizer.step()
    torch_xla.sync()
```

## Fix safety

The fix adds a barrier to each pass, which changes when the work runs and not what it is. It is safe
only where that can be shown for every caller and rank. It is not where a seeded program draws
random numbers on the device, or where the loop carries half-precision values. The finding says why.
"""

from __future__ import annotations

from collections.abc import Iterator

from xlalint import fix
from xlalint.analysis.facts import Facts
from xlalint.analysis.places import Loop, LoopKind, Place
from xlalint.findings import Level
from xlalint.rule import Probe, Report, Role, rule

from ._evidence import call_probes

_LONG_COMPUTATION = 32


@rule("XLA304", "loop-without-barrier", Level.WARNING, probe=Probe.GROWING_GRAPH)
def check(facts: Facts) -> Iterator[Report]:
    timed = {loop for timer in facts.timers for loop in timer.loops}
    around_reported: set[Loop] = set()
    for loop in reversed(facts.loops):
        growth = _growth(loop)
        if growth and loop not in around_reported and _is_step_loop(loop, loop in timed):
            around_reported.update(loop.outer)
            place, how = growth
            yield Report(
                loop.site,
                "this loop has no barrier, so its graph grows and is compiled anew as it goes on",
                "no pass launches its work",
                f"end each pass with `{fix.dialect(facts, loop.site).barrier}()`",
                [(place.seen_by(loop.place), how)],
                {Role.LOOP: loop.site, **call_probes(loop.place)},
                fix=fix.add_barrier(facts, loop),
            )


def _growth(loop: Loop) -> tuple[Place, str] | None:
    if loop.trains and loop.backpropagates:
        return loop.trains, "each update builds on the one before"
    if loop.carries:
        return loop.carries, "builds on the pass before"
    if loop.collects:
        return loop.collects, "keeps each pass's graph alive"
    if loop.draws and (loop.read or loop.runs_network):
        return loop.draws, "each draw builds on the seed of the one before"
    return None


def _is_step_loop(loop: Loop, is_timed: bool) -> bool:
    if loop.over not in (LoopKind.COUNT, LoopKind.DATA) or loop.trips == 1:
        return False
    if loop.has_barrier or loop.unsure or loop.in_network or loop.place.implicit:
        return False
    # Inside a step, a loop is one of its parts, unless it is a run over the data itself.
    is_part = any(
        outer.own_barrier or outer.unsure or outer.trains
        for outer in loop.outer
        if outer.takes_steps
    )
    if loop.trains and loop.backpropagates:
        in_a_step = any(
            outer.own_barrier and (outer.trains or outer.over is not LoopKind.COUNT)
            for outer in loop.outer
        )
        return loop.uploads or not in_a_step
    # Gradients with no update are the micro-batches of one step.
    if is_part or loop.trips == 2 or (loop.backpropagates and not loop.inner_training):
        return False
    if loop.read or loop.runs_network or (loop.uploads and loop.carries):
        return True
    # Bare ops in a loop are often just a way to write down one large computation.
    stands_alone = loop.at_top_level and loop.over is LoopKind.COUNT and not is_timed
    return stands_alone or (loop.trips or 0) >= _LONG_COMPUTATION
