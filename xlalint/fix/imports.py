"""The names under which a file has imported parts of a package, and where a new import goes."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from xlalint.findings import Edit
from xlalint.fix import flow
from xlalint.fix.document import Document
from xlalint.fix.edits import Code, insert_after, insert_before
from xlalint.source.answers import once_per_file
from xlalint.source.import_statements import import_items


@dataclass(frozen=True)
class ImportedName:
    name: str
    target: str  # the dotted name that `name` stands for
    statement: ast.stmt


@dataclass(frozen=True)
class PackageNames:
    package: str

    def imports(self, document: Document) -> list[ImportedName]:
        return _imports_by_package(document).get(self.package, [])

    def dotted_target(self, document: Document, node: ast.expr) -> str:
        """The part of the package that an expression names, or an empty string."""
        if isinstance(node, ast.Attribute):
            owner = self.dotted_target(document, node.value)
            return f"{owner}.{node.attr}" if owner else ""
        if isinstance(node, ast.Name):
            return next((one.target for one in self.imports(document) if one.name == node.id), "")
        return ""

    def real_target(self, document: Document, node: ast.expr) -> str:
        """The same, unless the name may stand for something else there, such as a stub."""
        if isinstance(node, ast.Attribute):
            owner = self.real_target(document, node.value)
            return f"{owner}.{node.attr}" if owner else ""
        if not isinstance(node, ast.Name):
            return ""
        targets = {self.imported_as(document, binder) for binder in document.binders(node.id, node)}
        # A name that may be None fails when it is used, so whatever gets past it has the real one.
        targets.discard(None)
        return next(iter(targets)) or "" if len(targets) == 1 else ""

    def imported_as(self, document: Document, binder: ast.AST) -> str | None:
        """What a node binds its name to: a part of the package, None, or "" for anything else."""
        if isinstance(binder, ast.alias):
            statement = document.statement(binder)
            name = binder.asname or binder.name.partition(".")[0]
            own = (each for each in self.imports(document) if each.statement is statement)
            return next((each.target for each in own if each.name == name), "")
        value = flow.assigned_value(document, binder)
        return None if isinstance(value, ast.Constant) and value.value is None else ""

    def is_use(self, document: Document, node: ast.AST, imported: ImportedName) -> bool:
        return (
            isinstance(node, ast.Name)
            and node.id == imported.name
            and document.owner(node.id, node) is document.scope(imported.statement)
            and bool(self.real_target(document, node))
        )


@once_per_file
def _imports_by_package(document: Document) -> dict[str, list[ImportedName]]:
    found: dict[str, list[ImportedName]] = {}
    statements = (one for one in document.nodes if isinstance(one, ast.Import | ast.ImportFrom))
    for statement in sorted(statements, key=lambda one: one.lineno):
        for item in import_items(statement):
            if item.name != "*":
                imported = ImportedName(item.name, item.target, statement)
                found.setdefault(item.package, []).append(imported)
    return found


def import_at_top(document: Document, lines: list[str], *, first: bool = False) -> list[Edit]:
    """Before the file's leading imports, or after them."""
    body = document.tree.body[ast.get_docstring(document.tree) is not None :]
    follower = next(
        each
        for each in body
        if getattr(each, "module", None) != "__future__"
        and (first or not isinstance(each, ast.Import | ast.ImportFrom))
    )
    previous = document.neighbour(follower, -1)
    if previous and not isinstance(follower, ast.Import | ast.ImportFrom):
        return insert_after(document, previous, Code(lines))
    return insert_before(document, follower, Code(lines))
