"""Imports. A project's module is walked, and a library's name is looked up in the models."""

from __future__ import annotations

import functools
from pathlib import Path

import libcst as cst

from xlalint.analysis.machine import Frame, Machine
from xlalint.analysis.state.history import Visits
from xlalint.analysis.state.joins import variable
from xlalint.analysis.state.values import (
    UNBOUND,
    Arguments,
    Bound,
    Constant,
    Deferred,
    External,
    ProjectModule,
    Scope,
    Unknown,
    Value,
)
from xlalint.models.api import Trait
from xlalint.source.model import Source
from xlalint.source.tree import ParsedFile


def settled(value: Value) -> Value:
    """What a stored value is known to be by now."""
    if type(value) is Deferred:
        value = value.force()
    return value.refined_to or value if type(value) is Unknown else value


def import_module(m: Machine, importer: ParsedFile, name: str, level: int = 0) -> Value:
    is_library = importer.is_sketch or (
        not level and name.partition(".")[0] in m.catalog.always_modelled
    )
    if not is_library and (module := m.importer.find(importer.source, name, level)):
        return ProjectModule(module)
    return (
        Unknown(name.rpartition(".")[2]) if level else External(m.catalog.renamed.get(name, name))
    )


def member(m: Machine, module: Value, name: str, node: cst.CSTNode) -> Value:
    if isinstance(module, External):
        return library_name(m, f"{module.name}.{name}", node)
    if isinstance(module, ProjectModule):
        if declared := declared_model(m, f"{module.module.name}.{name}"):
            return declared
        found = _project_member(m, module, name, node)
        if found is not UNBOUND:
            return found
    return Unknown(name)


def library_name(m: Machine, name: str, node: cst.CSTNode, receiver: Value | None = None) -> Value:
    name = m.catalog.renamed.get(name, name)
    if declared := declared_model(m, name):
        return declared
    if (cell := m.replaced.get(name)) and cell.value is not UNBOUND:
        return Bound(cell.value, receiver) if receiver else cell.value
    if sketch := m.catalog.sketch_of(name):
        path, definition = sketch
        return settled(_scope_of(m, _parse_sketch(path)).variables[definition].value)
    external = External(name, receiver)
    api = m.catalog.table.get(name)
    if api and Trait.ATTRIBUTE in api.traits:
        return m.call(external, Arguments(), node)
    return external


def declared_model(m: Machine, name: str) -> External | None:
    """The user may vouch for a function in the settings."""
    stand_in = m.declared.get(name)
    return External(stand_in) if stand_in else None


def module_scope(m: Machine, module: ProjectModule) -> Scope | None:
    file = m.importer.parsed(module.module)
    return _scope_of(m, file) if file else None


def _project_member(m: Machine, module: ProjectModule, name: str, node: cst.CSTNode) -> Value:
    scope = module_scope(m, module)
    cell = scope.variables.get(name) if scope else None
    # `from . import name` in a package's own `__init__` means the submodule.
    in_progress = cell and type(cell.value) is Deferred and cell.value.in_progress
    if cell and cell.value is not UNBOUND and not in_progress:
        return settled(cell.value)
    if child := m.importer.child(module.module, name):
        return ProjectModule(child)
    return from_star_imports(m, scope, name, node) if scope else UNBOUND


def from_star_imports(m: Machine, scope: Scope, name: str, node: cst.CSTNode) -> Value:
    # Taking them away for the search ends a cycle of star imports.
    sources, scope.star_imports = scope.star_imports, ()
    try:
        for source in reversed(sources):
            if isinstance(source, External):
                full = f"{source.name}.{name}"
                if full in m.catalog.table or m.catalog.sketch_of(full):
                    return library_name(m, full, node)
            elif isinstance(source, ProjectModule):
                found = _project_member(m, source, name, node)
                if found is not UNBOUND:
                    return found
        return UNBOUND
    finally:
        scope.star_imports = sources


def new_module_scope(m: Machine, file: ParsedFile, name: str) -> Scope:
    scope = Scope(file, variables={"__name__": variable(Constant(name))}, captured=True)
    m.modules[file.source.path] = scope
    if not file.is_sketch:
        m.facts.history.visits[file] = Visits()
    return scope


def _scope_of(m: Machine, file: ParsedFile) -> Scope:
    if file.source.path not in m.modules:
        scope = new_module_scope(m, file, file.source.path.stem)
        with m.at_import_time(Frame(scope, file.tree)):
            m.execute(file.tree.body)
    return m.modules[file.source.path]


@functools.cache
def _parse_sketch(path: Path) -> ParsedFile:
    source = Source(path, path.read_text("utf-8"))
    return ParsedFile(source, cst.parse_module(source.text), is_sketch=True)
