"""Choose the interpreter and the device for a runtime, or say why there are none."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xlalint.verify.errors import CannotVerify, NoAccelerator
from xlalint.verify.plan.installation import Installation, installation_of
from xlalint.verify.plan.interpreter import Interpreter, find_interpreter
from xlalint.verify.request import VerifyRequest


@dataclass(frozen=True, eq=False)
class RuntimeEnvironment:
    runtime: str
    installation: Installation
    interpreter: Interpreter
    device: str
    command: tuple[str, ...]  # the user's, as it is run; empty if there is none


def find_environment(runtime: str, request: VerifyRequest) -> RuntimeEnvironment:
    """Raises CannotVerify."""
    installation = installation_of(runtime)
    if fault := installation.explain_missing_device(request.device):
        is_unasked = not installation.CPU_DEVICE and request.device in ("auto", "cpu")
        raise NoAccelerator(fault) if is_unasked else CannotVerify(fault)
    interpreter = find_interpreter(request.python, request.command, installation)
    device = installation.choose_device(request.device, interpreter.versions)
    if fault := installation.explain_bad_packages(interpreter.path, interpreter.versions, device):
        raise CannotVerify(fault)
    command = interpreter.resolve(request.command) if request.command else ()
    return RuntimeEnvironment(runtime, installation, interpreter, device, tuple(command))


def find_environments(
    runtimes: Iterable[str], request: VerifyRequest
) -> tuple[dict[str, RuntimeEnvironment], dict[str, str]]:
    """Those that can start, and why each other cannot. Raises CannotVerify if none can.

    The want of an accelerator is no error, so that the findings are still shown.
    """
    environments, errors = {}, {}
    for runtime in runtimes:
        try:
            environments[runtime] = find_environment(runtime, request)
        except CannotVerify as error:
            errors[runtime] = error
    mistakes = [str(error) for error in errors.values() if not isinstance(error, NoAccelerator)]
    if mistakes and not environments:
        raise CannotVerify("; ".join(dict.fromkeys(mistakes)))
    return environments, {runtime: str(error) for runtime, error in errors.items()}


def first_environment(runtimes: Iterable[str], request: VerifyRequest) -> RuntimeEnvironment:
    """Where no finding names a runtime, the first that can start. Raises CannotVerify."""
    errors = []
    for runtime in runtimes:
        try:
            return find_environment(runtime, request)
        except CannotVerify as error:
            errors.append(str(error))
    raise CannotVerify("; ".join(dict.fromkeys(errors)))
