"""A parsed file, and places in its tree."""

from __future__ import annotations

import ast
import dataclasses
import functools
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xlalint.source.answers import once_per_file
from xlalint.source.bodies import Bodies
from xlalint.source.model import Source, SourceError
from xlalint.source.parse import parse_ast
from xlalint.source.starts import Starts

if TYPE_CHECKING:
    import libcst as cst

# Fields that hold only layout. Skipping them is what makes a walk several times quicker than a
# LibCST visitor.
_LAYOUT_PREFIXES = ("whitespace", "leading_", "trailing_", "lines_after")
_LAYOUT_FIELDS = frozenset(
    {"lpar", "rpar", "lbracket", "rbracket", "lbrace", "rbrace", "comma", "dot", "equal", "colon"}
    | {"semicolon", "header", "footer", "indent", "operator", "first_colon", "second_colon"}
)


@dataclass(frozen=True, eq=False)
class ParsedFile:
    """`is_sketch` marks the stand-in for a library, which no finding may point into."""

    source: Source
    tree: cst.Module
    bodies: Bodies = dataclasses.field(default_factory=Bodies)  # those that `tree` leaves out
    starts: Starts = dataclasses.field(default_factory=dict)  # empty if the syntax is too new
    is_sketch: bool = False
    answers: dict[Hashable, Any] = dataclasses.field(default_factory=dict)  # of `once_per_file`

    @functools.cached_property
    def python_tree(self) -> ast.Module | None:
        """The standard library's, whose positions are free. None if the syntax is too new."""
        try:
            return parse_ast(self.source.text)
        except SourceError:
            return None

    @functools.cached_property
    def has_yield(self) -> bool:
        return "yield" in self.source.text


@once_per_file
def search(file: ParsedFile, pattern: re.Pattern[str]) -> re.Match[str] | None:
    return pattern.search(file.source.text)


@dataclass(frozen=True, slots=True)
class Site:
    """A node, and the innermost statement around it. Positions are only computed on demand."""

    file: ParsedFile
    statement: cst.CSTNode
    node: cst.CSTNode


@functools.cache
def _code_fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    return tuple(
        field.name
        for field in dataclasses.fields(kind)
        if field.name not in _LAYOUT_FIELDS and not field.name.startswith(_LAYOUT_PREFIXES)
    )


def walk(root: cst.CSTNode, opaque: tuple[type, ...] = ()) -> Iterator[cst.CSTNode]:
    """Every node below the root, in no set order. Nodes of an opaque type are not entered."""
    stack = [root]
    while stack:
        parent = stack.pop()
        for name in _code_fields(type(parent)):
            value = getattr(parent, name)
            for child in value if type(value) in (tuple, list) else (value,):
                if hasattr(child, "deep_clone"):
                    yield child
                    if type(child) not in opaque:
                        stack.append(child)
