"""An op whose output shape depends on the data recompiles the step.

## What it finds

`nonzero`, one-argument `where`, `masked_select`, `unique`, `bincount`, `repeat_interleave` by a
tensor, `one_hot` with no class count, or indexing with a boolean mask, on a tensor that is made
anew in a step loop.

## Why it matters

XLA compiles for fixed shapes. To learn the shape, the host has to run the graph so far and wait,
and each new shape is then a new graph to compile.

## Bad

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(64, 1).to(device)
for batch in torch.randn(8, 32, 64):
    scores = model(batch.to(device))
    total = scores[scores > 0].sum()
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
    total = torch.where(scores > 0, scores, 0).sum()
    torch_xla.sync()
```

## Fix safety

There is no fix: the fixed-shape form depends on what is done with the result.
"""

from __future__ import annotations

from collections.abc import Iterator

from xlalint.analysis.facts import Facts, Iteration, Read, ReadKind
from xlalint.findings import Level
from xlalint.rule import Probe, Report, rule

from ._evidence import callers
from ._reads import probes


@rule(
    "XLA205",
    "data-dependent-shape",
    Level.WARNING,
    outranks=("XLA201", "XLA202", "XLA203", "XLA204"),
    probe=Probe.SHAPE_READ,
)
def check(facts: Facts) -> Iterator[Report]:
    for read in facts.reads:
        step = read.place.step
        if read.kind is ReadKind.SHAPE and step and _recurs(read, step):
            yield Report(
                read.place.site,
                "this op's shape depends on the data, so the step stalls here and may recompile",
                "reads the tensor to learn the shape",
                "keep the shape fixed: mask with `torch.where` or `masked_fill`, or give the size",
                [(step.loop.site, "in this step loop"), *callers(read.place, step.loop.place)],
                probes(read),
            )


def _recurs(read: Read, step: Iteration) -> bool:
    """A look at the first batch, or at every hundredth, leaves the steps alone."""
    return read.made_at > step.loop.at and not read.place.in_few(step)
