"""Library calls that stay on the host, unless they are handed something that does not."""

from __future__ import annotations

from xlalint.analysis import ranks, timers
from xlalint.analysis.control import DependsOn, widest
from xlalint.analysis.effects.library import Invocation, handles
from xlalint.analysis.effects.unresolved import as_computation, by_library
from xlalint.analysis.machine import Machine
from xlalint.analysis.python import attributes, hidden_barriers, opaque, settings
from xlalint.analysis.python.opaque import can_reach_device
from xlalint.analysis.state.joins import durations, sequence, variable
from xlalint.analysis.state.values import (
    ACCELERATOR,
    HOST,
    Constant,
    Provenance,
    Tensor,
    Unknown,
    Value,
    constant,
    flattened,
    host_data,
    is_host_data,
    names_accelerator,
    network_of,
)
from xlalint.models import guesses, python
from xlalint.models.api import Effect, Parameter, Trait


@handles(Effect.HOST, Effect.DATA)
def _host(m: Machine, call: Invocation) -> Value:
    given = list(call.arguments)
    parts = flattened(call.arguments)
    passive = call.api.effect is Effect.DATA and call.receiver
    if not passive and any(map(can_reach_device, parts)):
        return as_computation(m, call.op, call.arguments, call.node) or by_library(m, call)
    hidden_barriers.note_escape(m, given)
    if call.has(Trait.TESTS_PREFIX) and len(given) == 2:
        return _starts_with(m, *given)
    timers.show(m, call.node, given)
    if call.api.effect is Effect.HOST and not all(map(is_host_data, parts)):
        return Unknown(provenance=Provenance.LIBRARY)
    depends_on = [part.depends_on for part in parts if isinstance(part, Unknown)]
    return durations(parts) or host_data(widest(depends_on))


def _starts_with(m: Machine, text: Value, prefix: Value) -> Value:
    ours, theirs = constant(text, str), constant(prefix, str)
    if not isinstance(theirs, str):
        return host_data()
    answer = ours.startswith(theirs) if isinstance(ours, str) else guesses.is_this_device(m, theirs)
    return host_data() if answer is None else Constant(answer)


@handles(Effect.CONSTANT)
def _constant(m: Machine, call: Invocation) -> Value:
    return m.constant(call.api.value)


@handles(Effect.SAME, hides_calls=False)
def _same(m: Machine, call: Invocation) -> Value:
    return call.subject


@handles(Effect.MAKE)
def _make(m: Machine, call: Invocation) -> Value:
    return Unknown(kind=str(call.api.value))


@handles(Effect.LOOK_UP)
def _look_up(m: Machine, call: Invocation) -> Value:
    """Any other default may be overridden, and one that names the device is a plausible path."""
    key = constant(call.get(Parameter(0, "key")), str)
    if key in python.RANK_VARIABLES:
        return ranks.rank(m, call.node)
    if names_accelerator(call.subject):
        return call.subject
    # The same unknown each time, so that two tests of it can agree.
    return m.replaced.setdefault(f"${key}", variable(host_data())).value if key else host_data()


@handles(Effect.ADD_OPTION)
def _add_option(m: Machine, call: Invocation) -> Value:
    if call.receiver and names_accelerator(call.subject):
        flags = [str(constant(one, str)) for one in call.arguments.positional[1:]]
        flag = next((one for one in flags if one.startswith("--")), "".join(flags[:1]))
        name = constant(call.get(call.api.switch), str) or flag.lstrip("-").replace("-", "_")
        attributes.put(m, call.receiver, str(name), call.subject)
    return host_data()


@handles(Effect.PARSE_OPTIONS)
def _parse_options(m: Machine, call: Invocation) -> Value:
    options = getattr(call.receiver, "attributes", None) or {}
    devices = {
        name: variable(cell.value)
        for name, cell in options.items()
        if names_accelerator(cell.value)
    }
    parsed = Unknown(is_data=True, attributes=devices)
    return sequence([parsed, host_data()], kind=tuple) if call.has(Trait.WITH_REST) else parsed


@handles(Effect.GLOBAL_OPTIONS)
def _global_options(m: Machine, call: Invocation) -> Value:
    """One object holds them all. Given a name and a default, this adds one and gives a holder."""
    shared = Unknown(is_data=True, attributes={})
    options = m.replaced.setdefault(str(call.api.value), variable(shared)).value
    name, default = constant(call.get(Parameter(0, "name")), str), call.subject
    if name is None:
        return options
    if not names_accelerator(default):
        return host_data()
    assert isinstance(options, Unknown) and options.attributes is not None
    options.attributes[str(name)] = variable(default)
    return Unknown(is_data=True, attributes={"value": variable(default)})


@handles(Effect.EXECUTE)
def _execute(m: Machine, call: Invocation) -> Value:
    """Code from a file or a string, at the top level, is there to override the settings."""
    if m.frame.scope.parent is None and len(call.arguments.positional) == 1:
        settings.forget_defaults(m)
    return opaque.anything(m, call.node, list(call.arguments), call.name)


@handles(Effect.RANK)
def _rank(m: Machine, call: Invocation) -> Value:
    if call.has(Trait.TAKES_GROUP) and any(True for _ in call.arguments):
        return host_data(DependsOn.RANK)  # which ranks share it is not known
    return ranks.rank(m, call.node, is_master=call.has(Trait.OF_MASTER))


@handles(Effect.EXIT)
def _exit(m: Machine, call: Invocation) -> Value:
    m.alive = False
    return Unknown()


@handles(Effect.INSTALLED)
def _installed(m: Machine, call: Invocation) -> Value:
    is_the_runtime = guesses.is_this_device(m, str(constant(call.subject, str)))
    return Constant(True) if is_the_runtime else host_data()


@handles(Effect.METADATA, hides_calls=False)
def _metadata(m: Machine, call: Invocation) -> Value:
    subject = call.subject
    network = None if isinstance(subject, Tensor) else network_of(subject)
    on_device = (
        subject.on_device if isinstance(subject, Tensor) else network and network.on_device.value
    )
    if call.has(Trait.GIVES_ANYTHING):
        return Unknown()
    if call.has(Trait.TELLS_IF_ON_DEVICE):
        return Constant(bool(on_device))
    if call.has(Trait.GIVES_DEVICE):
        if on_device or isinstance(subject, Tensor):
            return ACCELERATOR if on_device else HOST
        return Unknown(m.library.device_keyword)
    return host_data()
