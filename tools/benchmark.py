"""Time xlalint beside flake8 and TorchFix, in CPU seconds, and hold it to its targets.

    python tools/benchmark.py [--torchfix COMMAND] [--repeats N] [--only lint|profile]

It works on copies of the installed torch_xla package, and of libcst as a tree with no XLA code.
Each figure is the least of its repeats, child processes included.

It also times a warm training step under `--profile` and without it, in milliseconds on the wall
clock. profile_overhead.py says how.
"""

from __future__ import annotations

import argparse
import compileall
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import profile_overhead
import xlalint_rules

import xlalint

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
CHANGED_FILE = "torch_xla/distributed/parallel_loader.py"
LONG_FILE = "torch_xla/distributed/fsdp/xla_fully_sharded_data_parallel.py"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(
    command: list[str], folder: Path, repeats: int, before: Callable[[], object] = tuple
) -> Cost:
    costs = []
    for _ in range(repeats):
        before()
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            sys.exit(f"{shlex.join(command)} exited {child.returncode}")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(costs)


def copy_package(name: str, project: Path) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or not spec.origin:
        sys.exit(f"{name} is not installed: `make test` installs it")
    package = Path(spec.origin).parent
    for source in package.rglob("*.py"):
        target = project / name / source.relative_to(package)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    return project


def new_project(scratch: Path, name: str) -> Path:
    (scratch / name / ".git").mkdir(parents=True)
    return scratch / name


def lengthened(text: str, times: int) -> str:
    return "".join(text.replace("class Xla", f"class Xla{copy}") for copy in range(times))


def rows(
    scratch: Path, torchfix: str | None, repeats: int
) -> list[tuple[str, float, float, float]]:
    """Each as what was run, its cost, its peer's cost, and the highest ratio allowed."""
    project = copy_package("torch_xla", new_project(scratch, "one"))
    flake8 = measure([*FLAKE8_ALONE, "."], project, repeats).seconds
    cold = measure([*COLD, "."], project, repeats)
    table = [("cold, against flake8", cold.seconds, flake8, 1.0)]
    if torchfix:
        theirs = measure([*shlex.split(torchfix), "."], project, 1).seconds
        table.append(("cold, against TorchFix", cold.seconds, theirs, 0.1))

    measure([*XLALINT, "."], project, 1)
    table.append(
        ("cached, against flake8", measure([*XLALINT, "."], project, repeats).seconds, flake8, 0.1)
    )

    changed = project / CHANGED_FILE
    edit = measure(
        [*XLALINT, CHANGED_FILE],
        project,
        repeats,
        lambda: changed.write_text(changed.read_text() + "pass\n"),
    )
    table.append(("one changed file, against cold", edit.seconds, cold.seconds, 0.25))

    plain = copy_package("libcst", new_project(scratch, "plain"))
    ours, theirs = (
        measure([*command, "."], plain, repeats).seconds for command in (COLD, FLAKE8_ALONE)
    )
    table.append(("no XLA code, against flake8", ours, theirs, 0.1))
    table.append(
        (
            "flake8 with the plugin, against without",
            measure([*FLAKE8, "."], project, repeats).seconds,
            flake8,
            2.0,
        )
    )

    many = new_project(scratch, "many")
    for copy in range(10):
        copy_package("torch_xla", many / f"copy{copy}")
    short, long = new_project(scratch, "short"), new_project(scratch, "long")
    text = (project / LONG_FILE).read_text()
    (short / "file.py").write_text(text)
    (long / "file.py").write_text(lengthened(text, 10))
    for name, small, folder in (
        ("the files", cold, many),
        ("the length", measure([*COLD, "."], short, repeats), long),
    ):
        large = measure([*COLD, "."], folder, 1)
        table.append((f"ten times {name}: time", large.seconds, small.seconds, 12.0))
        table.append((f"ten times {name}: megabytes", large.megabytes, small.megabytes, 10.0))
    return table


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--torchfix", help="its command, from an environment of its own")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=("lint", "profile"))
    arguments = parser.parse_args()
    # An editable install has no bytecode of its own, and the peers do.
    for package in (xlalint, xlalint_rules):
        compileall.compile_dir(package.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        folder, table = Path(scratch).resolve(), []
        if arguments.only != "profile":
            table += rows(folder, arguments.torchfix, arguments.repeats)
        if arguments.only != "lint":
            steps = profile_overhead.rows(new_project(folder, "training"))
            table += [(*row, 1.2) for row in steps]
    print("| run | xlalint | compared with | ratio | target |\n| --- | --- | --- | --- | --- |")
    for name, ours, theirs, target in table:
        verdict = "" if ours / theirs <= target else ", missed"
        print(f"| {name} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.3f} | {target:g}{verdict} |")
    return int(any(ours / theirs > target for _, ours, theirs, target in table))


if __name__ == "__main__":
    sys.exit(main())
