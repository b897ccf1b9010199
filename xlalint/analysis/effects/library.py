"""Calls into libraries: find the model, and hand the call to its effect's handler."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.events import Collective, May
from xlalint.analysis.machine import Machine, Registrar, calls
from xlalint.analysis.state.joins import refine, sequence
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Constant,
    External,
    Native,
    Provenance,
    Sequence,
    Unknown,
    Value,
    host_data,
    is_host_data,
    variations,
    within,
)
from xlalint.analysis.variation import Cause
from xlalint.models.api import Api, Effect, Parameter, Trait

_GROUP_KEYWORDS = ("group", "groups", "replicas")  # with these, only some ranks need to call it


@dataclass(slots=True)
class Invocation:
    """A method's receiver is the first positional argument."""

    api: Api
    name: str
    arguments: Arguments
    node: cst.CSTNode
    receiver: Value | None = None

    def get(self, parameter: Parameter) -> Value | None:
        positional = self.arguments.positional
        if parameter.position is not None and parameter.position < len(positional):
            return positional[parameter.position]
        return self.arguments.keywords.get(parameter.keyword)

    @property
    def subject(self) -> Value:
        return self.get(self.api.subject) or Unknown()

    @property
    def switched_on(self) -> bool | None:
        """None if that is not known. A switch that is left out is off, unless the model says."""
        switch = self.get(self.api.switch)
        if switch is None:
            return None if self.arguments.open else self.api.value is True
        return bool(switch.value) if isinstance(switch, Constant) else None

    @property
    def op(self) -> str:
        return self.name.rpartition(".")[2]

    def has(self, trait: Trait) -> bool:
        return trait in self.api.traits

    @property
    def is_in_place(self) -> bool:
        on_list = self.has(Trait.IN_PLACE_ON_LISTS) and isinstance(self.subject, Sequence)
        return on_list or self.has(Trait.IN_PLACE) or self.op.endswith("_")

    def named(self, value: Value) -> Value:
        """An item of what it yields, with a name in front if it gives names."""
        return sequence([host_data(), value], kind=tuple) if self.has(Trait.NAMED) else value

    def operand(self, value: Value) -> cst.CSTNode | None:
        """The expression that an argument came from."""
        if value is self.receiver:
            callee = getattr(self.node, "func", None)
            return callee.value if type(callee) is cst.Attribute else None
        return next((node for given, node in self.arguments.nodes if given is value), None)

    def operands(self) -> list[tuple[Value, cst.CSTNode | None]]:
        return [(value, self.operand(value)) for value in self.arguments]


def wrapping(call: Invocation, wrap: Callable[[Value, cst.CSTNode], Value]) -> Value:
    """Of a call that wraps its subject. Given only options, it gives a decorator."""
    if function := call.get(call.api.subject):
        return wrap(function, call.node)
    return Native(lambda given, node: wrap(next(iter(given), NONE), node), binds=False)


Handler = Callable[[Machine, Invocation], Value]

HANDLERS: dict[Enum, Handler] = {}
_CALL_ONLY_IN_SIGHT: set[Enum] = set()


# Each looks at every call once it is handled, and may say more of a result that is new.
OBSERVERS: list[Callable[[Machine, Invocation, Value], None]] = []


def handles(*effects: Enum, hides_calls: bool = True) -> Callable[[Handler], Handler]:
    """`hides_calls` is off if the library calls no function that it is given, or that is walked."""
    _CALL_ONLY_IN_SIGHT.update(() if hides_calls else effects)
    return Registrar(HANDLERS)(*effects)


@calls(External)
def _external(m: Machine, callee: External, arguments: Arguments, node: cst.CSTNode) -> Value:
    api = m.catalog.lookup(callee.name)
    if api is None:
        is_aware = m.runtime.evidence.aware_packages.search(callee.name)
        provenance = Provenance.FRAMEWORK if is_aware else Provenance.LIBRARY
        unresolved = Unknown(
            callee.name.rpartition(".")[2], imported=callee.name, provenance=provenance
        )
        return m.call(unresolved, arguments, node)
    if api.effect not in _CALL_ONLY_IN_SIGHT:
        m.facts.history.note_escape(arguments, callee.name.rpartition(".")[2])
    if callee.receiver:
        arguments = arguments.after(callee.receiver)
    call = Invocation(api, callee.name, arguments, node, callee.receiver)
    if call.has(Trait.MAY_TRACE) and not call.switched_on:
        m.unknown(May.TRACE)
    if (
        m.device_uses
        and device.may_draw(m.runtime, call.name)
        and not all(map(is_host_data, arguments))
    ):
        device.draw(m)
    result = (_collective if call.has(Trait.COLLECTIVE) else HANDLERS[api.effect])(m, call)
    if call.has(Trait.MAY_WAIT) and not (isinstance(result, Native) or call.get(api.switch)):
        device.maybe_read(m, node, result)
    for observe in OBSERVERS:
        observe(m, call, result)
    return result


def _collective(m: Machine, call: Invocation) -> Value:
    event = Collective(m.place(call.node), call.op, call.api.effect is Effect.RENDEZVOUS)
    m.timeline.record(event)
    event.is_reportable &= not (_is_for_a_group(call) or call.has(Trait.MAY_NOT_MEET))
    first_op = len(m.timeline.ops)
    result = HANDLERS[call.api.effect](m, call)
    if event.is_reportable:
        m.timeline.ops.mark_collective(first_op)
    # Every rank gets the same.
    for part in within(result):
        _forget_rank(m, part)
    for part in within(call.subject) if call.is_in_place else ():
        _forget_rank(m, part)
    return result


def _is_for_a_group(call: Invocation) -> bool:
    """A getter that seems to give None has had its group set out of sight."""
    return any(
        call.arguments.keywords[one.keyword.value] is not NONE or type(one.value) is not cst.Name
        for one in getattr(call.node, "args", ())
        if one.keyword and one.keyword.value in call.arguments.keywords.keys() & _GROUP_KEYWORDS
    )


def _forget_rank(m: Machine, value: Value) -> None:
    if found := variations(None, value):
        kept = tuple(one for one in found if one.cause not in (Cause.RANK, Cause.SHARD))
        refine(m.store, value, varies=kept)
