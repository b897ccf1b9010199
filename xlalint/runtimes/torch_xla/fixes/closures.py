"""Turn a logging statement into a step closure, which runs after the step's barrier."""

from __future__ import annotations

import ast
import builtins

from xlalint.analysis.facts import Update
from xlalint.analysis.state.values import Tensor, device_tensors, network_of
from xlalint.findings import Fix
from xlalint.fix.document import Document
from xlalint.fix.edits import replace_with_name, surround
from xlalint.fix.nodes import FUNCTIONS, callee_name
from xlalint.fix.points import Moment, Point
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import Action, steps
from xlalint.models import guesses
from xlalint.runtimes.torch.variables import value_at
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes.writer import XlaWriter

_MAY_BE_STALE = "the line shows more that may change before a step closure would run"
_PURE_BUILTINS = ("float", "int", "round", "str", "len", "dict")
_MAY_CHANGE = (
    *(ast.Attribute, ast.Subscript, ast.NamedExpr),
    *(ast.Await, ast.Yield, ast.comprehension, ast.Lambda),
)


def as_step_closure(point: Point, operand: ast.expr) -> Fix:
    """Its variables become arguments, so that it shows the values that they have now."""
    document, statement = point.document, point.statement
    if not isinstance(statement, ast.Expr) or not guesses.is_logging_call(
        point, callee_name(statement)
    ):
        raise NoFix("the value is needed at once, so it cannot wait for a step closure")
    if not all((step := one.place.step) and step.loop.has_barrier for one in point.moments):
        raise NoFix("no barrier would come to run a step closure")
    call = statement.value
    assert isinstance(call, ast.Call)
    writer = XlaWriter(point)
    function = writer.name(wording.ADD_STEP_CLOSURE)
    code = writer.code(function)
    if code.guard or code.local_imports:
        raise NoFix("a step closure would not run on other devices")
    arguments: dict[str, str] = {}  # the closure's parameters, and what each is given
    edits = list(code.needs)
    if not isinstance(operand, ast.Name):
        # Computed inside the closure, it would be a second graph after the barrier.
        name = document.fresh_name("value")
        arguments[name] = document.text(operand)
        edits.append(replace_with_name(document, operand, name))
    for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
        for name in _variables(document, argument, operand):
            arguments.setdefault(name, name)
    sources = [node.id for node in ast.walk(operand) if isinstance(node, ast.Name)]
    # A fresh result has its own storage. An item or an attribute may be a view, or the gradient.
    is_fresh = isinstance(operand, ast.BinOp) or callee_name(operand) in wording.REDUCTIONS
    for name in (*arguments, *([] if is_fresh else sources)):
        if any(_changes_before_barrier(point, moment, name) for moment in point.moments):
            raise NoFix(f"`{name}` is changed in place before a step closure would run")
    given = ", ".join(arguments.values()) + "," * (len(arguments) == 1)
    opening = f"{function}(lambda {', '.join(arguments)}: "
    closing = f", {wording.CLOSURE_ARGUMENTS_KEYWORD}=({given}))"
    edits += surround(document, call, opening, closing)
    writer.doubts.insert(0, "the line is then printed later, after the step's barrier")
    return writer.fix("log in a step closure", edits, Action.ADD_CLOSURE)


def _changes_before_barrier(point: Point, moment: Moment, name: str) -> bool:
    value = value_at(point.program.history, moment, name)
    later = range(moment.earliest.events, len(point.facts.events))
    for event in steps.until_barrier(point.program, moment.place, later):
        if not (isinstance(event, Update) and isinstance(event.tensor, Tensor) and value):
            continue
        step = moment.place.step
        # The optimizer changes tensors from before the loop, under whatever name.
        is_weights = (
            event.tensor.shared
            and step
            and (network_of(value) if type(value) is not Tensor else value.made_at <= step.loop.at)
        )
        if is_weights or event.tensor in device_tensors(value):
            return True
    return False


def _variables(document: Document, node: ast.AST, operand: ast.expr) -> list[str]:
    """Raises NoFix for what may have another value by the time that the closure runs."""
    if isinstance(node, ast.Name):
        return [] if _is_fixed(document, node) else [node.id]
    if node is operand:
        return []
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute) and node.func.attr in wording.CONVERSIONS:
            children[0] = node.func.value
        elif getattr(node.func, "id", None) not in _PURE_BUILTINS:
            raise NoFix(_MAY_BE_STALE)
    elif isinstance(node, _MAY_CHANGE):
        raise NoFix(_MAY_BE_STALE)
    return [name for child in children for name in _variables(document, child, operand)]


def _is_fixed(document: Document, name: ast.Name) -> bool:
    binders = document.binders(name.id, name)
    if not binders:
        return hasattr(builtins, name.id)
    return all(isinstance(binder, (ast.alias, ast.ClassDef, *FUNCTIONS)) for binder in binders)
