"""Make a program tell its recorder of each value, each finished statement and each loop."""

from __future__ import annotations

import ast
from types import CodeType

FILE = "<generated>"
RECORDER = "_recorder"

_EXPRESSIONS = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.JoinedStr)
_STATEMENTS = (ast.Expr, ast.Assign, ast.AugAssign, ast.Delete)


def _hook(name: str, node: ast.AST, *arguments: ast.expr) -> ast.expr:
    method = ast.Attribute(ast.Name(RECORDER, ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(method, list(arguments), []), node)


class _Hooks(ast.NodeTransformer):
    def visit(self, node: ast.AST):
        if isinstance(node, ast.FormattedValue):  # its format has to stay a plain f-string
            node.value = self.visit(node.value)
            return node
        self.generic_visit(node)
        is_slice = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
        if is_slice or isinstance(node, _EXPRESSIONS):
            return _hook("value", node, node)
        if isinstance(node, _STATEMENTS):
            return [node, ast.copy_location(ast.Expr(_hook("statement", node)), node)]
        if isinstance(node, ast.For):
            node.iter = _hook("loop", node, node.iter, ast.Constant(node.lineno))
            node.body.insert(0, ast.Expr(_hook("statement", node)))
        return node


def instrumented(source: str) -> CodeType:
    """Every row stays where it was."""
    return compile(ast.fix_missing_locations(_Hooks().visit(ast.parse(source))), FILE, "exec")
