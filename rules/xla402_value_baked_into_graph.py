"""A Python value that changes is baked into the graph, so each step is compiled.

## What it finds

A number that changes with the step, where the graph keeps it as a constant: an index or a moving
slice (`x[i]`, `x[i : i + 4]`, `z[i] = v`, `narrow`, `select`), an exponent, the start of `arange`,
or an argument of `roll`, `tril`, `triu` and a few others. A tensor with no dimensions, as an index,
counts as a number.

It leaves alone:

- Any number that is an input of the graph, as most are: a learning rate, a factor, a temperature, a
  dropout rate, the bounds of `clamp`.
- The counter of an inner loop that every step goes through alike, or of a loop with no barrier or
  read between its passes.
- A few values, as in `x[i % 2]`.

## Why it matters

Two graphs that differ in one constant are compiled apart, though every shape is the same.

## Bad

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(8, 8).to(device)
levels = torch.linspace(1, 0, 50).to(device)
sample = torch.randn(4, 8).to(device)
for step in range(50):
    sample = sample - model(sample) * levels[step]
    torch_xla.sync()
```

## Good

```python
import torch
import torch_xla

device = torch_xla.device()
model = torch.nn.Linear(8, 8).to(device)
levels = torch.linspace(1, 0, 50).to(device)
sample = torch.randn(4, 8).to(device)
for step in range(50):
    sample = sample - model(sample) * levels.index_select(0, torch.tensor([step], device=device))
    torch_xla.sync()
```

## Other runtimes

On JAX, the value is a static argument of `jit`: a step's number, a scheduled rate, or a new object
such as `self`. `equinox.filter_jit` and `mx.compile` make every Python number static. Pass it as an
array. An index outside `jit` is not baked in. The rule is not for CUDA.

## Fix safety

There is no fix: `index_select` keeps a dimension that an index drops.
"""

from __future__ import annotations

from collections.abc import Iterator

from xlalint.analysis.facts import Facts
from xlalint.findings import Level
from xlalint.models.lowering import Baked
from xlalint.rule import Launches, Probe, Report, rule

from ._compiles import recompiles


@rule(
    "XLA402",
    "value-baked-into-graph",
    Level.WARNING,
    probe=Probe.RECOMPILE,
    launches=tuple(Launches),
)
def check(facts: Facts) -> Iterator[Report]:
    reported: set[object] = set()
    for found in recompiles(facts, Baked.POSITION, Baked.CONSTANT):
        bake = found.bake
        # A loop that only takes results apart has one cure: copy them to the host first.
        problem = bake.site.statement if found.loop.has_barrier or bake.by_call else found.loop.site
        if problem not in reported:
            reported.add(problem)
            number = "argument" if bake.by_call else "number"
            what = "position" if bake.becomes is Baked.POSITION else number
            yield Report(
                bake.site,
                f"this {what} changes from step to step, and each new one is a graph to compile",
                "baked into the graph",
                bake.advice,
                found.evidence,
                found.probes,
            )
