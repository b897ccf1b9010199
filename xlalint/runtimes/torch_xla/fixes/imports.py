"""The names under which a file has imported parts of torch_xla."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from xlalint.fix import flow
from xlalint.fix.document import Document, once_per_document
from xlalint.models.runtime import ApiStyle
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.table import PACKAGE
from xlalint.source.import_statements import import_items


@dataclass(frozen=True)
class ImportedName:
    name: str
    target: str  # the dotted name that `name` stands for
    statement: ast.stmt


@once_per_document
def xla_imports(document: Document) -> list[ImportedName]:
    found = (
        ImportedName(item.name, item.target, node)
        for node in document.nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for item in import_items(node)
        if item.package == PACKAGE and item.name != "*"
    )
    return sorted(found, key=lambda each: each.statement.lineno)


@once_per_document
def own_style(document: Document) -> ApiStyle | None:
    """None for a file that does not import torch_xla."""
    if not xla_imports(document):
        return None
    names = (node for node in document.nodes if isinstance(node, ast.Name | ast.Attribute))
    return wording.style_of([dotted_target(document, node) for node in names])


def dotted_target(document: Document, node: ast.expr) -> str:
    """The part of torch_xla that an expression names, or an empty string."""
    if isinstance(node, ast.Attribute):
        owner = dotted_target(document, node.value)
        return f"{owner}.{node.attr}" if owner else ""
    if isinstance(node, ast.Name):
        return next((each.target for each in xla_imports(document) if each.name == node.id), "")
    return ""


def real_target(document: Document, node: ast.expr) -> str:
    """The same, unless the name may stand for something else there, such as a stub."""
    if isinstance(node, ast.Attribute):
        owner = real_target(document, node.value)
        return f"{owner}.{node.attr}" if owner else ""
    if not isinstance(node, ast.Name):
        return ""
    targets = {imported_as(document, binder) for binder in document.binders(node.id, node)}
    # A name that may be None fails when it is used, so whatever gets past it has the real thing.
    targets.discard(None)
    return next(iter(targets)) or "" if len(targets) == 1 else ""


def imported_as(document: Document, binder: ast.AST) -> str | None:
    """What a node binds its name to: a part of torch_xla, None, or "" for anything else."""
    if isinstance(binder, ast.alias):
        statement = document.statement(binder)
        name = binder.asname or binder.name.partition(".")[0]
        own = (each for each in xla_imports(document) if each.statement is statement)
        return next((each.target for each in own if each.name == name), "")
    value = flow.assigned_value(document, binder)
    return None if isinstance(value, ast.Constant) and value.value is None else ""


def called_target(document: Document, statement: ast.stmt | None) -> str:
    """The function of torch_xla that a statement does nothing but call."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return dotted_target(document, statement.value.func)
    return ""


def is_barrier(document: Document, statement: ast.stmt | None) -> bool:
    return called_target(document, statement) in wording.BARRIERS
