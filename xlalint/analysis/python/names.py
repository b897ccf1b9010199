"""Variables: reading them, binding them, and the statements that only do that."""

from __future__ import annotations

import builtins
import functools
import re

import libcst as cst

from xlalint.analysis.machine import Machine, evaluates, executes
from xlalint.analysis.python import modules
from xlalint.analysis.python.syntax import dotted
from xlalint.analysis.state.joins import variable
from xlalint.analysis.state.values import (
    FALSE,
    NONE,
    TRUE,
    UNBOUND,
    Arguments,
    Class,
    Constant,
    Deferred,
    External,
    ProjectModule,
    Scope,
    Unknown,
    Value,
    Variables,
    host_data,
)
from xlalint.models.python import NOTEBOOK
from xlalint.source.answers import once_per_file
from xlalint.source.tree import ParsedFile

_KEYWORDS = {"None": NONE, "True": TRUE, "False": FALSE}
_BUILTINS = frozenset(vars(builtins))


@evaluates(cst.Name)
def _name(m: Machine, node: cst.Name) -> Value:
    return _KEYWORDS.get(node.value) or lookup(m, m.frame.scope, node.value, node)


def lookup(m: Machine, scope: Scope, name: str, node: cst.CSTNode) -> Value:
    while True:
        cell = scope.variables.get(name)
        if cell is not None and cell.value is not UNBOUND:
            if cell.value is NONE and scope.parent is None and m.place().in_uncalled_function:
                return _singleton(m, scope, name)
            return modules.settled(cell.value)
        if scope.parent is None:
            break
        scope = scope.parent
    if (
        scope.star_imports
        and (found := modules.from_star_imports(m, scope, name, node)) is not UNBOUND
    ):
        return found
    if name in _BUILTINS or f"builtins.{name}" in m.catalog.table:
        return External(f"builtins.{name}")
    if name == NOTEBOOK:
        return External(name)
    # It is kept, so that two tests of it can agree.
    unknown = host_data() if name.startswith("__") else Unknown(name)
    scope.variables.setdefault(name, variable(unknown))
    return unknown


@once_per_file
def _class_made_for(file: ParsedFile, name: str) -> str:
    spelt = re.escape(name)
    pattern = rf"global {spelt}\n(?:[ \t].*\n){{0,3}}?\s+{spelt} = (\w+)\(\)"
    return made[1] if (made := re.search(pattern, file.source.text)) else ""


def _singleton(m: Machine, module: Scope, name: str) -> Value:
    """Unseen callers have run the function that sets `global name` to an object of its class."""
    cell = module.variables.get(_class_made_for(module.file, name))
    cls = modules.settled(cell.value) if cell else None
    if not isinstance(cls, Class) or name in (m.frame.scope.elsewhere or ()):
        return NONE
    instance = m.call(cls, Arguments(), m.frame.statement)
    assign(m, module.variables, name, instance)
    return instance


def assign(m: Machine, variables: Variables, name: str, value: Value) -> Value:
    """Returns the value that was there."""
    if type(value) is Unknown and not value.name:
        value.name = name
    cell = variables.get(name)
    if cell is None:
        cell = variables[name] = variable()
    previous = cell.value
    m.facts.history.note_assignment(cell, value)
    m.store.set(cell, value)
    return previous


def bind(m: Machine, name: str, value: Value) -> Value:
    scope = m.frame.scope
    if scope.elsewhere:
        scope = scope.elsewhere.get(name, scope)
        m.memo.side_effects += 1
    return assign(m, scope.variables, name, value)


@executes(cst.Global, cst.Nonlocal)
def _declare(m: Machine, node: cst.Global | cst.Nonlocal) -> None:
    scope = m.frame.scope
    for item in node.names:
        name, owner = item.name.value, scope.parent or scope
        while owner.parent and (type(node) is cst.Global or name not in owner.variables):
            owner = owner.parent
        scope.elsewhere = {**(scope.elsewhere or {}), name: owner}


@executes(cst.Import)
def _import(m: Machine, node: cst.Import) -> None:
    for alias in node.names:
        full = dotted(alias.name)
        target = full if alias.asname else full.partition(".")[0]
        find = functools.partial(modules.import_module, m, m.frame.scope.file, target)
        bind(m, dotted(alias.asname.name) if alias.asname else target, Deferred(find))
        if not alias.asname and _is_for_its_effects(m, full):
            module = modules.import_module(m, m.frame.scope.file, full)
            if isinstance(module, ProjectModule):
                modules.module_scope(m, module)


def _is_for_its_effects(m: Machine, module: str) -> bool:
    """A module that is never named again is there to patch or register something."""
    file = m.frame.scope.file
    return file is m.facts.entry and f"{module}." not in file.source.text


def _override(m: Machine, scope: Scope, node: cst.CSTNode) -> None:
    """`from config import *` replaces the defaults above it."""
    for name, cell in list(scope.variables.items()):
        if type(cell.value) is Constant and not name.startswith("_"):
            found = modules.from_star_imports(m, scope, name, node)
            if found is not UNBOUND:
                bind(m, name, found)


@executes(cst.ImportFrom)
def _import_from(m: Machine, node: cst.ImportFrom) -> None:
    scope = m.frame.scope
    source = Deferred(
        lambda: modules.import_module(m, scope.file, dotted(node.module), len(node.relative))
    )
    if isinstance(node.names, cst.ImportStar):
        scope.star_imports += (source.force(),)
        _override(m, scope, node)
        return

    def deferred(name: str) -> Deferred:
        return Deferred(lambda: modules.member(m, source.force(), name, node))

    for alias in node.names:
        bind(
            m,
            dotted(alias.asname.name if alias.asname else alias.name),
            deferred(dotted(alias.name)),
        )
