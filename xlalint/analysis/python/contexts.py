"""Entering a context manager, and leaving it at some later point."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.control import Call
from xlalint.analysis.machine import Frame, JoinPoint, Machine
from xlalint.analysis.python import attributes, functions, hidden_barriers
from xlalint.analysis.python.syntax import last_name, yields
from xlalint.analysis.state.joins import join_all
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Device,
    Generator,
    Instance,
    Region,
    Unknown,
    Value,
    host_data,
)
from xlalint.models import guesses
from xlalint.source.tree import walk

Leave = Callable[[], None]


def chosen(m: Machine, manager: Value) -> Value:
    """Of several, the one that does the most to the device, so that a block is walked once."""
    choices = getattr(manager, "choices", ())
    known = [one for one in choices if isinstance(one, (Region, Generator, Instance))]
    return max(
        known,
        key=lambda one: (hidden_barriers.holds_barrier(m, one), isinstance(one, Region)),
        default=manager,
    )


def enter(m: Machine, manager: Value, node: cst.CSTNode) -> tuple[Value, Leave]:
    if isinstance(manager, Generator):
        return _enter_generator(m, manager, node)
    if isinstance(manager, Device):
        cell = m.path.default_on_device
        leave = functools.partial(m.store.set, cell, cell.value)
        m.store.set(cell, manager.is_accelerator)
        return manager, leave
    if isinstance(manager, Region):
        return host_data(), manager.enter(node)
    start = attributes.defined(m, manager, "__enter__", node)

    def finish() -> None:
        if not m.alive:
            return
        if start and (method := attributes.defined(m, manager, "__exit__", node)):
            m.call(method, Arguments([NONE] * 3), node)
        elif not start and not m.in_network and _may_end_in_barrier(m, manager, node):
            device.unknown_call(m, node, callee=_name_of(node))

    return m.call(start, Arguments(), node) if start else manager, finish


def _name_of(node: cst.CSTNode) -> str:
    return last_name(getattr(node, "item", node))


def _may_end_in_barrier(m: Machine, manager: Value, node: cst.CSTNode) -> bool:
    if not isinstance(manager, (Instance, Unknown)) or getattr(manager, "is_data", False):
        return False
    return hidden_barriers.holds_barrier(m, manager) or guesses.may_make_barrier(
        m, _name_of(node), "", may_drive=False
    )


def _enter_generator(m: Machine, manager: Generator, node: cst.CSTNode) -> tuple[Value, Leave]:
    """A walk cannot pause, so it ends at the `yield`, and what follows that is walked later."""
    yielded: list[Value] = []
    frames: list[tuple[Frame, cst.CSTNode]] = []
    paused = JoinPoint(m)

    def pause(value: Value) -> None:
        m.frame.scope.captured = True
        yielded.append(value)
        frames.append((m.frame, m.frame.statement))
        paused.arrive()

    functions.run(m, manager.function, manager.arguments, node, pause)
    paused.close()
    m.alive = True

    def leave() -> None:
        if not frames or not m.alive:
            return
        frame, statement = frames[0]
        rest, is_whole = _after(statement, _statements(manager.function.body))
        calls, frame.exits = m.calls, {}
        m.calls += (Call(m.site(node), manager.function.name, True, manager.function),)
        with m.in_frame(frame):
            m.execute(rest)
        m.calls, m.alive = calls, True
        if not is_whole and hidden_barriers.holds_barrier(m, manager):
            device.unknown_call(m, node, callee=manager.function.name)

    return join_all(yielded), leave


def _statements(block: cst.CSTNode | None) -> list[cst.CSTNode]:
    body = getattr(block, "body", ())
    return list(body) if isinstance(body, Sequence) else _statements(body)


def _after(target: cst.CSTNode, block: list[cst.CSTNode]) -> tuple[list[cst.CSTNode], bool]:
    """The statements that follow one, and whether they are all that runs: a `with` hides more."""
    for at, statement in enumerate(block):
        if statement is target:
            return block[at + 1 :], True
        if yields(statement):
            orelse, final = (getattr(statement, name, None) for name in ("orelse", "finalbody"))
            is_try = type(statement) is cst.Try
            other: list[cst.CSTNode] = [orelse] if type(orelse) is cst.If else _statements(orelse)
            for inner in (_statements(statement), *([] if is_try else [other])):
                if any(one is target or target in walk(one) for one in inner):
                    rest, is_whole = _after(target, inner)
                    rest += [*other, *_statements(final)] if is_try else []
                    return rest + block[at + 1 :], is_whole and type(statement) is not cst.With
    return [], False
