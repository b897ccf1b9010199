"""What has surely run before a statement, whichever way the tests go.

The analysis follows the XLA side of a test alone. A fix must also suit the run on a CPU or a GPU,
so these questions are answered from the syntax.
"""

from __future__ import annotations

import ast
import bisect
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from xlalint.fix.document import Document
from xlalint.fix.nodes import COMPREHENSIONS, FUNCTIONS, LOOPS, WITHS, callee_name, own_nodes
from xlalint.source.answers import once_per_file

_MAY_SKIP_A_PART = (ast.IfExp, ast.BoolOp, ast.Lambda, *COMPREHENSIONS)


def is_exit(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and callee_name(node) in ("exit", "_exit", "quit")


def gives_up(block: Sequence[ast.stmt]) -> bool:
    """Whether it ends the program."""
    return bool(block) and (isinstance(block[-1], ast.Raise) or is_exit(block[-1]))


def is_conditional(document: Document, node: ast.expr) -> bool:
    """Whether its statement can run without it."""
    return any(isinstance(outer, _MAY_SKIP_A_PART) for outer in document.enclosing_parts(node))


def head(statement: ast.stmt) -> Iterator[ast.AST]:
    """The nodes of a statement, without those of the blocks in it."""
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from ast.walk(child)


def earlier_statements(document: Document, at: ast.stmt) -> Iterator[ast.stmt]:
    """Those that come before it in its block and in the blocks around that, nearest first."""
    for outer in _with_outer_statements(document, at):
        yield from reversed(document.block(outer)[: document.index(outer)])


def is_earlier(document: Document, statement: ast.stmt, at: ast.stmt) -> bool:
    """Whether it is one of the other's `earlier_statements`."""
    block, index = document.block(statement), document.index(statement)
    return any(
        document.block(outer) is block and index < document.index(outer)
        for outer in _with_outer_statements(document, at)
    )


@once_per_file
def _with_outer_statements(document: Document, statement: ast.stmt) -> list[ast.stmt]:
    """As far as its scope, nearest first."""
    scope = document.scope(statement)
    around = takewhile(lambda outer: outer is not scope, document.ancestors(statement))
    return [statement, *(outer for outer in around if isinstance(outer, ast.stmt))]


def _binding_before(
    document: Document, name: str, at: ast.stmt, *, after: bool
) -> Iterator[ast.stmt]:
    """Of its `earlier_statements`, those that hold a binder. `after` puts the statement first."""
    yield from [at] * after
    holders = _holders(document, document.owner(name, at), name)
    for outer in _with_outer_statements(document, at):
        in_block = holders.get(id(document.block(outer)), [])
        earlier = bisect.bisect_left(in_block, document.index(outer), key=document.index)
        yield from reversed(in_block[:earlier])


@once_per_file
def _holders(document: Document, scope: ast.AST, name: str) -> dict[int, list[ast.stmt]]:
    """The statements that hold a binder of a scope's name, in order, by the `id` of their block."""
    binders = document.binders_in(scope, name)
    holders = {
        outer
        for binder in binders
        for outer in _with_outer_statements(document, document.statement(binder))
    }
    found: dict[int, list[ast.stmt]] = {}
    for holder in sorted(holders, key=document.index):
        found.setdefault(id(document.block(holder)), []).append(holder)
    return found


def _carriers(document: Document, statement: ast.stmt) -> Iterator[ast.stmt]:
    """The statement, and each around it that cannot be got past without running it."""
    while True:
        yield statement
        outer = document.parent(statement)
        block = document.block(statement)
        jumps = (ast.Return, ast.Continue, ast.Break)
        if isinstance(outer, ast.Try):
            is_sure = all(gives_up(handler.body) for handler in outer.handlers)
        elif isinstance(outer, ast.If):
            is_sure = gives_up(outer.orelse if block is outer.body else outer.body)
        else:
            is_sure = isinstance(outer, WITHS)
        if not is_sure or _first_row(document, outer, jumps) < statement.lineno:
            return
        assert isinstance(outer, ast.stmt)
        statement = outer


@once_per_file
def _first_row(_: Document, root: ast.AST, kinds: tuple[type[ast.stmt], ...]) -> int:
    rows = (node.lineno for node in own_nodes(root) if isinstance(node, kinds))
    return min(rows, default=sys.maxsize)


def dominates(document: Document, statement: ast.stmt, at: ast.stmt) -> bool:
    """Whether it, or the head of its block, has run whenever another in its scope is reached."""
    if document.scope(statement) is not document.scope(at) or statement is at:
        return False
    if document.is_within(at, statement):
        return True
    return any(is_earlier(document, each, at) for each in _carriers(document, statement))


def always_runs(document: Document, statement: ast.stmt) -> bool:
    """Whether each run of its function or module gets to it."""
    *_, outermost = _carriers(document, statement)
    scope = document.scope(statement)
    may_return = _first_row(document, scope, (ast.Return,)) < statement.lineno
    return document.parent(outermost) is scope and not may_return


def is_bound(document: Document, name: str, at: ast.stmt, *, after: bool) -> bool:
    """Whether a variable of the statement's own scope surely has a value before or after it."""
    return not deletions(document, name, at) and is_assigned(document, name, at, after=after)


def deletions(document: Document, name: str, at: ast.stmt) -> list[ast.Name]:
    names = (one for one in document.binders(name, at) if isinstance(one, ast.Name))
    return [one for one in names if isinstance(one.ctx, ast.Del)]


def is_assigned(
    document: Document, name: str, at: ast.stmt, *, after: bool, by_loops: bool = False
) -> bool:
    """`by_loops` counts the body of a loop that surely makes a pass."""
    binders = document.binders(name, at)
    if any(isinstance(one, ast.arg) for one in binders):
        return True
    scope = document.scope(at)
    heads = (
        outer
        for outer in document.ancestors(at)
        if isinstance(outer, (ast.For, *WITHS)) and document.scope(outer) is scope
        if any(document.block(each) is outer.body for each in _with_outer_statements(document, at))
    )
    return any(_head_binds(document, outer, name) for outer in heads) or binds(
        document, _binding_before(document, name, at, after=after), name, by_loops
    )


def binds(document: Document, block: Iterable[ast.stmt], name: str, by_loops: bool = False) -> bool:
    """Whether no path gets past all of these statements without assigning the name."""
    return any(_binds(document, statement, name, by_loops) for statement in block)


def _binds(document: Document, statement: ast.stmt, name: str, by_loops: bool = False) -> bool:
    def ends_bound(block: Sequence[ast.stmt]) -> bool:
        leaves = gives_up(block) or (block and isinstance(block[-1], ast.Return))
        return bool(leaves) or binds(document, block, name, by_loops)

    if isinstance(statement, ast.If):
        return ends_bound(statement.body) and ends_bound(statement.orelse)
    if isinstance(statement, ast.Try):
        blocks = [statement.body + statement.orelse, *(each.body for each in statement.handlers)]
        return all(map(ends_bound, blocks))
    if isinstance(statement, WITHS):
        in_body = binds(document, statement.body, name, by_loops)
        return in_body or _head_binds(document, statement, name)
    if isinstance(statement, ast.For) and by_loops and _makes_a_pass(document, statement):
        return binds(document, list(takewhile(_cannot_jump, statement.body)), name, by_loops)
    has_value = isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None
    return has_value and _head_binds(document, statement, name)


def _cannot_jump(statement: ast.stmt) -> bool:
    return not any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(statement))


