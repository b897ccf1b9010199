"""The test that new calls go under, so that a run on another device does not make them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from xlalint.analysis.facts import Place
from xlalint.analysis.state.history import History
from xlalint.analysis.state.values import Scope, Tensor, Value, names_accelerator
from xlalint.fix import flow
from xlalint.fix.document import Document, find_statement
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Moment, Point
from xlalint.models import guesses
from xlalint.models.api import Effect
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch_xla import table as torch_xla
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes.imports import dotted_target, real_target
from xlalint.runtimes.torch_xla.runtime import TORCH_XLA
from xlalint.runtimes.torch_xla.table import XlaEffect

_STARTS_THE_RUNTIME = frozenset(
    {Effect.DEVICE, Effect.DEVICES, Effect.DEVICE_LOADER, Effect.UPLOAD}
    | {Effect.BARRIER, Effect.WAIT, XlaEffect.COMPILE}
)
_MAX_STEPS_BACK = 6


def runtime_is_running(point: Point) -> bool:
    """Whether every run has started torch_xla by then, so that new calls need no guard."""
    return all(
        any(
            _starts_runtime(place) and point.is_preceded_by(place, moment)
            for place in (*moment.earliest.device.requests, *moment.earliest.device.uses)
        )
        for moment in point.moments
    )


def _starts_runtime(place: Place) -> bool:
    document, statement = find_statement(place.site)
    for node in flow.head(statement):
        if isinstance(node, ast.Call) and not flow.is_conditional(document, node):
            api = torch_xla.TABLE.get(real_target(document, node.func))
            if api and api.effect in _STARTS_THE_RUNTIME:
                return True
            if any(_is_literally_xla(document, each) for each in _devices_given(node)):
                return True
    return False


def _devices_given(call: ast.Call) -> list[ast.expr]:
    named = [each.value for each in call.keywords if each.arg == torch.LIBRARY.device_keyword]
    return named + (call.args[:1] if callee_name(call) == "to" else [])


def _is_literally_xla(document: Document, device: ast.expr | None) -> bool:
    """`"xla"` or `torch.device("xla")`, or a variable that is given nothing else."""
    if isinstance(device, ast.Name) and len(binders := document.binders(device.id, device)) == 1:
        device = flow.assigned_value(document, binders[0])
    if isinstance(device, ast.Call) and callee_name(device) == torch.LIBRARY.device_keyword:
        device = next(iter(device.args), None)
    return isinstance(device, ast.Constant) and bool(
        TORCH_XLA.device.strings.fullmatch(str(device.value))
    )


def device_tests(point: Point) -> Iterator[tuple[str, str]]:
    """The tests that are valid there and true just on XLA, best first, with their variables."""
    tensors = _tensor_variables(point)
    document, at = point.document, point.statement
    sure = [name for name in tensors if _is_tensor(document, name, at, point.is_after)]
    yield from ((wording.TENSOR_TEST.format(name), name) for name in sure)
    if not document.binders("getattr", at):
        yield from ((wording.OBJECT_TEST.format(name), name) for name in tensors)
    if not document.binders("str", at):
        yield from ((wording.DEVICE_TEST.format(name), name) for name in _device_variables(point))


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


def _tensor_variables(point: Point) -> list[str]:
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


def _is_tensor(
    document: Document, name: str, at: ast.stmt, after: bool, steps: int = _MAX_STEPS_BACK
) -> bool:
    """Whether it is torch's in every run. Another branch might have put a NumPy array there."""

    def is_torchs(value: ast.expr | None, statement: ast.stmt) -> bool:
        if isinstance(value, ast.Name):
            return steps > 0 and _is_tensor(document, value.id, statement, False, steps - 1)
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


def _device_variables(point: Point) -> Iterator[str]:
    """Those that this scope moves things to, and that name the XLA device at the point."""
    document, at = point.document, point.statement
    calls = (node for node in ast.walk(document.scope(at)) if isinstance(node, ast.Call))
    for device in (each for call in calls for each in _devices_given(call)):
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


def is_device_test(test: ast.expr) -> bool:
    """Whether it asks a tensor or a device, which unlike a flag cannot be out of date."""
    return bool(wording.ASKS_FOR_XLA.fullmatch(ast.unparse(test)))


def is_xla_test(point: Point, test: ast.expr) -> bool:
    """Whether a condition near the point says that XLA is in use, and nothing more."""
    document = point.document
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        sides = (test.left, test.comparators[0])
        if isinstance(test.ops[0], ast.IsNot):
            return bool(dotted_target(document, test.left))
        is_match = isinstance(test.ops[0], ast.Eq | ast.In)
        return is_match and any(_names_xla(point, side) for side in sides)
    if isinstance(test, ast.Call):
        if callee_name(test) == "startswith":
            return any(_names_xla(point, prefix) for prefix in test.args)
        return is_device_test(test) or guesses.is_device_flag(point, callee_name(test))
    if isinstance(test, ast.Name) and dotted_target(document, test):
        return True
    return guesses.is_device_flag(point, getattr(test, "attr", "") or getattr(test, "id", ""))


def _names_xla(point: Point, node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return bool(node.elts) and all(_names_xla(point, item) for item in node.elts)
    value = getattr(node, "attr", None) or getattr(node, "value", None)  # `DistributedType.XLA`
    return isinstance(value, str) and bool(guesses.is_this_device(point, value))
