"""`with`, `try` and `match`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.events import May
from xlalint.analysis.machine import JoinPoint, Machine, calls, executes
from xlalint.analysis.python import conditions, contexts, functions, names, statements
from xlalint.analysis.python.syntax import kinds_in, last_name
from xlalint.analysis.state.values import (
    Arguments,
    Constant,
    Generator,
    Native,
    Region,
    Unknown,
    Value,
)
from xlalint.models import guesses
from xlalint.source.tree import walk

_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")


class _PendingCleanUp:
    """Holds a block's `return`, `break` and `continue` back until its clean-up has run.

    The paths are joined first, so the clean-up is walked once.
    """

    def __init__(self, m: Machine) -> None:
        self._m = m
        self._frame = m.frame
        self._taken: dict[type, None] = {}
        self._falls_through = False

    def run(self, body: Callable[[], None]) -> None:
        end, exits = JoinPoint(self._m), self._frame.exits

        def hold(kind: type) -> None:
            self._taken[kind] = None
            end.arrive()

        self._frame.exits = {kind: functools.partial(hold, kind) for kind in exits}
        body()
        self._frame.exits = exits
        self._falls_through |= self._m.alive
        end.close()

    def resume(self) -> None:
        m = self._m
        if m.alive:
            for kind in self._taken:
                self._frame.exits[kind]()
                m.alive = True
            m.alive = self._falls_through


def within_context(
    m: Machine, manager: Value, node: cst.CSTNode, body: Callable[[Value], None]
) -> None:
    frame, statement, clean_up = m.frame, m.frame.statement, _PendingCleanUp(m)

    def run(entered: Value) -> None:
        clean_up.run(lambda: body(entered))
        frame.statement = statement

    manager = contexts.chosen(m, manager)
    if isinstance(manager, Generator):
        _run_generator(m, manager, node, run)
    else:
        entered, leave = contexts.enter(m, manager, node)
        run(entered)
        leave()
    clean_up.resume()


def _run_generator(
    m: Machine, manager: Generator, node: cst.CSTNode, body: Callable[[Value], None]
) -> None:
    caller, depth, entered = m.frame, len(m.calls), 0

    def on_yield(value: Value) -> None:
        nonlocal entered
        entered += 1
        functions.resume_caller(m, caller, depth, lambda: body(value))

    functions.run(m, manager.function, manager.arguments, node, on_yield)
    if not entered:
        m.alive = True
        body(Unknown())


@calls(Generator, Region)
def _as_decorator(m: Machine, manager: Value, arguments: Arguments, node: cst.CSTNode) -> Value:
    return wrapped_in(m, manager, arguments.positional[0]) if arguments.positional else Unknown()


def wrapped_in(m: Machine, manager: Value, function: Value) -> Native:
    def call(arguments: Arguments, node: cst.CSTNode) -> Value:
        results: list[Value] = []

        def body(_: Value) -> None:
            results.append(m.call(function, arguments, node))
            device.keep(m, results)

        within_context(m, manager, node, body)
        return results[-1] if results else Unknown()

    return Native(call, inner=function)


@executes(cst.With)
def _with(m: Machine, node: cst.With) -> None:
    def enter(items: Sequence[cst.WithItem]) -> None:
        if not items:
            m.execute(node.body.body)
            return
        item = items[0]

        def body(entered: Value) -> None:
            if item.asname:
                statements.assign(m, item.asname.name, entered)
            enter(items[1:])

        within_context(m, m.evaluate(item.item), item, body)

    enter(node.items)


@executes(cst.Try, cst.TryStar)
def _try(m: Machine, node: cst.Try | cst.TryStar) -> None:
    if not node.finalbody:
        _try_and_handle(m, node)
        return
    clean_up = _PendingCleanUp(m)
    clean_up.run(lambda: _try_and_handle(m, node))
    m.execute(node.finalbody.body.body)
    clean_up.resume()


def _try_and_handle(m: Machine, node: cst.Try | cst.TryStar) -> None:
    """The body is taken to succeed. A handler counts if the body cannot, or it leaves a loop."""
    frame, start = m.frame, JoinPoint(m)
    m.execute(node.body.body)
    if node.orelse:
        m.execute(node.orelse.body.body)
    handlers = [
        one for one in node.handlers if not (one.type and last_name(one.type) in _IMPORT_ERRORS)
    ]
    if m.alive and cst.Break in frame.exits and any(map(_breaks, handlers)):
        frame.exits[cst.Break]()
        m.alive = True
    elif not m.alive and handlers and _has_no_jump(node.body):
        start.restart()
        m.execute(handlers[0].body.body)
    elif m.alive and any(_has_no_jump(one) and not _raises(one) for one in handlers):
        m.unknown(May.TRACE)  # a handler goes on from wherever the body stopped


def _breaks(handler: cst.CSTNode) -> bool:
    return cst.Break in kinds_in(handler)


def _raises(handler: cst.CSTNode) -> bool:
    return cst.Raise in kinds_in(handler)


def _has_no_jump(block: cst.CSTNode) -> bool:
    return kinds_in(block).isdisjoint((cst.Return, cst.Break, cst.Continue))


@executes(cst.Match)
def _match(m: Machine, node: cst.Match) -> None:
    subject = m.evaluate(node.subject)

    def attempt(cases: Sequence[cst.MatchCase]) -> None:
        if not cases:
            return
        case = cases[0]

        def matched() -> None:
            for part in (case.pattern, *walk(case.pattern)):
                if isinstance(part, (cst.MatchAs, cst.MatchStar)) and part.name:
                    names.bind(m, part.name.value, subject if part is case.pattern else Unknown())
            m.execute(case.body.body)

        truth = None if case.guard else _matches(m, subject, case.pattern)
        conditions.branch(
            m, node.subject, conditions.Decision(truth), matched, lambda: attempt(cases[1:])
        )

    attempt(node.cases)


def _matches(m: Machine, subject: Value, pattern: cst.CSTNode) -> bool | None:
    if type(pattern) is cst.MatchAs and pattern.pattern is None:
        return True
    expected = m.evaluate(pattern.value) if type(pattern) is cst.MatchValue else None
    if not isinstance(expected, Constant):
        return None
    if isinstance(subject, Constant):
        return subject.value == expected.value
    return guesses.is_this_device(m, str(expected.value))
