"""Install the probes in an interpreter that the replayed command has started."""

from __future__ import annotations

import atexit
import builtins
import functools
import importlib
import os
import sys
from pathlib import Path
from typing import Any, cast

from .checkpoints import divert_files, divert_urls
from .dispatch import Dispatcher
from .hooks import ImportAction, ImportHooks
from .instrument import PROBES
from .interface import RuntimeProbe
from .journal import Journal
from .loading import ProbingLoader
from .meter import Meter
from .monitor import Monitor
from .profiler.clocks import watch_clocks
from .profiler.recorder import ProfileRecorder
from .protocol import (
    LONE_RANKS,
    OP,
    PLAN_VARIABLE,
    REAPER_VARIABLE,
    RUNTIMES,
    Ended,
    Imported,
    ImportFailed,
    Plan,
    ProfilePlan,
    Started,
)
from .renames import copy_where_refused
from .repeats import watch_timeit
from .touches import note_touches
from .trackers import overrule_arguments
from .variables import pin_variables


def install() -> None:
    plan = Plan.loads(Path(os.environ[PLAN_VARIABLE]).read_text(encoding="utf-8"))
    module = importlib.import_module(f".{RUNTIMES}.{plan.runtime}.probe", __package__)
    runtime = cast(RuntimeProbe, module)
    journal, meter, hooks = Journal(plan.records), Meter(runtime), ImportHooks()
    _note_start_and_end(journal)
    monitor = Monitor(meter.device, journal, plan.enough)
    if plan.profile:
        attach = _install_profiler(plan.profile, meter, journal, monitor, hooks)
    else:
        attach = _install_watchers(plan, runtime, meter, journal, monitor, hooks)

    def note_failure(error: Exception) -> None:
        journal.write(ImportFailed(f"{type(error).__name__}: {error}"))

    sys.meta_path.insert(0, hooks)
    hooks.after(runtime.PACKAGE, attach, on_error=note_failure)
    hooks.after(runtime.PACKAGE, lambda _: monitor.start())
    for name, package in (plan.profile.runtimes if plan.profile else {}).items():
        hooks.after(package, functools.partial(_note_import, journal, name))
    divert_urls(plan.diverted, runtime.CHECKPOINT_URLS, hooks)
    if plan.has_overlay:
        copy_where_refused()
    else:
        divert_files(plan.diverted, runtime.CHECKPOINT_FILES, hooks)
        note_touches(journal, plan.scratch)
    pin_variables(plan)
    overrule_arguments(hooks, plan.pinned)
    ProbingLoader(plan, journal).install()


def _install_watchers(
    plan: Plan,
    runtime: RuntimeProbe,
    meter: Meter,
    journal: Journal,
    monitor: Monitor,
    hooks: ImportHooks,
) -> ImportAction:
    """Returns what is left to do once the runtime is imported."""
    probes = Dispatcher(plan, meter, journal, monitor)
    setattr(builtins, PROBES, probes)
    for tracer, decorator in runtime.TRACERS.items():
        hooks.after(tracer, functools.partial(_exempt_from_tracing, probes, decorator))
    hooks.after("timeit", lambda timeit: watch_timeit(timeit, probes))
    if plan.lone_rank is not None:
        meter.ranks.prepare(plan.lone_rank, LONE_RANKS, str(Path(plan.records).parent))

    def attach(package: Any) -> None:
        meter.device.attach(package, meter)
        if meter.ops.is_always_needed or any(each.watch.subject == OP for each in plan.targets):
            meter.ops.attach(package, meter, hooks.after)
        if plan.lone_rank is not None:
            meter.ranks.attach(package)
            monitor.follow_collectives(meter.ranks)

    return attach


def _install_profiler(
    plan: ProfilePlan, meter: Meter, journal: Journal, monitor: Monitor, hooks: ImportHooks
) -> ImportAction:
    recorder = ProfileRecorder(plan, meter, journal, monitor)
    watch_clocks(recorder, recorder.stacks.is_users, hooks)

    def attach(package: Any) -> None:
        meter.device.attach(package, recorder)
        meter.ops.attach(package, recorder, hooks.after)
        meter.ops.follow_program(recorder)

    return attach


def _note_import(journal: Journal, runtime: str, _: object) -> None:
    journal.write(Imported(runtime))


def _note_start_and_end(journal: Journal) -> None:
    # The reaper also adopts orphans, but they do not lead the command's session.
    is_child = str(os.getppid()) == os.environ.get(REAPER_VARIABLE)
    journal.write(Started(is_command=is_child and os.getsid(0) == os.getpid()))

    @atexit.register
    def note_end() -> None:
        if not hasattr(sys, "last_value"):  # where Python keeps an exception that nothing caught
            journal.write(Ended())


def _exempt_from_tracing(probes: Dispatcher, decorator: str, tracer: Any) -> None:
    """Inside a compiled function, a probe has to run and not be traced."""
    for name in ("enter", "leave", "step", "around", "around_item", "body", "send"):
        setattr(probes, name, getattr(tracer, decorator)(getattr(probes, name)))
