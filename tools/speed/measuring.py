"""The commands that are compared, what one run of a command costs, and a row of the table."""

from __future__ import annotations

import functools
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

XLALINT = [sys.executable, "-m", "xlalint", "--isolated"]
COLD = [*XLALINT, "--no-cache"]
FLAKE8 = [sys.executable, "-m", "flake8", "--isolated"]
# flake8 cannot leave out an installed plugin, so this hides ours from it.
FLAKE8_ALONE = [
    sys.executable,
    "-c",
    "import sys; from flake8.plugins import finder; from flake8.main.cli import main;"
    "find = finder.find_plugins;"
    "finder.find_plugins = lambda *a: [p for p in find(*a) if p.package != 'xlalint'];"
    "sys.exit(main())",
    "--isolated",
]
PYFLAKES = [sys.executable, "-m", "pyflakes"]
_PARSE_ALL = """\
import contextlib, pathlib, {module}
for path in pathlib.Path().rglob("*.py"):
    with contextlib.suppress({error}):
        {module}.{function}(path.read_bytes())
"""
AST_PARSE = [
    sys.executable,
    "-c",
    _PARSE_ALL.format(module="ast", function="parse", error="SyntaxError"),
]
LIBCST_PARSE = [
    sys.executable,
    "-c",
    _PARSE_ALL.format(module="libcst", function="parse_module", error="libcst.ParserSyntaxError"),
]


class Row(NamedTuple):
    name: str
    ours: float
    theirs: float
    target: float  # the highest ratio allowed

    @property
    def is_missed(self) -> bool:
        return self.ours / self.theirs > self.target


class Cost(NamedTuple):
    seconds: float  # of CPU, with those of its child processes
    megabytes: float  # at the peak of its largest process
    wall_seconds: float


def measure(
    command: list[str],
    folder: Path,
    repeats: int = 1,
    before: Callable[[], object] = tuple,
    cores: int | None = None,
) -> Cost:
    """The least of its repeats. `before` runs ahead of each."""
    costs = []
    confine = functools.partial(_keep_to, cores) if cores else None
    for _ in range(repeats):
        before()
        began = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, preexec_fn=confine)
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            sys.exit(f"{shlex.join(command)} exited {child.returncode}")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, wall_seconds))
    return min(costs)


def in_turn(commands: Sequence[list[str]], folder: Path, repeats: int) -> list[float]:
    """The least seconds of each. They take turns, since a shared machine's speed drifts."""
    rounds = [[measure(one, folder).seconds for one in commands] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _keep_to(cores: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
