"""Forward hooks. One on a layer that cannot be told apart runs around the whole network."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.machine import Frame, Hook, Machine
from xlalint.analysis.state.joins import sequence, variable
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Native,
    Network,
    Unknown,
    Value,
    device_tensors,
    network_of,
)
from xlalint.models.api import Effect
from xlalint.runtimes.torch import table as torch

_MAX_HOOKS = 8


@handles(Effect.HOOK)
def _register(m: Machine, call: Invocation) -> Value:
    layer = owner = call.receiver or Unknown()
    while isinstance(owner, Unknown) and owner.owner:
        owner = owner.owner
    network = network_of(owner)
    if network is None:
        return Unknown(is_data=True)
    hook = Hook(call.subject, layer, network.on_device, runs_first=bool(call.api.value))
    m.store.set(m.hooks, (*m.hooks.value[1 - _MAX_HOOKS :], hook))

    def remove(arguments: Arguments, node: cst.CSTNode) -> Value:
        # Handles are mostly kept in a list, whose items are joined.
        m.store.set(m.hooks, tuple(one for one in m.hooks.value if one.network is not hook.network))
        return NONE

    return Unknown(attributes={torch.REMOVE_HOOK: variable(Native(remove, binds=False))})


def around(
    m: Machine, network: Network, arguments: Arguments, node: cst.CSTNode, run: Callable[[], Value]
) -> Value:
    hooks = [hook for hook in m.hooks.value if hook.network is network.on_device]
    if not hooks or not device_tensors(*arguments):
        return run()
    inputs = sequence(arguments.positional, kind=tuple)
    _call_each(m, [hook for hook in hooks if hook.runs_first], [inputs], node)
    output = run()
    _call_each(m, [hook for hook in hooks if not hook.runs_first], [inputs, output], node)
    return output


def _call_each(m: Machine, hooks: list[Hook], given: list[Value], node: cst.CSTNode) -> None:
    library = Frame(m.frame.scope, m.frame.statement, user_site=m.site(node))
    with m.inside(library), m.running_network():
        for hook in hooks:
            m.call(hook.function, Arguments([hook.layer, *given]), node)
