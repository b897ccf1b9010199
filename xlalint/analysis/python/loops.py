"""`for`, `while` and comprehensions."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from xlalint.analysis import ranks
from xlalint.analysis.control import LoopKind
from xlalint.analysis.events import Loop, Op, Upload, Weight
from xlalint.analysis.machine import JoinPoint, Machine, evaluates, executes
from xlalint.analysis.python import conditions, containers, iteration, statements
from xlalint.analysis.state.joins import join
from xlalint.analysis.state.values import ANY_KEY, UNBOUND, Items, Scope, Sequence, Value


def _loop(
    m: Machine, node: cst.For | cst.While, drive: Callable[[Callable[[], None]], object]
) -> None:
    """`drive` calls what it is given once for each pass."""
    frame, broken = m.frame, JoinPoint(m)
    outer, jumps = frame.exits, frame.jumps

    stops_early = False

    def leave() -> None:
        nonlocal stops_early
        step = m.place(node).step
        if step and step.loop.over is LoopKind.DEVICE_LOADER and step.loop.site.node is node:
            stops_early |= m.place(node).in_few(step)
        broken.arrive()

    def one_pass() -> None:
        end, guards = JoinPoint(m), m.guards
        frame.exits = {**outer, cst.Break: leave, cst.Continue: end.arrive}
        m.execute(node.body.body)
        end.close()
        frame.exits, frame.statement, m.guards = outer, node, guards

    drive(one_pass)
    frame.jumps = jumps
    # A limit on the steps is there to be reached, and then the loader makes no last barrier.
    m.alive &= not stops_early
    if node.orelse:
        m.execute(node.orelse.body.body)
    broken.close()


@executes(cst.For)
def _for(m: Machine, node: cst.For) -> None:
    iterable = m.evaluate(node.iter)

    def drive(one_pass: Callable[[], None]) -> None:
        def body(item: Value) -> None:
            statements.assign(m, node.target, item)
            one_pass()

        iteration.iterate(m, iterable, node, body)

    _loop(m, node, drive)


@executes(cst.While)
def _while(m: Machine, node: cst.While) -> None:
    def drive(one_pass: Callable[[], None]) -> None:
        looping = iteration.Looping(m, node, LoopKind.COUNT, None)
        while m.alive:
            again = not looping.count or looping.worth_repeating()
            looping.begin_pass()
            decision = conditions.decide(m, node.test)
            if decision.truth is False:
                break
            ranks.note_departure(m, node.test, decision.split)
            if not again:
                # `while True` ends only at a `break`.
                m.alive = not (type(node.test) is cst.Name and node.test.value == "True")
                break
            one_pass()
        looping.end()

    _loop(m, node, drive)


@evaluates(cst.ListComp, cst.SetComp, cst.GeneratorExp, cst.DictComp)
def _comprehension(m: Machine, node: cst.ListComp | cst.DictComp) -> Value:
    frame = m.frame
    outer = frame.scope
    result = containers.new_sequence(m, Items())
    entries: dict[object, Value] = {}

    def produce() -> None:
        if isinstance(node, cst.DictComp):
            key, value = containers.key_of(m.evaluate(node.key)), m.evaluate(node.value)
            entries[key] = join(entries.get(key, UNBOUND), value)
        else:
            containers.extend(m, node, result, Items((m.evaluate(node.elt),)))

    def run(clause: cst.CompFor | None) -> None:
        if clause is None:
            produce()
            return
        iterable = m.evaluate(clause.iter)
        if isinstance(iterable, Sequence) and iterable.over is LoopKind.STRUCTURE:
            result.over = LoopKind.STRUCTURE

        def body(item: Value) -> None:
            statements.assign(m, clause.target, item)
            filtered(clause, list(clause.ifs))

        if not iteration.iterate(m, iterable, node, body) and entries:
            entries.setdefault(ANY_KEY, next(iter(entries.values())))

    def filtered(clause: cst.CompFor, tests: list[cst.CompIf]) -> None:
        if not tests:
            run(clause.inner_for_in)
            return
        decision = conditions.decide(m, tests[0].test)
        conditions.branch(m, tests[0].test, decision, lambda: filtered(clause, tests[1:]), tuple)

    feeds_loop, frame.feeds_loop = frame.feeds_loop, False
    frame.scope = Scope(outer.file, outer)
    began = m.timeline.now
    run(node.for_in)
    for loop in m.timeline.events.of(Loop, began):
        if loop.site.node is node and not _holds_steps(loop):
            loop.over = LoopKind.STRUCTURE
    frame.scope, frame.feeds_loop = outer, feeds_loop
    return containers.new_mapping(m, entries) if type(node) is cst.DictComp else result


def _holds_steps(comprehension: Loop) -> bool:
    """Most only convert the items of a list or a dict."""
    computes = any(op.weight is Weight.HEAVY or op.in_network for op in comprehension.events(Op))
    return computes or comprehension.has_barrier or bool(comprehension.events(Upload))
