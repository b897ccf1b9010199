"""A timer relies on `wait=True`, which does not wait for the device.

## What it finds

A timer whose only wait is `sync(wait=True)`, `mark_step(wait=True)`, `xm.unlazy` or
`_xla_sync_multi(wait=True)`.

## Why it matters

In torch_xla 2.1 to 2.9 these wait for the thread that dispatches the graph, and return while the
device is still busy. The PyTorch/XLA documentation recommends `wait=True` for timing, so this is a
note and does not fail a run.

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
torch_xla.sync(wait=True)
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

## Fix safety

The fix keeps `wait=True` and adds `wait_device_ops()`, which only waits. The finding says if it is
not safe, and why.
"""

from __future__ import annotations

from collections.abc import Iterator

from xlalint import fix
from xlalint.analysis.facts import Facts
from xlalint.findings import Level
from xlalint.rule import Probe, Report, rule

from ._pace import missed
from ._timers import device_timers, evidence_in_flight, probes


@rule("XLA103", "timer-waits-for-dispatch-only", Level.NOTE, probe=Probe.IN_FLIGHT_AT_STOP)
def check(facts: Facts) -> Iterator[Report]:
    for timer in device_timers(facts):
        if timer.only_dispatched and (work := missed(facts, timer, timer.in_flight)):
            yield Report(
                timer.stop.site,
                "this timer waits for the work to be dispatched, and not for it to finish",
                "the timer stops with the work in flight",
                f"add {fix.api_style(facts, timer.stop.site).wait} before the clock is read",
                evidence_in_flight(timer, work, "returns once the work is dispatched"),
                probes(timer, work),
                fix=fix.wait_at_stop(facts, timer),
            )
