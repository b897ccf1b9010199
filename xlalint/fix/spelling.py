"""Spell a library's function with the file's own names, for a line that any run may reach."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import NamedTuple

from xlalint.findings import Edit
from xlalint.fix import flow
from xlalint.fix.edits import Code, insert_after
from xlalint.fix.imports import ImportedName, PackageNames, import_at_top
from xlalint.fix.points import Point
from xlalint.source.import_statements import import_items


@dataclass(frozen=True)
class LibraryModule:
    name: str
    alias: str  # the usual one
    needed_by: tuple[str, ...] = ()  # other packages, which cannot be imported without it

    @property
    def package(self) -> str:
        return self.name.partition(".")[0]

    def import_line(self, alias: str) -> str:
        return f"import {self.name}" + f" as {alias}" * (alias != self.name)


class Spelling(NamedTuple):
    text: str
    needs: tuple[Edit, ...] = ()
    doubt: str = ""


def spell(point: Point, module: LibraryModule, member: str) -> Spelling:
    """`member` is a dotted name within the module."""
    target = f"{module.name}.{member}"
    missing = f"`{module.package}` may not have been imported there"
    imports = [
        one
        for package in (module.package, *module.needed_by)
        for one in PackageNames(package).imports(point.document)
    ]
    sure = [one for one in imports if _has_run(point, one)]
    sure += [one for one in imports if any(_go_together(point, one, other) for other in sure)]
    for candidates, doubt in ((sure, ""), (imports, missing)):
        leading = [one for one in candidates if _leads_to(point, one, module, target)]
        if nearest := max(leading, key=lambda one: len(one.target), default=None):
            return Spelling(nearest.name + target.removeprefix(nearest.target), (), doubt)
        in_reach = (one.statement for one in candidates if _is_in_reach(point, one))
        if beside := next(in_reach, None):
            return _imported(point, module, member, beside, doubt)
    doubt = f"this file does not import `{module.package}`, and may be used without it"
    return _imported(point, module, member, None, doubt)


def spell_in_string(
    point: Point, module: LibraryModule, member: str, *, sees_globals: bool
) -> tuple[Spelling, str]:
    """For a string of code, with the import that has to go in front within the string."""
    document, spelling = point.document, spell(point, module, member)
    scopes = {
        document.scope(one.statement)
        for package in (module.package, *module.needed_by)
        for one in PackageNames(package).imports(document)
    }
    if sees_globals and scopes <= {document.tree}:
        return spelling, ""
    alias = f"_{module.alias}"
    return Spelling(f"{alias}.{member}", (), spelling.doubt), f"{module.import_line(alias)}; "


def _is_in_reach(point: Point, imported: ImportedName) -> bool:
    return point.document.is_within(point.statement, point.document.scope(imported.statement))


def _leads_to(point: Point, imported: ImportedName, module: LibraryModule, target: str) -> bool:
    """To import a package need not import the modules in it."""
    document = point.document
    return (
        f"{target}.".startswith(f"{imported.target}.")
        and (len(imported.target) >= len(module.name) or f"{module.name}." in document.source.text)
        and _is_visible(point, imported)
    )


def _is_visible(point: Point, imported: ImportedName) -> bool:
    """Whether its name can mean nothing else at the point, unless that is None."""
    document, at = point.document, point.statement
    names = PackageNames(imported.target.partition(".")[0])
    meanings = {names.imported_as(document, one) for one in document.binders(imported.name, at)}
    is_owner = document.owner(imported.name, at) is document.scope(imported.statement)
    return is_owner and meanings <= {imported.target, None}


def _has_run(point: Point, imported: ImportedName) -> bool:
    """An optional import has, if the code on the way would have failed without it."""
    document, at = point.document, point.statement
    if not _is_in_reach(point, imported):
        return False
    if all(point.follows(imported.statement, moment) for moment in point.moments):
        return True
    names = PackageNames(imported.target.partition(".")[0])
    return any(
        isinstance(node, ast.Attribute)
        and names.is_use(document, node.value, imported)
        and not flow.is_conditional(document, node)
        for statement in (*[at] * point.is_after, *flow.earlier_statements(document, at))
        for node in flow.head(statement)
    )


def _go_together(point: Point, one: ImportedName, other: ImportedName) -> bool:
    """Whether they share a block that imports this package, and can fail in no other way."""
    block, package = point.document.block(one.statement), one.target.partition(".")[0]
    return other.statement in block and all(
        isinstance(getattr(each, "value", None), ast.Constant)
        or {item.package for item in import_items(each)} == {package}
        for each in block
    )


def _imported(
    point: Point, module: LibraryModule, member: str, beside: ast.stmt | None, doubt: str
) -> Spelling:
    document = point.document
    is_taken = any(document.binders(module.alias, at) for at in (point.statement, beside) if at)
    alias = document.fresh_name(module.alias) if is_taken else module.alias
    if document.star_imports and alias != module.name:
        doubt = doubt or f"`{alias}` may hide a name from `import *`"
    lines = [module.import_line(alias)]
    if beside:
        needs = insert_after(document, beside, Code(lines))
    else:
        needs = import_at_top(document, lines)
    return Spelling(f"{alias}.{member}", tuple(needs), doubt)
