"""The variables that hold some work at a point, and what could go wrong in naming each."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from xlalint.analysis.state.history import State
from xlalint.analysis.state.values import Instance, Scope, Value
from xlalint.fix import flow
from xlalint.fix.nodes import FUNCTIONS, callee_name, own_nodes
from xlalint.fix.points import Moment, Point
from xlalint.runtimes.arrays.fixes.trees import is_network, is_tree

_MAX_ATTRIBUTES = 2  # in a row
# The analysis takes these for lists. To a library each is one leaf, in which it waits for nothing.
_NO_TREES = (ast.GeneratorExp, ast.Set, ast.SetComp)
_MAKE_NO_TREE = frozenset({"deque", "set", "frozenset", "map", "zip", "iter", "values"})


@dataclass(frozen=True)
class Variable:
    """A name, or an attribute of one."""

    text: str
    value: Value


def variables(point: Point, moment: Moment) -> Iterator[Variable]:
    """Those of its own scope, and any others that its code uses. The oldest comes first."""
    document = point.document
    nodes = own_nodes(document.scope(point.statement))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    seen: set[str] = set()
    scope: Scope | None = moment.visit.scope
    while scope:
        for name, cell in scope.variables.items():
            if name not in seen and (scope is moment.visit.scope or name in used):
                seen.add(name)
                value = point.program.held(cell, moment.earliest)
                if name.isidentifier() and not _may_be_no_tree(point, name):
                    yield from _with_attributes(point, moment.earliest, Variable(name, value))
        scope = scope.parent


def _with_attributes(point: Point, state: State, variable: Variable) -> Iterator[Variable]:
    yield variable
    value, text = variable.value, variable.text
    is_whole = is_network(value) or (isinstance(value, Instance) and is_tree(value))
    if not is_whole and text.count(".") < _MAX_ATTRIBUTES:
        for name, cell in (getattr(value, "attributes", None) or {}).items():
            if name.isidentifier():
                part = Variable(f"{text}.{name}", point.program.held(cell, state))
                yield from _with_attributes(point, state, part)


def _may_be_no_tree(point: Point, name: str) -> bool:
    return any(
        isinstance(value, _NO_TREES) or callee_name(value) in _MAKE_NO_TREE
        for value in assigned_values(point, name)
    )


def assigned_values(point: Point, name: str) -> list[ast.expr | None]:
    """None stands for a parameter, a loop's target or the like."""
    document = point.document
    return [flow.assigned_value(document, one) for one in document.binders(name, point.statement)]


def has_a_value(point: Point, text: str) -> bool:
    """Whether a variable surely has one at the point, in every run."""
    owner, _, attribute = text.rpartition(".")
    if not owner:
        return _is_bound(point, text)
    return _was_used(point, text) or (has_a_value(point, owner) and _is_field(point, attribute))


def _is_bound(point: Point, name: str) -> bool:
    document, at = point.document, point.statement
    owner, binders = document.owner(name, at), document.binders(name, at)
    if point.is_after and isinstance(at, ast.Assign) and flow.binds(document, [at], name):
        return True
    if any(isinstance(getattr(one, "ctx", None), ast.Del) for one in binders):
        return False
    if flow.is_bound(document, name, at, after=point.is_after, by_loops=True):
        return True
    if _was_used(point, name):
        return True
    statements = (document.statement(one) for one in binders if isinstance(one, ast.Name))
    return owner is not document.scope(at) and any(
        document.scope(one) is owner
        and flow.binds(document, [one], name)
        and all(point.follows(one, moment) for moment in point.moments)
        for one in statements
    )


def _was_used(point: Point, text: str) -> bool:
    """Whether a statement on every path to the point has set it, or would have failed without."""
    document, at = point.document, point.statement
    return any(
        isinstance(node, ast.Name | ast.Attribute)
        and (isinstance(node.ctx, ast.Load) or isinstance(node, ast.Attribute))
        and ast.unparse(node) == text
        and not flow.is_conditional(document, node)
        for statement in (*[at] * point.is_after, *flow.earlier_statements(document, at))
        for node in flow.head(statement)
    )


def _is_field(point: Point, attribute: str) -> bool:
    """Whether a constructor always sets it, or a class declares it."""
    for document in point.program.documents_with(attribute):
        for statement in document.statements.values():
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                home = document.scope(statement)
                stored = (one for one in flow.head(statement) if _is_stored(one, attribute))
                is_constructor = isinstance(home, FUNCTIONS) and home.name == "__init__"
                if any(
                    (is_constructor and flow.always_runs(document, statement))
                    if isinstance(one, ast.Attribute)
                    else isinstance(home, ast.ClassDef)
                    for one in stored
                ):
                    return True
    return False


def _is_stored(node: ast.AST, name: str) -> bool:
    spelt = getattr(node, "attr", None) or getattr(node, "id", None)
    return spelt == name and isinstance(getattr(node, "ctx", None), ast.Store)
