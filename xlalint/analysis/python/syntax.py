"""Questions about a piece of the tree that need no state.

LibCST's nodes are abstract base classes, so `isinstance` is several times slower than `type`.
"""

from __future__ import annotations

import functools

import libcst as cst

from xlalint.models.guesses import words
from xlalint.models.python import NOTEBOOK
from xlalint.source.tree import walk

SCOPES = (cst.FunctionDef, cst.Lambda, cst.ClassDef)
# Few, since each keeps its part of a tree alive.
_EXPRESSIONS_REMEMBERED, _BLOCKS_REMEMBERED = 1024, 256


def dotted(node: cst.CSTNode | None) -> str:
    """`a.b.c` as text, or nothing if the node is not a chain of names."""
    if type(node) is cst.Attribute:
        owner = dotted(node.value)
        return f"{owner}.{node.attr.value}" if owner else ""
    return node.value if type(node) is cst.Name else ""


def unquoted(string: cst.SimpleString) -> str:
    """Its `raw_value`, which LibCST works out one character at a time."""
    text = string.value.lstrip("bBrRuU")
    return text[3:-3] if text.startswith(('"""', "'''")) else text[1:-1]


def last_name(node: cst.CSTNode) -> str:
    """What an expression is called: `c` for `a.b.c`, `a.b.c()` and `a["c"]`."""
    if type(node) is cst.Call:
        return last_name(node.func)
    if type(node) is cst.Attribute:
        return node.attr.value
    if type(node) is cst.Subscript:
        index = node.slice[0].slice
        if type(index) is cst.Index and type(index.value) is cst.SimpleString:
            return unquoted(index.value)
        return last_name(node.value)
    return node.value if type(node) is cst.Name else ""


@functools.lru_cache(_EXPRESSIONS_REMEMBERED)
def wording(node: cst.CSTNode) -> str:
    """The words of the names and strings in an expression."""
    if isinstance(node, cst.BaseCompoundStatement):
        return ""
    texts = [
        part.value
        for part in (node, *walk(node, SCOPES))
        if isinstance(part, (cst.Name, cst.SimpleString, cst.FormattedStringText))
    ]
    return " / ".join(map(words, texts))


def tests_a_setting(test: cst.CSTNode) -> bool:
    """`args.verbose` and `writer is not None` have the same answer in every step."""
    if type(test) is cst.UnaryOperation:
        return tests_a_setting(test.expression)
    if type(test) is cst.Comparison:
        return dotted(test.comparisons[0].comparator) == "None" and bool(dotted(test.left))
    return type(test) is cst.Attribute and bool(dotted(test))


def shows_overflow(test: cst.CSTNode, outcome: bool) -> bool:
    """Whether the test has this outcome only once some number is NaN or infinite."""
    if type(test) is cst.UnaryOperation and type(test.operator) is cst.Not:
        return shows_overflow(test.expression, not outcome)
    if type(test) is cst.BooleanOperation:
        sides = (shows_overflow(side, outcome) for side in (test.left, test.right))
        return any(sides) if isinstance(test.operator, cst.And) == outcome else all(sides)
    calls = {"isnan", "isinf"} if outcome else {"isfinite"}
    return type(test) is cst.Call and not calls.isdisjoint(wording(test).split(" / "))


def is_notebook_marker(node: cst.CSTNode) -> bool:
    return type(node) is cst.Call and dotted(node.func).startswith(NOTEBOOK)


@functools.lru_cache(_BLOCKS_REMEMBERED)
def yields(node: cst.CSTNode) -> bool:
    return any(type(part) is cst.Yield for part in walk(node, SCOPES))


@functools.lru_cache(_BLOCKS_REMEMBERED)
def kinds_in(block: cst.CSTNode) -> frozenset[type]:
    """The types of the nodes below it."""
    return frozenset(map(type, walk(block)))
