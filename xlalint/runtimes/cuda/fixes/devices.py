"""Which GPU the work is on. With no argument, `synchronize()` waits for the current one alone."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from xlalint.fix import flow
from xlalint.fix.document import Document
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Point
from xlalint.runtimes.torch import variables
from xlalint.source.answers import once_per_file

# "cuda:" is the start of an f-string or a sum, and an option may be given any number.
_ANOTHER_GPU = re.compile(r"cuda:(?!0$).*|--?(device|dev)|device_map")
_CHOOSES_THE_CURRENT = re.compile(r"set_device")
_GIVES_A_NUMBER = re.compile(r"current_device")  # which stands for a device too
_DEVICE = r"(\w+\.device\()?"
_BY_THE_MACHINE = re.compile(rf"{_DEVICE}'cuda(:0)?'\)?( if \w+\.cuda\.is_available\(\) else .*)?")


class DeviceInUse(NamedTuple):
    test: str  # true just on CUDA
    device: str


def may_use_another_gpu(point: Point) -> bool:
    program = point.program
    return program.mentions(_ANOTHER_GPU) or any(
        map(_numbers_a_gpu, program.documents_with("cuda"))
    )


def may_be_left_out(point: Point) -> bool:
    """By a wait for the current GPU."""
    return may_use_another_gpu(point) and not point.program.mentions(_CHOOSES_THE_CURRENT)


@once_per_file
def _numbers_a_gpu(document: Document) -> bool:
    """As `x.cuda(gpu)` and `torch.device("cuda", rank)` do."""
    for call in (node for node in document.nodes if isinstance(node, ast.Call)):
        given = {"cuda": call.args[:1], "device": call.args[1:2]}.get(callee_name(call), [])
        given += [
            one.value
            for one in call.keywords
            if callee_name(call) == "cuda" and one.arg == "device"
        ]
        if any(ast.unparse(number) != "0" for number in given):
            return True
    return False


def device_in_use(point: Point) -> DeviceInUse | None:
    document, at = point.document, point.statement
    if not document.binders("str", at) and not point.program.mentions(_GIVES_A_NUMBER):
        for name in variables.device_variables(point):
            return DeviceInUse(f'str({name}).startswith("cuda")', name)
    names = variables.tensor_variables(point)
    for name in names:
        if variables.is_tensor(document, name, at, point.is_after):
            return DeviceInUse(f"{name}.is_cuda", f"{name}.device")
    for name in [] if document.binders("getattr", at) else names:
        return DeviceInUse(f'getattr({name}, "is_cuda", False)', f"{name}.device")
    return None


def takes_any_gpu(point: Point) -> bool:
    """Whether a run that could use a GPU has chosen one by then. No option can turn it off."""
    document, at = point.document, point.statement
    if any(flow.is_earlier(document, statement, at) for statement in _moves_to_gpu(document)):
        return True
    return any(
        (document.parent(statement) is document.tree or flow.is_earlier(document, statement, at))
        and all(point.follows(statement, moment) for moment in point.moments)
        for statement in _choices_by_the_machine(document)
    )


@once_per_file
def _moves_to_gpu(document: Document) -> list[ast.stmt]:
    """The statements that cannot run without a call of `.cuda()`."""
    return [
        statement
        for statement in document.statements.values()
        for node in flow.head(statement)
        if isinstance(node, ast.Call) and callee_name(node) == "cuda"
        if not flow.is_conditional(document, node)
    ]


@once_per_file
def _choices_by_the_machine(document: Document) -> list[ast.stmt]:
    return [one for one in document.statements.values() if _chooses_by_the_machine(document, one)]


def _chooses_by_the_machine(document: Document, statement: ast.stmt) -> bool:
    """As `device = "cuda" if torch.cuda.is_available() else "cpu"` does, if nothing changes it."""
    if not (isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)):
        return False
    is_final = len(document.binders(statement.targets[0].id, statement)) == 1
    return is_final and bool(_BY_THE_MACHINE.fullmatch(ast.unparse(statement.value)))
