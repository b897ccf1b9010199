"""The names under which a file has imported parts of torch_xla."""

from __future__ import annotations

import ast

from xlalint.fix.document import Document
from xlalint.fix.imports import PackageNames
from xlalint.models.runtime import ApiStyle
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.table import PACKAGE
from xlalint.source.answers import once_per_file

NAMES = PackageNames(PACKAGE)
xla_imports, imported_as = NAMES.imports, NAMES.imported_as
dotted_target, real_target = NAMES.dotted_target, NAMES.real_target


@once_per_file
def own_style(document: Document) -> ApiStyle | None:
    """None for a file that does not import torch_xla."""
    if not xla_imports(document):
        return None
    names = (node for node in document.nodes if isinstance(node, ast.Name | ast.Attribute))
    return wording.style_of([dotted_target(document, node) for node in names])


def called_target(document: Document, statement: ast.stmt | None) -> str:
    """The function of torch_xla that a statement does nothing but call."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return dotted_target(document, statement.value.func)
    return ""


def is_barrier(document: Document, statement: ast.stmt | None) -> bool:
    return called_target(document, statement) in wording.BARRIERS
