"""What code that is not walked may call.

This goes by the names that a body mentions, since to resolve them would cost the parse of other
files.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

import libcst as cst

from xlalint.analysis.machine import Machine
from xlalint.analysis.python.syntax import dotted
from xlalint.analysis.state.values import (
    Bound,
    Class,
    Deferred,
    Function,
    Generator,
    Instance,
    Method,
    Native,
    Scope,
    Unknown,
    Value,
    Zipped,
    flattened,
)
from xlalint.source.answers import once_per_file
from xlalint.source.lexical import STRING_OR_COMMENT
from xlalint.source.tree import ParsedFile, walk

_DOTTED_NAME = re.compile(r"[^\W\d][\w.]*")
_MAX_SEARCHED = 40  # functions
_MAX_VALUES = 200


def code_in(values: Iterable[Value], seen: set[Value]) -> list[Value]:
    """Depth first, leaving out what has been seen."""
    found, waiting = [], flattened(values)[::-1]
    while waiting:
        if (part := waiting.pop()) not in seen:
            seen.add(part)
            found.append(part)
            if type(part) is not Function and (inner := _inner_code(part)):
                waiting += flattened(inner)[::-1]
    return found


def _inner_code(value: Value) -> Iterable[Value]:
    match value:
        case Unknown():
            return value.choices
        case Bound() | Method() | Generator():
            return [value.function]
        case Native() | Zipped() | Deferred():
            return value.parts()
        case Instance():
            return [value.cls]
        case Class():
            return [*value.bases, *(cell.value for cell in value.scope.variables.values())]
    return ()


def leads_to(m: Machine, value: Value, pattern: re.Pattern[str]) -> bool:
    functions = [part for part in code_in([value], set()) if isinstance(part, Function)]
    return any_leads_to(m, functions, pattern, frozenset())


def any_leads_to(
    m: Machine, functions: list[Function], pattern: re.Pattern[str], last_names: frozenset[str]
) -> bool:
    """Whether one of them, or a function that it names, mentions such a dotted name."""
    known, defined = m.memo.searches, len(m.memo.functions)
    for function in functions:
        key = function.node, pattern.pattern, defined
        if (found := known.get(key)) is None:
            found = known[key] = _search(m, function, pattern, last_names)
        if found:
            return True
    return False


def methods_named_by(function: Function) -> list[str]:
    """Those of its own class."""
    return [name for name, is_own in _mentions(function).callees if is_own]


def values_used_by(m: Machine, code: Value) -> list[Value]:
    """The values around a function that its body names, and the same of any function among them."""
    found: list[Value] = []
    waiting, seen = [code], set[Value]()
    while waiting and len(seen) <= _MAX_VALUES:
        for value in code_in([waiting.pop()], seen):
            found.append(value)
            waiting += _variables_of(value) if isinstance(value, Function) else ()
    return found


def _variables_of(function: Function) -> Iterator[Value]:
    names = _mentions(function).first_names
    scope: Scope | None = function.scope
    while scope:
        variables = scope.variables
        yield from [variables[name].value for name in names if name in variables]
        scope = scope.parent


def _search(
    m: Machine, function: Function, pattern: re.Pattern[str], last_names: frozenset[str]
) -> bool:
    waiting, seen = [function], {function.node}
    while waiting and len(seen) <= _MAX_SEARCHED:
        mentions = _mentions(waiting.pop())
        if mentions.match(pattern) or not last_names.isdisjoint(mentions.last_names):
            return True
        for name, is_own in mentions.callees:
            for one in m.memo.functions[name].values() if name in m.memo.functions else ():
                if bool(one.owner) == is_own and one.node not in seen:
                    seen.add(one.node)
                    waiting.append(one)
    return False


class _Mentions:
    """The dotted names in a function's body."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = sorted(set(names))
        self._matches: dict[str, bool] = {}

    def match(self, pattern: re.Pattern[str]) -> bool:
        if pattern.pattern not in self._matches:
            self._matches[pattern.pattern] = any(map(pattern.search, self._names))
        return self._matches[pattern.pattern]

    @functools.cached_property
    def first_names(self) -> list[str]:
        return sorted({name.partition(".")[0] for name in self._names})

    @functools.cached_property
    def last_names(self) -> frozenset[str]:
        return frozenset(name.rpartition(".")[2] for name in self._names)

    @functools.cached_property
    def callees(self) -> list[tuple[str, bool]]:
        """Each with whether it is its own method. Any other object may have one of that name."""
        names = (name for name in self._names if name.count(".") <= 1)
        return [(name.rpartition(".")[2], name.startswith(("self.", "cls."))) for name in names]


def _mentions(function: Function) -> _Mentions:
    return _mentions_in(function.scope.file, function.node)


@once_per_file
def _mentions_in(file: ParsedFile, node: cst.FunctionDef | cst.Lambda) -> _Mentions:
    if (text := file.bodies.text_of(node)) is not None:
        return _Mentions(_DOTTED_NAME.findall(STRING_OR_COMMENT.sub("", text)))
    parts = (node.body, *walk(node.body))
    return _Mentions(dotted(one) for one in parts if type(one) in (cst.Name, cst.Attribute))
