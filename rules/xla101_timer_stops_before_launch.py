"""A timer stops before its work is launched, so it measures tracing.

## What it finds

Two clock reads around work on an XLA device, with no barrier or read to launch that work before the
second. The timer may be inline, a context manager, a decorator, a pair of start and stop calls,
`timeit`, or a notebook's `%time`.

It leaves alone a timeout, and a timer whose name or label says that it is for tracing, compiling or
warming up, as `compile_time` does and "torch.compile matmul" does not. It also leaves alone the
total of a loop that makes barriers and sometimes waits, since nearly all of that work has run.

## Why it matters

An op on an XLA tensor only adds to a graph, and the device starts at the next barrier. The number
is the time that Python took to record the graph: it can be hundreds of times too small, and does
not grow with the tensors. `wait_device_ops()` alone does not help, since it launches nothing.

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
y = x @ x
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

On MLX, an array's work runs only when that array is evaluated or read, so end the timer with
`mx.eval(result)`. `mx.synchronize()`, `model.eval()` and an `mx.eval()` with no argument run
nothing. One output does not cover the others: `mx.eval(loss)` leaves the gradients pending.

## Fix safety

The fix waits for the work before the clock is read, in the runtime's own words. That changes when
the work runs, and not its result. The finding says if it is not safe, and why.
"""

from __future__ import annotations

from collections.abc import Iterator

from xlalint import fix
from xlalint.analysis.facts import Facts
from xlalint.findings import Level
from xlalint.rule import LAZY, Probe, Report, rule

from ._pace import missed
from ._timers import device_timers, evidence_at_stop, probes


@rule(
    "XLA101",
    "timer-stops-before-launch",
    Level.ERROR,
    outranks=("XLA102", "XLA103"),
    probe=Probe.PENDING_AT_STOP,
    launches=LAZY,
)
def check(facts: Facts) -> Iterator[Report]:
    for timer in device_timers(facts):
        if work := missed(facts, timer, timer.pending):
            yield Report(
                timer.stop.site,
                "this timer measures tracing: the device has not been told to run the work",
                "the timer stops with the work still pending",
                f"call {fix.api_style(facts, timer.stop.site).settle} before the clock is read",
                evidence_at_stop(timer, work, "only traced here"),
                probes(timer, work),
                fix=fix.wait_at_stop(facts, timer),
            )