def _makes_a_pass(document: Document, loop: ast.For) -> bool:
    """Its count is written out, or is divided by, so that a run with none fails as it is."""
    over = loop.iter
    if not (isinstance(over, ast.Call) and callee_name(over) == "range" and len(over.args) == 1):
        return False
    count: ast.expr | None = over.args[0]
    spelt = ast.unparse(over.args[0])
    if isinstance(count, ast.Name) and len(binders := document.binders(count.id, count)) == 1:
        count = assigned_value(document, binders[0])
    if isinstance(count, ast.Constant):
        return isinstance(count.value, int) and count.value > 0
    block = document.block(loop)
    return any(
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Div)
        and ast.unparse(node.right) == spelt
        and not is_conditional(document, node)
        for later in takewhile(
            lambda one: not hasattr(one, "body"), block[document.index(loop) + 1 :]
        )
        for node in head(later)
    )


def _head_binds(document: Document, statement: ast.stmt, name: str) -> bool:
    return name in _surely_stored(document, statement)


@once_per_file
def _surely_stored(document: Document, statement: ast.stmt) -> set[str]:
    names = (node for node in head(statement) if isinstance(node, ast.Name))
    stored = (name for name in names if isinstance(name.ctx, ast.Store))
    return {name.id for name in stored if not is_conditional(document, name)}


def reaching_binders(document: Document, name: str, at: ast.stmt, *, after: bool) -> list[ast.AST]:
    """The nodes that may have given a variable its value before or after a statement."""
    binders = document.binders(name, at)
    before = _binding_before(document, name, at, after=after)
    last = next((each for each in before if _binds(document, each, name)), None)
    if last is None:
        return binders
    loops = [
        outer
        for outer in document.ancestors(at)
        if isinstance(outer, LOOPS) and not document.is_within(last, outer)
    ]
    end = (at.end_lineno or at.lineno) if after else at.lineno - 1

    def may_reach(binder: ast.AST) -> bool:
        if document.scope(binder) is not document.scope(at):
            return True
        in_between = last.lineno <= getattr(binder, "lineno", 0) <= max(end, last.lineno)
        return in_between or any(document.is_within(binder, loop) for loop in loops)

    return list(filter(may_reach, binders))


def assigned_value(document: Document, binder: ast.AST) -> ast.expr | None:
    """The expression that a plain assignment gives this target."""
    parent = document.parent(binder)
    if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
        return parent.value
    if isinstance(parent, ast.Tuple) and isinstance(binder, ast.expr):
        whole = assigned_value(document, parent)
        if isinstance(whole, ast.Tuple) and len(whole.elts) == len(parent.elts):
            return whole.elts[parent.elts.index(binder)]
    return None


def enclosing_function(document: Document, node: ast.AST) -> ast.stmt | None:
    return next((outer for outer in document.ancestors(node) if isinstance(outer, FUNCTIONS)), None)
