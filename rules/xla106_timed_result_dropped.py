"""A timed result is thrown away before any barrier, so it never runs.

## What it finds

Timed work whose result is gone before a barrier or a read launches it: the result is not assigned,
is overwritten, or goes out of scope.

It leaves alone:

- Work that updates state, and so still runs: a backward pass, an in-place op on a tensor that may
  have a view, or a network in training mode that may have batch norm.
- A small unused result, such as an accuracy, in a timer whose main work is a network or a loop that
  does run.

## Why it matters

A barrier launches the graphs of the tensors that are alive, and nothing else. A dropped result
costs no time at all, and of ten results assigned to one name only the last is computed.

## Bad

```python
import time

import torch
import torch_xla
import torch_xla.core.xla_model as xm

x = torch.randn(1024, 1024).to(torch_xla.device())
y = x @ x
torch_xla.sync()
xm.wait_device_ops()

start = time.perf_counter()
x @ x
torch_xla.sync(wait=True)
xm.wait_device_ops()
print(time.perf_counter() - start)
```

## Good

```python
import time

import torch
import torch_xla
import torch_xla.core.xla_model as xm

x = torch.randn(1024, 1024).to(torch_xla.device())
y = x @ x
torch_xla.sync()
xm.wait_device_ops()

start = time.perf_counter()
y = x @ x
torch_xla.sync(wait=True)
xm.wait_device_ops()
print(time.perf_counter() - start)
```

## Other runtimes

On MLX, only what is given to `mx.eval` runs. Evaluate the result in each repeat, or keep them all
in a list and evaluate that. On JAX and CUDA a dropped result still runs.

## Fix safety

The fix keeps the result in a variable and launches it, or on MLX evaluates it where it is made. The
program then runs work that it used to skip, so it takes longer. The finding says if it is not safe,
and why.
"""

from __future__ import annotations

from collections.abc import Iterator

from xlalint import fix
from xlalint.analysis.facts import FEW_OPS, Drop, Facts, Timer, Weight
from xlalint.findings import Level
from xlalint.rule import LAZY, Probe, Report, Role, rule

from ._benchmarks import is_benchmark
from ._evidence import Related, main_work, traced_at
from ._timers import device_timers, probes


@rule("XLA106", "timed-result-dropped", Level.ERROR, probe=Probe.DROPPED_RESULT, launches=LAZY)
def check(facts: Facts) -> Iterator[Report]:
    launcher = "a barrier" if facts.runtime.has_barriers else "anything"
    for timer in device_timers(facts):
        for drop in timer.dropped:
            if _is_what_is_timed(facts, drop, timer) and not (
                drop.place.implicit and timer.pending
            ):
                site = drop.place.site
                yield Report(
                    site,
                    f"this timed work never runs: its result is gone before {launcher} launches it",
                    "the result is dropped here",
                    f"keep the result in a variable until `{fix.api_style(facts, site).barrier}()` "
                    "has launched it, in each repeat",
                    [
                        (timer.start.site, "the timer starts"),
                        (timer.stop.site, "the timer stops"),
                        *_traced_elsewhere(drop),
                    ],
                    {**probes(timer, drop.work), Role.DROP: site},
                    fix=fix.keep_result(facts, timer, drop),
                )


def _is_what_is_timed(facts: Facts, drop: Drop, timer: Timer) -> bool:
    """As opposed to a by-product that nobody wants, such as a network's unused output."""
    if timer.is_micro and is_benchmark(facts, timer):
        return True
    heavy = [one for one in timer.work if one.weight is Weight.HEAVY]
    lost = [one for one in drop.work if not heavy or one.weight is Weight.HEAVY]
    all_lost = {one for other in timer.dropped for one in other.work}
    kept = [one for one in heavy or timer.work if one not in all_lost]
    forward = f".{facts.runtime.library.forward}"
    in_network = any(call.name.endswith(forward) for call in drop.place.calls)
    # In a long region, light ops of one kind are bound to come up more than once.
    is_telling = (bool(heavy) or len(timer.work) <= FEW_OPS) and not in_network
    repeated = is_telling and any(one.matches(other) for one in lost for other in kept)
    is_near = len(drop.place.calls) <= drop.place.shared_depth(timer.stop.clock) + 1
    return bool(lost) and (not kept or (is_near and (repeated or (bool(heavy) and drop.is_bare))))


def _traced_elsewhere(drop: Drop) -> Related:
    site = traced_at(main_work(drop.work), drop.place)
    return [] if site.statement is drop.place.site.statement else [(site, "traced here")]
