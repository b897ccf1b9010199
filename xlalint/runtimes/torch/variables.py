"""The variables that hold a tensor or the device at a point, from which a fix makes its guard."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from xlalint.analysis.state.history import History
from xlalint.analysis.state.values import Scope, Tensor, Value, names_accelerator
from xlalint.fix import flow
from xlalint.fix.document import Document
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Moment, Point
from xlalint.runtimes.torch import table as torch
from xlalint.source.answers import once_per_file

_MAX_STEPS_BACK = 6


def devices_given(call: ast.Call) -> list[ast.expr]:
    named = [each.value for each in call.keywords if each.arg == torch.LIBRARY.device_keyword]
    return named + (call.args[:1] if callee_name(call) == "to" else [])


def value_at(history: History, moment: Moment, dotted_name: str) -> Value | None:
    """What the analysis had last assigned to a variable, or to an attribute of one."""
    name, *attributes = dotted_name.split(".")
    scope: Scope | None = moment.visit.scope
    while scope and name not in scope.variables:
        scope = scope.parent
    value = history.value_of(scope.variables[name], moment.earliest) if scope else None
    for attribute in attributes:
        cell = (getattr(value, "attributes", None) or {}).get(attribute)
        value = history.value_of(cell, moment.earliest) if cell else None
    return value


def tensor_variables(point: Point) -> list[str]:
    """Those that hold a tensor whenever the point is reached, the latest on the device first."""
    made_at = {}
    for name in point.moments[0].visit.scope.variables:
        values = [value_at(point.program.history, moment, name) for moment in point.moments]
        tensors = [
            one
            for one in values
            if type(one) is Tensor and not (one.maybe_container or one.from_unknown)
        ]
        on_device = [one.made_at for one in tensors if one.on_device]
        if on_device and len(tensors) == len(values) and _is_bound(point, name):
            made_at[name] = on_device[0]
    return sorted(made_at, key=lambda name: -made_at[name])


def _is_bound(point: Point, name: str) -> bool:
    document, at = point.document, point.statement
    owner = document.owner(name, at)
    if owner is document.scope(at):
        return flow.is_bound(document, name, at, after=point.is_after)
    return owner is document.tree and flow.binds(document, document.tree.body, name)


def is_tensor(
    document: Document, name: str, at: ast.stmt, after: bool, steps: int = _MAX_STEPS_BACK
) -> bool:
    """Whether it is torch's in every run. Another branch might have put a NumPy array there."""

    def is_torchs(value: ast.expr | None, statement: ast.stmt) -> bool:
        if isinstance(value, ast.Name):
            return steps > 0 and is_tensor(document, value.id, statement, False, steps - 1)
        if isinstance(value, ast.BinOp):
            return is_torchs(value.left, statement) or is_torchs(value.right, statement)
        if not isinstance(value, ast.Call):
            return False
        if callee_name(value) == "to" or ast.unparse(value.func).startswith(
            f"{torch.LIBRARY.package}."
        ):
            return True
        receiver = value.func.value if isinstance(value.func, ast.Attribute) else None
        return any(is_torchs(each, statement) for each in (receiver, *value.args))

    binders = flow.reaching_binders(document, name, at, after=after)
    return bool(binders) and all(
        is_torchs(flow.assigned_value(document, binder), document.statement(binder))
        for binder in binders
    )


@once_per_file
def _devices_given_in(_: Document, scope: ast.AST) -> list[ast.expr]:
    calls = (node for node in ast.walk(scope) if isinstance(node, ast.Call))
    return [each for call in calls for each in devices_given(call)]


def device_variables(point: Point) -> Iterator[str]:
    """Those that this scope moves things to, and that name the accelerator at the point."""
    document, at = point.document, point.statement
    for device in _devices_given_in(document, document.scope(at)):
        name = ast.unparse(device)
        if not re.fullmatch(r"[\w.]+", name):
            continue
        if isinstance(device, ast.Name):
            is_valid = _is_bound(point, name)
        else:
            is_valid = flow.dominates(document, document.statement(device), at)
            is_valid &= not flow.is_conditional(document, device)
        values = (value_at(point.program.history, moment, name) for moment in point.moments)
        if is_valid and all(value and names_accelerator(value) for value in values):
            yield name
