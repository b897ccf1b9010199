"""What has surely run before a statement, whichever way the tests go.

The analysis follows the XLA side of a test alone. A fix must also suit the run on a CPU or a GPU,
so these questions are answered from the syntax.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from itertools import takewhile

from xlalint.fix.document import Document
from xlalint.fix.nodes import COMPREHENSIONS, FUNCTIONS, LOOPS, WITHS, callee_name, own_nodes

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
    scope = document.scope(at)
    for outer in (at, *document.ancestors(at)):
        if outer is scope:
            return
        if isinstance(outer, ast.stmt):
            block = document.block(outer)
            yield from reversed(block[: block.index(outer)])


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
            is_sure = gives_up(outer.orelse if block == outer.body else outer.body)
        else:
            is_sure = isinstance(outer, WITHS)
        if not is_sure or _has_before(outer, jumps, statement):
            return
        assert isinstance(outer, ast.stmt)
        statement = outer


def _has_before(root: ast.AST, kinds: tuple[type[ast.stmt], ...], statement: ast.stmt) -> bool:
    return any(
        isinstance(node, kinds) and node.lineno < statement.lineno for node in own_nodes(root)
    )


def dominates(document: Document, statement: ast.stmt, at: ast.stmt) -> bool:
    """Whether it, or the head of its block, has run whenever another in its scope is reached."""
    if document.scope(statement) is not document.scope(at) or statement is at:
        return False
    if document.is_within(at, statement):
        return True
    return not set(_carriers(document, statement)).isdisjoint(earlier_statements(document, at))


def always_runs(document: Document, statement: ast.stmt) -> bool:
    """Whether each run of its function or module gets to it."""
    *_, outermost = _carriers(document, statement)
    scope = document.scope(statement)
    return document.parent(outermost) is scope and not _has_before(scope, (ast.Return,), statement)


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
        if any(document.is_within(at, each) for each in outer.body)
    )
    return any(_head_binds(document, outer, name) for outer in heads) or binds(
        document, [*[at] * after, *earlier_statements(document, at)], name, by_loops
    )


def binds(document: Document, block: Sequence[ast.stmt], name: str, by_loops: bool = False) -> bool:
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
        for later in takewhile(lambda one: not hasattr(one, "body"), block[block.index(loop) + 1 :])
        for node in head(later)
    )


def _head_binds(document: Document, statement: ast.stmt, name: str) -> bool:
    return any(
        isinstance(node, ast.Name)
        and node.id == name
        and isinstance(node.ctx, ast.Store)
        and not is_conditional(document, node)
        for node in head(statement)
    )


def reaching_binders(document: Document, name: str, at: ast.stmt, *, after: bool) -> list[ast.AST]:
    """The nodes that may have given a variable its value before or after a statement."""
    binders = document.binders(name, at)
    before = [*[at] * after, *earlier_statements(document, at)]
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
