"""Functions that nothing calls. Each is walked alone, with unknown arguments and past."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from xlalint.analysis import device, timers
from xlalint.analysis.facts import Facts
from xlalint.analysis.machine import Frame, Machine
from xlalint.analysis.python import attributes, definitions, functions, modules
from xlalint.analysis.state.history import End
from xlalint.analysis.state.values import (
    Arguments,
    Bound,
    Class,
    Function,
    Generator,
    Method,
    Value,
)
from xlalint.models import frameworks, vocabulary

Defined = tuple[Function, Value]  # as written, and as decorated

_WORD = re.compile(r"\w+")


def end_root(m: Machine) -> None:
    m.alive, m.guards = True, ()
    device.run_closures(m, m.frame.statement)
    m.timeline.end_root()
    m.history.events.append(End())
    if m.cut_short:
        reason = "the analysis reached its limit here, and did not follow deeper calls"
        m.facts.silences.append((m.cut_short, reason))
        m.cut_short = None


class Roots:
    def __init__(self, m: Machine) -> None:
        self._m = m
        self._mentioned = set(_WORD.findall(m.facts.entry.source.text.replace("def ", "def_")))

    def run(self, candidates: list[Defined]) -> None:
        """Those that the file never mentions go first, since they may call the others."""
        m = self._m
        groups: dict[Class | Function, list[Defined]] = {}
        # Callers tend to be defined after what they call.
        mentioned_last = sorted(candidates, key=lambda one: one[0].name not in self._mentioned)
        for found in reversed(mentioned_last):
            groups.setdefault(found[0].owner or found[0], []).append(found)
        runs: list[tuple[Function, int, Facts]] = []
        for owner, group in groups.items():
            if waiting := [found for found in group if found[0].node not in m.followed]:
                runs += self._run_group(owner, waiting)
        for function, calls, facts in runs:
            # A caller that turned up later has shown what the function is really given.
            if m.followed[function.node] > calls:
                facts.barriers.clear()
                facts.timers.clear()
            m.facts.extend(facts)

    def _run_group(
        self, owner: Class | Function, group: list[Defined]
    ) -> Iterator[tuple[Function, int, Facts]]:
        """The methods of a class all start from one instance, as its set-up left it."""
        m, first = self._m, group[0][0]
        with self._apart(first) as shared:
            instance = _set_up(m, owner, first) if isinstance(owner, Class) else None
            for function, decorated in group:
                if function.node not in m.followed:
                    with self._apart(function) as facts:
                        _call(m, function, decorated, instance)
                    yield function, m.followed[function.node], facts
        m.facts.extend(shared)

    @contextmanager
    def _apart(self, function: Function) -> Iterator[Facts]:
        """Whatever happens inside is undone, and its facts are kept on their own."""
        m = self._m
        mark, next_op, defined = m.store.mark(), len(m.timeline.ops.entries), len(m.defined)
        events, level = m.xla_events, m.log_level
        m.steps_before, m.steps = m.steps_before + m.steps, 0
        m.timeline.blur(None)
        m.timeline.root_began = m.timeline.now
        with m.inside(Frame(function.scope, function.statement)), m.recording_apart() as facts:
            yield facts
            self.run(m.defined[defined:])
        del m.defined[defined:]
        m.store.undo(mark)
        m.timeline.forget_from(next_op)
        m.xla_events, m.log_level = events, level


def _set_up(m: Machine, cls: Class, method: Function) -> Value:
    instance = definitions.instantiate(m, cls, Arguments(open=True), method.node)
    for name in (*vocabulary.SET_UP_METHODS, frameworks.DRIVER):
        if hook := attributes.defined(m, instance, name, method.node):
            m.call(hook, Arguments(), method.node)
    end_root(m)
    return instance


def _call(m: Machine, function: Function, decorated: Value, instance: Value | None) -> None:
    node, callee = function.node, modules.settled(decorated)
    if isinstance(callee, Method):
        receiver = {"static": None, "class": function.owner}.get(callee.kind, instance)
        callee = Bound(callee.function, receiver) if receiver else callee.function
    elif instance:
        callee = Bound(callee, instance)
    result = m.call(callee, Arguments(open=True), node)
    if isinstance(result, Generator):
        functions.run(m, result.function, result.arguments, node, lambda _: device.blur(m, node))
    timers.show(m, node, [result])
    end_root(m)
    m.followed[node] += 1
