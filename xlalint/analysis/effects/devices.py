"""Which device a value names."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.machine import Frame, Machine
from xlalint.analysis.python import names
from xlalint.analysis.python.syntax import SCOPES, dotted, wording
from xlalint.analysis.state.history import DeviceEvidence
from xlalint.analysis.state.joins import sequence
from xlalint.analysis.state.values import (
    ACCELERATOR,
    HOST,
    NONE,
    Constant,
    Device,
    External,
    Tensor,
    Unknown,
    Value,
    names_accelerator,
)
from xlalint.models import sources, vocabulary
from xlalint.models.api import Effect
from xlalint.runtimes.torch_xla import table as torch_xla
from xlalint.source.tree import walk


def is_accelerator(m: Machine, value: Value) -> bool | None:
    """Whether a value that is used as a device is XLA. None if that is not known."""
    if names_accelerator(value):
        if isinstance(value, Constant):
            m.note_device_request()
        return True
    if isinstance(value, Device | Constant):
        return False
    if isinstance(value, Tensor):
        return value.on_device
    if (
        isinstance(value, Unknown)
        and not m.frame.user_site
        and (m.assumes_device or _works_on_xla(m))
    ):
        m.add_evidence(DeviceEvidence(assumed=m.assumes_device))
        return True
    return None


def _works_on_xla(m: Machine) -> bool:
    """A function that makes barriers, or the like, has shown what its unknown device is."""
    return any(_makes_steps(m, frame) for frame in m.frames if not frame.user_site)


def _makes_steps(m: Machine, frame: Frame) -> bool:
    if frame.function is None or not sources.imports_torch_xla(frame.scope.file.source.text):
        return False
    node = frame.function.node
    if node not in m.barrier_makers:
        callees = map(dotted, _unguarded_callees(frame.function.body))
        m.barrier_makers[node] = any(_is_telltale(m, frame, name) for name in callees if name)
    return m.barrier_makers[node]


def _unguarded_callees(body: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """A barrier under `if XLA_AVAILABLE:` belongs to code that runs on any device."""
    for part in walk(body, (*SCOPES, cst.If)):
        if isinstance(part, cst.Call):
            yield part.func
        elif isinstance(part, cst.If) and not vocabulary.XLA_INSTALLED_WORDS.search(
            wording(part.test)
        ):
            yield from _unguarded_callees(part)


def _is_telltale(m: Machine, frame: Frame, name: str) -> bool:
    first, dot, rest = name.partition(".")
    if dot and name.rpartition(".")[2] not in torch_xla.TELLTALES:
        return False
    found = names.lookup(m, frame.scope, first, frame.statement)
    if isinstance(found, Unknown):  # the function may import it further down
        return name.rpartition(".")[2] in torch_xla.TELLTALES - sources.COMMON_WORDS
    full = f"{found.name}{dot}{rest}" if isinstance(found, External) else ""
    return full in torch_xla.TABLE and full.rpartition(".")[2] in torch_xla.TELLTALES


def _take_device(m: Machine) -> Device:
    m.note_device_use()
    m.note_device_request()
    return ACCELERATOR


@handles(Effect.DEVICE)
def _xla_device(m: Machine, call: Invocation) -> Value:
    return _take_device(m)


@handles(Effect.DEVICES)
def _xla_devices(m: Machine, call: Invocation) -> Value:
    return sequence([_take_device(m)], exact=False)


@handles(Effect.NAMED_DEVICE)
def _named_device(m: Machine, call: Invocation) -> Value:
    name = next(iter(call.arguments), NONE)
    if names_accelerator(name):
        return _take_device(m)
    if m.assumes_device and isinstance(name, Unknown):
        m.note_device_use()
        m.add_evidence(DeviceEvidence(assumed=True))
        return ACCELERATOR
    return HOST if isinstance(name, Constant) else name


@handles(Effect.DEFAULT_DEVICE)
def _default_device(m: Machine, call: Invocation) -> Value:
    m.store.set(m.default_on_device, bool(is_accelerator(m, call.subject)))
    return NONE


@handles(Effect.IS_DEVICE)
def _is_xla_device(m: Machine, call: Invocation) -> Value:
    chosen_late = m.assumes_device and any(isinstance(value, Unknown) for value in call.arguments)
    return Constant(chosen_late or any(map(names_accelerator, call.arguments)))
