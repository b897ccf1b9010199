"""The test that new calls go under, so that a run on another device does not make them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from xlalint.analysis.facts import Place
from xlalint.fix import flow
from xlalint.fix.document import Document, find_statement
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Point
from xlalint.models import guesses
from xlalint.models.api import Effect
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch.variables import (
    device_variables,
    devices_given,
    is_tensor,
    tensor_variables,
)
from xlalint.runtimes.torch_xla import table as torch_xla
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes.imports import dotted_target, real_target
from xlalint.runtimes.torch_xla.runtime import TORCH_XLA
from xlalint.runtimes.torch_xla.table import XlaEffect

_STARTS_THE_RUNTIME = frozenset(
    {Effect.DEVICE, Effect.DEVICES, Effect.DEVICE_LOADER, Effect.UPLOAD}
    | {Effect.BARRIER, Effect.WAIT, XlaEffect.COMPILE}
)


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
            if any(_is_literally_xla(document, each) for each in devices_given(node)):
                return True
    return False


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
    tensors = tensor_variables(point)
    document, at = point.document, point.statement
    sure = (name for name in tensors if is_tensor(document, name, at, point.is_after))
    yield from ((wording.TENSOR_TEST.format(name), name) for name in sure)
    if not document.binders("getattr", at):
        yield from ((wording.OBJECT_TEST.format(name), name) for name in tensors)
    if not document.binders("str", at):
        yield from ((wording.DEVICE_TEST.format(name), name) for name in device_variables(point))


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
