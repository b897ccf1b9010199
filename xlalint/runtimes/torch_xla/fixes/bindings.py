"""Which of a file's names for torch_xla are surely bound to it when work is on the XLA device."""

from __future__ import annotations

import ast
import sys

from xlalint.fix import flow
from xlalint.fix.document import Document, find_statement
from xlalint.fix.imports import ImportedName
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Moment, Point
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch_xla import table as torch_xla
from xlalint.runtimes.torch_xla.fixes.imports import (
    NAMES,
    imported_as,
    real_target,
    xla_imports,
)
from xlalint.source.import_statements import import_items

_ALWAYS_THERE = frozenset({torch.LIBRARY.package, torch_xla.PACKAGE, *sys.stdlib_module_names})


def usable_imports(point: Point, guard: str | None) -> list[ImportedName]:
    """For code that runs only where torch_xla is in use, under this guard."""
    document, at = point.document, point.statement
    return [
        each
        for each in xla_imports(document)
        if document.owner(each.name, at) is document.scope(each.statement)
        and _is_only_binding(document, each, at)
        and all(_has_run(point, each, moment, guard) for moment in point.moments)
    ]


def _is_only_binding(document: Document, imported: ImportedName, at: ast.stmt) -> bool:
    """Any other value for the name is a default, or a fallback for where torch_xla is missing."""
    statement = imported.statement
    home = document.parent(statement)
    for binder in document.binders(imported.name, at):
        if imported_as(document, binder) == imported.target:
            continue
        other = document.statement(binder)
        if isinstance(home, ast.Try) and statement in home.body:
            is_fallback = any(document.is_within(other, handler) for handler in home.handlers)
            if is_fallback and _cannot_fail(document, home.body[home.body.index(statement) :]):
                continue
        in_own_block = any(document.is_within(other, each) for each in document.block(statement))
        if isinstance(home, ast.If) and document.is_within(other, home) and not in_own_block:
            continue
        if isinstance(binder, ast.arg) or not flow.is_earlier(document, other, statement):
            return False
    return True


def _cannot_fail(document: Document, block: list[ast.stmt]) -> bool:
    """On a machine that has torch_xla."""
    for node in (node for statement in block for node in ast.walk(statement)):
        if any(item.package not in _ALWAYS_THERE for item in import_items(node)):
            return False
        is_foreign_call = isinstance(node, ast.Call) and not real_target(document, node.func)
        if isinstance(node, ast.Raise) or (is_foreign_call and callee_name(node) != "print"):
            return False
    return True


def _has_run(point: Point, imported: ImportedName, moment: Moment, guard: str | None) -> bool:
    document, statement = point.document, imported.statement
    home = document.parent(statement)
    carriers = [statement]
    if isinstance(home, ast.Try) and statement in home.body:
        carriers += [home] * _cannot_fail(document, home.body[: home.body.index(statement)])
    elif isinstance(home, ast.If) and statement in home.body:
        carriers += [home] * (document.text(home.test) == guard)
    if any(point.follows(each, moment) for each in carriers):
        return True
    if isinstance(point.statement, ast.Expr) and _calls(document, point.statement, imported):
        return True
    # Otherwise the work is on the device only if the import has run, or it is not shown.
    requests = [find_statement(place.site) for place in moment.earliest.device.requests]
    is_this_call = document.scope(statement) is document.tree or all(
        place.calls == moment.place.calls for place in moment.earliest.device.requests
    )
    return (
        bool(requests)
        and is_this_call
        and all(other is document and _needs(document, each, imported) for other, each in requests)
    )


def _needs(document: Document, request: ast.stmt, imported: ImportedName) -> bool:
    """Whether a request for the device can only come after the import."""
    return flow.dominates(document, imported.statement, request) or any(
        NAMES.is_use(document, node, imported) for node in flow.head(request)
    )


def _calls(document: Document, statement: ast.Expr, imported: ImportedName) -> bool:
    """Whether the statement is a call that would fail without the import."""
    callee = statement.value.func if isinstance(statement.value, ast.Call) else None
    while isinstance(callee, ast.Attribute):
        callee = callee.value
    return callee is not None and NAMES.is_use(document, callee, imported)
