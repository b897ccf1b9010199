"""Calls into libraries: find the model, and hand the call to its effect's handler."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.machine import Machine, Registrar, calls
from xlalint.analysis.state.values import (
    Arguments,
    Constant,
    External,
    Unknown,
    Value,
    is_host_data,
)
from xlalint.models import catalog
from xlalint.models.api import Api, Effect, Parameter, Trait
from xlalint.runtimes.torch import table as torch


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

    def operand(self, value: Value) -> cst.CSTNode | None:
        """The expression that an argument came from."""
        if value is self.receiver:
            callee = getattr(self.node, "func", None)
            return callee.value if isinstance(callee, cst.Attribute) else None
        return next((node for given, node in self.arguments.nodes if given is value), None)

    def operands(self) -> list[tuple[Value, cst.CSTNode | None]]:
        return [(value, self.operand(value)) for value in self.arguments]


# These do not call a function that they are given, or else the analysis follows that call.
_CALL_ONLY_IN_SIGHT = frozenset(
    {Effect.PARTIAL, Effect.DECORATOR, Effect.METHOD_KIND, Effect.SAME, Effect.GRAD_MODE}
    | {Effect.IS_INSTANCE, Effect.TYPE_OF, Effect.SUPER, Effect.FIELD, Effect.COPY, Effect.MOVE}
    | {Effect.GET_ATTRIBUTE, Effect.SET_ATTRIBUTE, Effect.HAS_ATTRIBUTE, Effect.METADATA}
    | {Effect.MAP, Effect.ENUMERATE, Effect.ZIP, Effect.ITERATE, Effect.NEXT, Effect.LENGTH}
    | {Effect.COLLECT, Effect.DICT, Effect.SHOW, Effect.LOG, Effect.RUN, Effect.DEFINES}
    | {Effect.STEP_CLOSURE, Effect.OPTIMIZER_STEP, Effect.UPDATE_WEIGHTS}
)

_HANDLERS: dict[Effect, Callable[[Machine, Invocation], Value]] = {}
handles = Registrar(_HANDLERS)


@calls(External)
def _external(m: Machine, callee: External, arguments: Arguments, node: cst.CSTNode) -> Value:
    api = catalog.lookup(callee.name)
    if api is None:
        unresolved = Unknown(callee.name.rpartition(".")[2], imported=True)
        return m.call(unresolved, arguments, node)
    if api.effect not in _CALL_ONLY_IN_SIGHT:
        m.history.note_escape(arguments, callee.name.rpartition(".")[2])
    if callee.receiver:
        arguments = arguments.after(callee.receiver)
    call = Invocation(api, callee.name, arguments, node, callee.receiver)
    if call.has(Trait.MAY_TRACE) and not call.switched_on:
        m.timeline.stir()
    if m.xla_events and torch.MAY_DRAW.search(call.name) and not all(map(is_host_data, arguments)):
        device.may_draw(m)
    return _HANDLERS[api.effect](m, call)
