"""Find the timers around tensor work in code that shows no runtime, and so is not analysed.

They are only counted, so this looks at one function at a time, in the standard library's tree.
"""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from xlalint.models import guesses, python
from xlalint.models.api import Effect
from xlalint.models.runtime import TensorLibrary, matching
from xlalint.source.model import SourceError
from xlalint.source.parse import parse_ast

_CLOCKS = {
    name.rpartition(".")[2] for name, api in python.CLOCKS.items() if api.effect is Effect.CLOCK
}
_calls_a_clock = matching("()", r"\b(?:time|perf_counter|monotonic|default_timer|now)(?:_ns)?\(\)")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def on_unknown_devices(text: str, library: TensorLibrary) -> list[tuple[int, int]]:
    """The row and column of each statement that stops one."""
    if library.package not in text or not _calls_a_clock(text):
        return []
    try:
        module = parse_ast(text)
    except SourceError:
        return []
    nodes = list(ast.walk(module))
    literal = _names_of_literal_devices(nodes)
    placements = [one for node in nodes for one in _devices_given_to(node, library)]
    is_chosen_late = not all(_is_literal(one, literal) for one in placements)
    scopes: list[ast.AST] = [node for node in nodes if isinstance(node, _FUNCTIONS)]
    if not is_chosen_late:
        # With no device in sight, only a function's arguments can be on one.
        scopes = [] if placements else [one for one in scopes if _has_parameters(one)]
    found = (stop for scope in [*scopes, *[module] * is_chosen_late] for stop in _stops(scope))
    return sorted(set(found))


def _has_parameters(function: ast.AST) -> bool:
    return isinstance(function, _FUNCTIONS) and bool(function.args.args)


def _devices_given_to(node: ast.AST, library: TensorLibrary) -> Iterator[ast.expr]:
    if not isinstance(node, ast.Call):
        return
    name = _last_name(node)
    given = [one.value for one in node.keywords if one.arg == library.device_keyword]
    if name in library.placing_methods and isinstance(node.func, ast.Attribute):
        given += node.args[:1] or [ast.Constant(name)]
    for value in given:
        text = ast.unparse(value)
        if not text.startswith(f"{library.package}.") or library.device_keyword in text:
            yield value  # anything else of the library's is a dtype


def _names_of_literal_devices(nodes: list[ast.AST]) -> set[str]:
    assigned = [
        (_last_name(target), node.value)
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
    ]
    if any(isinstance(node, ast.Call) and _last_name(node) == "exec" for node in nodes):
        return set()
    return {name for name, _ in assigned} - {
        name for name, value in assigned if not _is_literal(value, set())
    }


def _is_literal(device: ast.expr, names: set[str]) -> bool:
    match device:
        case ast.Constant() | ast.JoinedStr():
            return True
        case ast.IfExp():
            return _is_literal(device.body, names) and _is_literal(device.orelse, names)
        case ast.Call() if _last_name(device) == "device" and device.args:
            return _is_literal(device.args[0], names)
    return _last_name(device) in names


def _stops(scope: ast.AST) -> Iterator[tuple[int, int]]:
    nodes = sorted(_own_nodes(scope), key=lambda pair: pair[1].lineno)
    readings: dict[str, list[int]] = {}
    for node, statement in nodes:
        if isinstance(node, ast.Assign) and _is_clock(node.value):
            readings.setdefault(_last_name(node.targets[0]), []).append(statement.lineno)
    work = [statement.lineno for node, statement in nodes if _is_tensor_work(node)]

    def last_read(operand: ast.expr, row: int) -> int | None:
        if _is_clock(operand):
            return row
        rows = readings.get(_last_name(operand), [])
        earlier = bisect_left(rows, row)
        return rows[earlier - 1] if earlier else None

    columns = {statement.lineno: statement.col_offset + 1 for _, statement in nodes}
    for node, statement in nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            stop, start = (last_read(one, statement.lineno) for one in (node.left, node.right))
            if start and stop and bisect_right(work, start) < bisect_left(work, stop):
                yield stop, columns[stop]


def _own_nodes(scope: ast.AST) -> Iterator[tuple[ast.AST, ast.stmt]]:
    """Each comes with its statement. Those of inner functions are left out."""
    body = (one for one in ast.iter_child_nodes(scope) if isinstance(one, ast.stmt))
    stack: list[tuple[ast.AST, ast.stmt]] = [(one, one) for one in body]
    while stack:
        node, statement = stack.pop()
        if not isinstance(node, _FUNCTIONS):
            yield node, statement
            children = ast.iter_child_nodes(node)
            stack += ((one, one if isinstance(one, ast.stmt) else statement) for one in children)


def _is_clock(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and not node.args and _last_name(node) in _CLOCKS


def _is_tensor_work(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.MatMult)
    return isinstance(node, ast.Call) and guesses.does_tensor_work(_last_name(node))


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Call):
        return _last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
