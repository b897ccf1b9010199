"""Registering forward hooks."""

from __future__ import annotations

import libcst as cst

from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.joins import variable
from xlalint.analysis.state.path import Hook
from xlalint.analysis.state.values import NONE, Arguments, Native, Unknown, Value, network_of
from xlalint.runtimes.torch.table import TorchEffect

_MAX_HOOKS = 8


@handles(TorchEffect.HOOK)
def _register(m: Machine, call: Invocation) -> Value:
    layer = owner = call.receiver or Unknown()
    while isinstance(owner, Unknown) and owner.owner:
        owner = owner.owner
    network = network_of(owner)
    if network is None:
        return Unknown(is_data=True)
    hook = Hook(call.subject, layer, network.on_device, runs_first=bool(call.api.value))
    m.store.set(m.path.hooks, (*m.path.hooks.value[1 - _MAX_HOOKS :], hook))

    def remove(arguments: Arguments, node: cst.CSTNode) -> Value:
        # Handles are mostly kept in a list, whose items are joined.
        m.store.set(
            m.path.hooks,
            tuple(one for one in m.path.hooks.value if one.network is not hook.network),
        )
        return NONE

    return Unknown(attributes={"remove": variable(Native(remove, binds=False))})
