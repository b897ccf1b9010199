"""Find the interpreter that has torch_xla, and check it without importing torch."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from xlalint.runtimes.torch_xla.installation import (
    LIBNEURON,
    LIBTPU,
    LIBTPU_VARIABLE,
    NEURON,
    TORCH,
    TPU,
    TPU_REQUIREMENT,
)
from xlalint.runtimes.torch_xla.table import PACKAGE as TORCH_XLA
from xlalint.verify.errors import CannotVerify

_SURVEY = Path(__file__).parent / "probes" / "survey.py"
_SURVEY_SECONDS = 60
_PYTHON = re.compile(r"python[\d.]*")


@dataclass(frozen=True)
class Interpreter:
    path: str
    versions: dict[str, str]
    library_folder: str | None  # where libpython is, if the loader would not find it

    def environment(self) -> dict[str, str]:
        """What its activation would set, so that `pytest` and `torchrun` are its own."""
        variables = {"PATH": _prepended("PATH", str(Path(self.path).parent))}
        if self.library_folder:
            variables["LD_LIBRARY_PATH"] = _prepended("LD_LIBRARY_PATH", self.library_folder)
        return variables

    def resolve(self, command: Sequence[str]) -> list[str]:
        """A bare `python` in a command means this interpreter."""
        if _PYTHON.fullmatch(command[0]):
            return [self.path, *command[1:]]
        if not shutil.which(command[0], path=self.environment()["PATH"]):
            raise CannotVerify(f"cannot run `{command[0]}`: there is no such program")
        return list(command)


def find_interpreter(named: str | None, command: Sequence[str], device: str) -> Interpreter:
    if named is not None:
        if not (path := shutil.which(named)):
            raise CannotVerify(f"--python {named}: there is no such program")
        return _checked(_survey(path), device)
    surveyed = []
    for path in dict.fromkeys(_candidates(command)):
        surveyed.append(_survey(path))
        if TORCH_XLA in surveyed[-1].versions:
            return _checked(surveyed[-1], device)
    return _checked(surveyed[0], device)


def _candidates(command: Sequence[str]) -> Iterator[str]:
    if command and (program := shutil.which(command[0])):
        python = program if _PYTHON.fullmatch(Path(program).name) else _shebang(program)
        if python:
            yield python
            if os.sep in command[0]:  # named by its path, so no other will do
                return
    yield sys.executable
    yield from filter(None, map(shutil.which, ("python", "python3")))


def _shebang(program: str) -> str | None:
    try:
        with Path(program).open("rb") as file:
            words = os.fsdecode(file.readline(512)).split()
    except OSError:
        return None
    path = words[0].removeprefix("#!") if words and words[0].startswith("#!/") else ""
    return path if _PYTHON.fullmatch(Path(path).name) else None


def _survey(path: str) -> Interpreter:
    path = str(Path(path).absolute())  # not resolved: a virtual environment is a link
    # From stdin, so that the folder of the script is not searched for modules.
    try:
        finished = subprocess.run(
            [path, "-"], input=_SURVEY.read_bytes(), capture_output=True, timeout=_SURVEY_SECONDS
        )
        answer = json.loads(finished.stdout.splitlines()[-1])
        return Interpreter(path, answer["versions"], answer["library_folder"])
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError):
        raise CannotVerify(f"{path} is not a working Python 3.10 or later") from None


def _checked(interpreter: Interpreter, device: str) -> Interpreter:
    path, versions = interpreter.path, interpreter.versions
    if TORCH_XLA not in versions:
        release = ".".join(map(str, _release(versions.get(TORCH, ""))))
        wanted = f"`torch_xla=={release}.*`" if release else "torch and torch_xla of one release"
        raise CannotVerify(
            f"{path} has no torch_xla; install {wanted}, "
            "or name an interpreter that has it with --python"
        )
    if _release(versions["python"]) < (3, 10):
        raise CannotVerify(f"{path} is Python {versions['python']}; 3.10 or later is needed")
    torch, torch_xla = _release(versions.get(TORCH, "")), _release(versions[TORCH_XLA])
    if TORCH not in versions or (torch and torch_xla and torch != torch_xla):
        raise CannotVerify(mismatch(versions))
    if device.startswith(TPU) and not (LIBTPU in versions or LIBTPU_VARIABLE in os.environ):
        raise CannotVerify(
            f"{path} has no libtpu; install `{TPU_REQUIREMENT}`, or give --device cpu"
        )
    if device == NEURON and LIBNEURON not in versions:
        raise CannotVerify(f"{path} has no {LIBNEURON}; install it, or give --device cpu")
    return interpreter


def mismatch(versions: dict[str, str]) -> str:
    torch = versions.get(TORCH, "not installed")
    wanted = ".".join(map(str, _release(versions[TORCH_XLA])))
    advice = f"install `torch=={wanted}.*`" if wanted else "install the torch it was built with"
    return f"torch_xla {versions[TORCH_XLA]} does not match its torch ({torch}); {advice}"


def _release(version: str) -> tuple[int, ...]:
    match = re.match(r"(\d+)\.(\d+)", version)
    return tuple(map(int, match.groups())) if match else ()


def _prepended(variable: str, folder: str) -> str:
    return os.pathsep.join(filter(None, (folder, os.environ.get(variable))))
