"""Calls to functions whose code is followed."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import libcst as cst

from xlalint.analysis import device
from xlalint.analysis.control import Call
from xlalint.analysis.events import Obstacle, Unseen
from xlalint.analysis.machine import CallIntoFile, Frame, JoinPoint, Machine, calls, evaluates
from xlalint.analysis.python import containers, hidden_barriers, modules
from xlalint.analysis.python.limits import may_follow
from xlalint.analysis.python.memo import memoised
from xlalint.analysis.python.syntax import yields
from xlalint.analysis.state.joins import join_all, mapping, sample, sequence, variable
from xlalint.analysis.state.ops import below, indices
from xlalint.analysis.state.values import (
    ANY_KEY,
    NONE,
    Arguments,
    Bound,
    Function,
    Generator,
    Instance,
    Mapping,
    Native,
    Provenance,
    Scope,
    Tensor,
    Unknown,
    Value,
    device_tensors,
    names_accelerator,
)


@evaluates(cst.Call)
def _call(m: Machine, node: cst.Call) -> Value:
    callee = m.evaluate(node.func)
    arguments = Arguments()
    for argument in node.args:
        value = m.evaluate(argument.value)
        arguments.nodes.append((value, argument.value))
        if argument.keyword:
            arguments.keywords[argument.keyword.value] = value
        elif argument.star == "*":
            values, exact = containers.items_of(value)
            arguments.positional += values if exact else [sample(values)] * len(values)
            arguments.open |= not exact
        elif argument.star:
            _spread_keywords(arguments, value)
        else:
            arguments.positional.append(value)
    return m.call(callee, arguments, node)


def _spread_keywords(arguments: Arguments, value: Value) -> None:
    entries = value.entries.value if isinstance(value, Mapping) else {ANY_KEY: value}
    for key, entry in entries.items():
        arguments.keywords[key if isinstance(key, str) else "**"] = entry
        arguments.open |= not isinstance(key, str)


@calls(Bound)
def _bound(m: Machine, callee: Bound, arguments: Arguments, node: cst.CSTNode) -> Value:
    return m.call(callee.function, arguments.after(callee.receiver), node)


def call_one_of(
    m: Machine, callees: Iterable[Value], arguments: Arguments, node: cst.CSTNode
) -> Value:
    end, results = JoinPoint(m), []
    for callee in callees:
        end.restart()
        results.append(m.call(callee, arguments, node))
        end.arrive()
    end.close()
    return join_all(results)


@calls(Native)
def _native(m: Machine, callee: Native, arguments: Arguments, node: cst.CSTNode) -> Value:
    return callee.call(arguments, node)


@calls(Function)
def _function(m: Machine, function: Function, arguments: Arguments, node: cst.CSTNode) -> Value:
    if m.declared and (declared := modules.declared_model(m, _dotted_name(m, function))):
        m.memo.followed[function.node] += 1
        return m.call(declared, arguments, node)
    if is_generator(m, function):
        return Generator(function, arguments)
    return memoised(m, function, arguments, node, lambda: run(m, function, arguments, node))


def _dotted_name(m: Machine, function: Function) -> str:
    owner = f"{function.owner.name}." if function.owner else ""
    return f"{m.importer.dotted_name(function.scope.file.source)}.{owner}{function.name}"


def is_generator(m: Machine, function: Function) -> bool:
    node = function.node
    if node not in m.memo.generators:
        file = function.scope.file
        may_yield = file.has_yield and file.bodies.may_contain(node, "yield")
        m.memo.generators[node] = may_yield and yields(function.body)
    return m.memo.generators[node]


def run(
    m: Machine,
    function: Function,
    arguments: Arguments,
    node: cst.CSTNode,
    on_yield: Callable[[Value], None] | None = None,
    *,
    feeds_loop: bool = False,
) -> Value:
    """Walk the body. A generator hands each value that it yields to `on_yield`."""
    if not may_follow(m, function):
        m.facts.history.note_escape([function], "")
        return _not_followed(m, function, arguments, node)
    m.importer.check_in()
    m.memo.followed[function.node] += 1
    file = function.scope.file
    frame = Frame(Scope(file, function.scope), function.statement, function, result=variable(NONE))
    frame.user_site = m.site(node) if file.is_sketch else None
    frame.receiver = next(iter(arguments.positional), None) if function.owner else None
    frame.on_yield, frame.feeds_loop, frame.guards = on_yield, feeds_loop, len(m.guards)
    name = f"{function.owner.name}.{function.name}" if function.owner else function.name
    depth, guards = len(m.calls), m.guards
    other_file, elsewhere = m.budget.other_file, m.budget.steps_elsewhere
    m.budget.other_file = (
        None
        if file is m.facts.entry or file.is_sketch
        else other_file or CallIntoFile(m.budget.steps, m.device_uses)
    )
    call = Call(m.site(node), name, m.frame.user_site is not None, function)
    call.of_network = isinstance(frame.receiver, Instance) and bool(frame.receiver.network)
    m.calls += (call,)
    with m.in_frame(frame):
        _bind_parameters(m, function.node.params, arguments)
        given = {cell.value for cell in frame.scope.variables.values()}
        result = _run_body(m, frame, function.body)
        _release_locals(m, frame.scope, given, result)
    if m.budget.other_file and not other_file:
        # Anew, since calls back into the entry file may have led to others.
        m.budget.steps_elsewhere = elsewhere + m.budget.steps - m.budget.other_file.steps
    m.calls, m.guards, m.budget.other_file = m.calls[:depth], guards, other_file
    if not m.alive and not on_yield:
        # It raises on every path that was taken, as an abstract method does.
        m.alive = True
        return m.call(Unknown(function.name), arguments, node)
    if not m.runtime.has_barriers:
        m.facts.history.returned[call] = result
    if device_tensors(result):
        call.gives_tensors = True
    return result


def _not_followed(m: Machine, function: Function, arguments: Arguments, node: cst.CSTNode) -> Value:
    """Past a limit. Its text still shows whether it can make a barrier."""
    began = m.timeline.now
    has_barrier = hidden_barriers.holds_barrier(m, function)
    provenance = Provenance.FRAMEWORK if has_barrier else Provenance.UNSEEN
    callee = Unknown(function.name, owner=function, provenance=provenance)
    result = m.call(callee, arguments, node)
    for event in m.timeline.events.of(Unseen, began):
        event.obstacle, event.callee = Obstacle.LIMIT, _dotted_name(m, function)
    return result


def _run_body(m: Machine, frame: Frame, body: cst.CSTNode) -> Value:
    if not isinstance(body, (cst.IndentedBlock, cst.SimpleStatementSuite)):
        return m.evaluate(body)
    assert frame.result
    end = JoinPoint(m)
    frame.exits = {cst.Return: end.arrive}
    *leading, last = body.body or [body]
    if type(last) is cst.SimpleStatementLine and len(last.body) == 1:
        last = last.body[0]
    m.execute(leading)
    result: Value = NONE
    # Most functions return only at their end, and then there is nothing to join.
    if m.alive and type(last) is cst.Return:
        result = m.visit(last, _returned)
    else:
        m.execute([last])
    if not end.reached:
        return result
    if m.alive:
        m.store.set(frame.result, result)
    end.close()
    return frame.result.value


def _returned(m: Machine, node: cst.Return) -> Value:
    return m.evaluate(node.value) if node.value else NONE


def _bind_parameters(m: Machine, parameters: cst.Parameters, arguments: Arguments) -> None:
    variables = m.frame.scope.variables
    positional, keywords = list(arguments.positional), dict(arguments.keywords)

    def bind(parameter: cst.Param, value: Value | None) -> None:
        name = parameter.name.value
        value = value or keywords.pop(name, None) or _missing(m, parameter, arguments)
        if type(value) is Unknown and not value.name:
            value.name = name
        variables[name] = variable(value)

    for parameter in (*parameters.posonly_params, *parameters.params):
        bind(parameter, positional.pop(0) if positional else None)
    for parameter in parameters.kwonly_params:
        bind(parameter, None)
    if type(parameters.star_arg) is cst.Param:
        bind(parameters.star_arg, sequence(positional, exact=not arguments.open, kind=tuple))
    if parameters.star_kwarg:
        rest: dict[object, Value] = dict(keywords.items())
        if arguments.open:
            rest[ANY_KEY] = rest.pop("**", Unknown())
        bind(parameters.star_kwarg, mapping(rest))


def _missing(m: Machine, parameter: cst.Param, arguments: Arguments) -> Value:
    default = m.evaluate(parameter.default) if parameter.default else Unknown()
    if not arguments.open or names_accelerator(default):
        return default
    spread = arguments.keywords.get("**")
    if isinstance(spread, Tensor) and not parameter.default:
        return device.alias(spread)
    return Unknown()


def _release_locals(m: Machine, scope: Scope, given: set[Value], result: Value) -> None:
    liveness = m.timeline.liveness
    if m.timeline.state.pending:
        kept = m.timeline.graph(device_tensors(result))
        for cell in scope.variables.values():
            if type(cell.value) is Tensor and cell.value not in given:
                graph = m.timeline.graph([cell.value]) & ~kept
                # Where several branches assign to it, each has its own part of the graph.
                for index in reversed(list(indices(cell.value.lineage.value.own))):
                    if home := liveness.assigned_at.get(index):
                        liveness.drop(home, 1 << index, graph & below(index + 1))
                        graph &= ~below(index + 1)
        liveness.keep_alive(kept)
    if not scope.captured:
        for cell in scope.variables.values():
            cell.join = None


@evaluates(cst.Yield)
def _yield(m: Machine, node: cst.Yield) -> Value:
    if type(node.value) is cst.From:
        m.iterate(m.evaluate(node.value.item), node, m.frame.on_yield or (lambda _: None))
    else:
        value = m.evaluate(node.value) if node.value else NONE
        if m.frame.on_yield:
            m.frame.on_yield(value)
    return Unknown()


def resume_caller(m: Machine, caller: Frame, depth: int, body: Callable[[], None]) -> None:
    """From inside a generator, walk the code of whoever consumes it."""
    suspended, statement = m.calls[depth:], caller.statement
    m.calls = m.calls[:depth]
    with m.in_frame(caller):
        body()
    caller.statement = statement
    # What comes after the yield is a call of its own, as `__exit__` is.
    m.calls += tuple(Call(c.site, c.name, c.implicit, c.function, c.decorates) for c in suspended)
