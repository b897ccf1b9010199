"""Whether code that is not walked could make a barrier or wait. A wrong yes only silences."""

from __future__ import annotations

from collections.abc import Iterable

from xlalint.analysis.control import LoopKind
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import mentions
from xlalint.analysis.state.values import (
    Bound,
    External,
    Function,
    Instance,
    Native,
    Provenance,
    Stream,
    Unknown,
    Value,
    flattened,
)
from xlalint.models import catalog
from xlalint.models.api import Effect

_EFFECTS = (Effect.BARRIER, Effect.WAIT, Effect.WAIT_FOR, Effect.RENDEZVOUS, Effect.LAUNCH)
_CALLABLE = frozenset({Function, Bound, Native, External, Instance})


def holds_barrier(m: Machine, *values: Value) -> bool:
    """Whether one comes of calling these, or their methods, or of iterating over them."""
    functions: list[Function] = []
    for part in mentions.code_in(values, set()):
        if isinstance(part, Function):
            functions.append(part)
        elif _is_barrier(m, part):
            return True
    return _any_leads_to_barrier(m, functions)


def names_barrier_method(m: Machine, name: str) -> bool:
    """Whether a method of this name, in any class that has been seen, holds one."""
    methods = [one for one in m.memo.functions.get(name, {}).values() if one.owner]
    if not methods:
        return False
    running = {frame.function.node for frame in m.frames if frame.function}
    return _any_leads_to_barrier(m, [one for one in methods if one.node not in running])


def note_escape(m: Machine, values: Iterable[Value]) -> None:
    """A library that keeps a callback may run it in any later call."""
    callbacks = [part for part in flattened(values) if type(part) in _CALLABLE]
    if not callbacks:
        return
    running = {frame.receiver for frame in m.frames}
    callbacks = [one for one in callbacks if one not in running and not getattr(one, "network", 0)]
    if callbacks and holds_barrier(m, *callbacks):
        m.store.set(m.path.barrier_escaped, m.place())


def _is_barrier(m: Machine, value: Value) -> bool:
    if isinstance(value, External):
        api = m.catalog.table.get(value.name)
        return api is not None and api.effect in _EFFECTS
    if isinstance(value, Stream):
        return value.over is LoopKind.DEVICE_LOADER
    return isinstance(value, Unknown) and value.provenance is Provenance.FRAMEWORK


def _any_leads_to_barrier(m: Machine, functions: list[Function]) -> bool:
    if not functions:
        return False
    declared = frozenset(name.rpartition(".")[2] for name in catalog.active(m.options))
    return mentions.any_leads_to(m, functions, m.runtime.evidence.barrier_names, declared)
