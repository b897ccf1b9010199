"""Install the probes in an interpreter that the replayed command has started."""

from __future__ import annotations

import atexit
import builtins
import os
import sys
from pathlib import Path
from typing import Any

from .checkpoints import divert_buckets, divert_files
from .device import Device
from .dispatch import Probes
from .environment import hold_environment
from .hooks import ImportHooks
from .journal import Journal
from .loading import Loader
from .monitor import Monitor
from .protocol import KEEPER_VARIABLE, PLAN_VARIABLE, Ended, ImportFailed, Plan, Started
from .renames import copy_where_refused
from .repeats import watch_timeit
from .rewrite import PROBES
from .touches import note_touches
from .trackers import overrule_arguments


def install() -> None:
    plan = Plan.loads(Path(os.environ[PLAN_VARIABLE]).read_text(encoding="utf-8"))
    journal, device, hooks = Journal(plan.records), Device(), ImportHooks()
    _note_start_and_end(journal)
    monitor = Monitor(device, journal, plan.enough)
    probes = Probes(plan, device, journal, monitor)
    setattr(builtins, PROBES, probes)

    def note_failure(error: Exception) -> None:
        journal.write(ImportFailed(f"{type(error).__name__}: {error}"))

    def attach(torch_xla: Any) -> None:
        device.attach(torch_xla)
        monitor.start()

    sys.meta_path.insert(0, hooks)
    hooks.after("torch_xla", attach, on_error=note_failure)
    hooks.after("torch._dynamo", lambda dynamo: _hide_from_dynamo(dynamo, probes))
    hooks.after("timeit", lambda timeit: watch_timeit(timeit, probes))
    divert_buckets(plan.diverted, hooks)
    if plan.has_overlay:
        copy_where_refused()
    else:
        divert_files(plan.diverted, hooks)
        note_touches(journal, plan.workspace)
    hold_environment(plan)
    overrule_arguments(hooks, plan.held)
    Loader(plan, journal).install()


def _note_start_and_end(journal: Journal) -> None:
    # The keeper also adopts orphans, but they do not lead the command's session.
    is_child = str(os.getppid()) == os.environ.get(KEEPER_VARIABLE)
    journal.write(Started(is_command=is_child and os.getsid(0) == os.getpid()))

    @atexit.register
    def note_end() -> None:
        if not hasattr(sys, "last_value"):  # where Python keeps an exception that nothing caught
            journal.write(Ended())


def _hide_from_dynamo(dynamo: Any, probes: Probes) -> None:
    """Inside `torch.compile`, a probe has to run and not be traced."""
    for name in ("enter", "leave", "step", "around", "around_item", "body", "send"):
        setattr(probes, name, dynamo.disable(getattr(probes, name)))
