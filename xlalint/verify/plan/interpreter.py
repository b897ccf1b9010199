"""Find the interpreter that has a runtime, without importing that runtime."""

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

from xlalint.verify import probes
from xlalint.verify.errors import CannotVerify
from xlalint.verify.plan.installation import Installation

_CHECK = Path(probes.__file__).with_name("environment_check.py")
_CHECK_SECONDS = 60
_PYTHON = re.compile(r"python[\d.]*")


@dataclass(frozen=True)
class Interpreter:
    path: str
    versions: dict[str, str]
    library_folder: str | None  # where libpython is, if the loader would not find it

    def variables(self) -> dict[str, str]:
        """What its activation would set, so that `pytest` and `torchrun` are its own."""
        variables = {"PATH": _prepended("PATH", str(Path(self.path).parent))}
        if self.library_folder:
            variables["LD_LIBRARY_PATH"] = _prepended("LD_LIBRARY_PATH", self.library_folder)
        return variables

    def resolve(self, command: Sequence[str]) -> list[str]:
        """A bare `python` in a command means this interpreter."""
        if _PYTHON.fullmatch(command[0]):
            return [self.path, *command[1:]]
        if not shutil.which(command[0], path=self.variables()["PATH"]):
            raise CannotVerify(f"cannot run `{command[0]}`: there is no such program")
        return list(command)


def find_interpreter(
    named: str | None, command: Sequence[str], installation: Installation
) -> Interpreter:
    """The first that has the runtime, or else the first of all. Raises CannotVerify."""
    if named is None:
        paths = list(dict.fromkeys(_candidates(command)))
    elif path := shutil.which(named):
        paths = [path]
    else:
        raise CannotVerify(f"--python {named}: there is no such program")
    without_runtime = []
    for path in paths:
        interpreter = _inspect(path, installation)
        if installation.PACKAGE in interpreter.versions:
            _check_version(interpreter)
            return interpreter
        without_runtime.append(interpreter)
    return without_runtime[0]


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


def _inspect(path: str, installation: Installation) -> Interpreter:
    path = str(Path(path).absolute())  # not resolved: a virtual environment is a link
    wanted = json.dumps([installation.PACKAGES, installation.BUNDLED])
    # From stdin, so that the folder of the script is not searched for modules.
    try:
        finished = subprocess.run(
            [path, "-", wanted],
            input=_CHECK.read_bytes(),
            capture_output=True,
            timeout=_CHECK_SECONDS,
        )
        answer = json.loads(finished.stdout.splitlines()[-1])
        return Interpreter(path, answer["versions"], answer["library_folder"])
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError):
        raise CannotVerify(f"{path} is not a working Python 3.10 or later") from None


def _check_version(interpreter: Interpreter) -> None:
    version = interpreter.versions["python"]
    if tuple(map(int, version.split(".")[:2])) < (3, 10):
        raise CannotVerify(f"{interpreter.path} is Python {version}; 3.10 or later is needed")


def _prepended(variable: str, folder: str) -> str:
    return os.pathsep.join(filter(None, (folder, os.environ.get(variable))))
