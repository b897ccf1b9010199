"""The variables that hold some work at a point, and what could go wrong in naming each."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from xlalint.analysis.state.history import State
from xlalint.analysis.state.values import UNBOUND, Function, Instance, Scope, Value
from xlalint.fix import flow
from xlalint.fix.document import Document, find_statement
from xlalint.fix.nodes import LOOPS, own_nodes
from xlalint.fix.points import Moment, Point
from xlalint.runtimes.arrays.fixes.trees import is_network, is_tree
from xlalint.source.answers import once_per_file
from xlalint.source.tree import Site

_MAX_ATTRIBUTES = 2  # in a row
# The analysis takes these for lists. To a library each is one leaf, in which it waits for nothing.
_NO_TREES = (ast.GeneratorExp, ast.Set, ast.SetComp)
_MAKES_NO_TREE = re.compile(r"(frozen)?set|map|zip|iter|.*\.values")


@dataclass(frozen=True)
class Variable:
    """A name, or an attribute of one."""

    text: str
    value: Value


def variables(point: Point, moment: Moment, only: str = "") -> Iterator[Variable]:
    """Those of its own scope, and any others that its code uses. The oldest comes first."""
    document = point.document
    home = document.scope(point.statement)
    used = _names_in(document, home)
    seen: set[str] = set()
    scope: Scope | None = moment.visit.scope
    while scope:
        for name in scope.variables.keys() & {only} if only else scope.variables:
            if name not in seen and (scope is moment.visit.scope or name in used):
                seen.add(name)
                value = point.program.held(scope.variables[name], moment.earliest)
                if name.isidentifier() and not _may_be_no_tree(document, home, name):
                    yield from _with_attributes(point, moment.earliest, Variable(name, value))
        scope = scope.parent


def value_of(point: Point, moment: Moment, text: str) -> Value:
    """Of one of those."""
    same_name = variables(point, moment, text.partition(".")[0])
    return next((one.value for one in same_name if one.text == text), UNBOUND)


@once_per_file
def _names_in(_: Document, scope: ast.AST) -> set[str]:
    return {node.id for node in own_nodes(scope) if isinstance(node, ast.Name)}


def _with_attributes(point: Point, state: State, variable: Variable) -> Iterator[Variable]:
    yield variable
    value, text = variable.value, variable.text
    is_whole = is_network(value) or (isinstance(value, Instance) and is_tree(value))
    if not is_whole and text.count(".") < _MAX_ATTRIBUTES:
        for name, cell in (getattr(value, "attributes", None) or {}).items():
            if name.isidentifier() and not name.startswith("__"):  # Python renames those
                part = Variable(f"{text}.{name}", point.program.held(cell, state))
                yield from _with_attributes(point, state, part)


@once_per_file
def _may_be_no_tree(document: Document, scope: ast.AST, name: str) -> bool:
    binders = document.binders_in(document.owner_from(scope, name), name)
    return any(
        isinstance(value, _NO_TREES)
        or (isinstance(value, ast.Call) and _MAKES_NO_TREE.fullmatch(ast.unparse(value.func)))
        for value in (flow.assigned_value(document, one) for one in binders)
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
    return _was_used(point, text) or (
        has_a_value(point, owner)
        and all(
            _has_field(point, value_of(point, moment, owner), attribute) for moment in point.moments
        )
    )


def _is_bound(point: Point, name: str) -> bool:
    document, at = point.document, point.statement
    owner, binders = document.owner(name, at), document.binders(name, at)
    if point.is_after and isinstance(at, ast.Assign) and flow.binds(document, [at], name):
        return True
    unbinders: list[ast.Name | ast.ExceptHandler] = [*flow.deletions(document, name, at)]
    unbinders += (one for one in binders if isinstance(one, ast.ExceptHandler))
    if any(_may_come_first(point, name, one) for one in unbinders):
        return False
    if flow.is_assigned(document, name, at, after=point.is_after, by_loops=True):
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


def _may_come_first(point: Point, name: str, node: ast.Name | ast.ExceptHandler) -> bool:
    document, at = point.document, point.statement
    scope = document.scope(at)
    loops = (one for one in document.ancestors(at) if isinstance(one, LOOPS))
    return (
        document.scope(node) is not scope
        or document.owner(name, at) is not scope
        or node.lineno <= (at.end_lineno or at.lineno)
        or any(document.is_within(node, loop) for loop in loops)
    )


def _was_used(point: Point, text: str) -> bool:
    """Whether a statement on every path to the point has set it, or would have failed without."""
    document, at = point.document, point.statement
    statements = (*[at] * point.is_after, *flow.earlier_statements(document, at))
    return any(text in _surely_used(document, statement) for statement in statements)


@once_per_file
def _surely_used(document: Document, statement: ast.stmt) -> set[str]:
    return {
        ast.unparse(node)
        for node in flow.head(statement)
        if isinstance(node, ast.Name | ast.Attribute)
        and (isinstance(node.ctx, ast.Load) or isinstance(node, ast.Attribute))
        and not flow.is_conditional(document, node)
    }


def _has_field(point: Point, owner: Value, attribute: str) -> bool:
    """Whether its class declares it, or its own constructor always sets it."""
    if not isinstance(owner, Instance):
        return False
    if attribute in owner.cls.fields:
        return True
    cell = owner.cls.scope.variables.get("__init__")
    if not (cell and isinstance(function := cell.value, Function)):
        return False
    document, constructor = find_statement(
        Site(function.scope.file, function.statement, function.node)
    )
    return any(
        isinstance(statement, ast.Assign | ast.AnnAssign)
        and statement.value is not None
        and flow.always_runs(document, statement)
        and any(_is_stored(node, attribute) for node in flow.head(statement))
        for statement in own_nodes(constructor)
    )


def _is_stored(node: ast.AST, attribute: str) -> bool:
    return (
        isinstance(node, ast.Attribute)
        and node.attr == attribute
        and isinstance(node.ctx, ast.Store)
    )
