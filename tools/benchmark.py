"""Time xlalint beside its peers, and hold it to its targets. It exits 1 if one is missed.

    python tools/benchmark.py [--only GROUP ...] [--project FOLDER] [--torchfix COMMAND]

It works on copies of installed packages, and needs Linux. A figure is in CPU seconds unless its
row says otherwise, with child processes included. It is the least of its repeats, but a run on a
large input is made once.

package       torch_xla: cold, cached, after a change, and as a flake8 plugin
tenfold       ten copies of it, and a file ten times as long
transformers  cold, on one core and on two, and after an edit to one file
editor        an edit in the language server, with one file open and with five
fixes         100 fixes in one scope
scripts       ten scripts that call one library
jax, cuda     the jax and torch packages, against flake8
profile       a warm training step under `--profile`, in milliseconds on the wall clock
"""

from __future__ import annotations

import argparse
import compileall
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import profile_overhead
import xlalint_rules
from speed import editor, generated, large, package
from speed.measuring import Row
from speed.projects import new_project

import xlalint

# Each is given an empty folder, and the command line.
GROUPS: dict[str, Callable[[Path, argparse.Namespace], Iterable[Row]]] = {
    "package": lambda scratch, given: package.beside_peers(scratch, given.repeats, given.torchfix),
    "tenfold": lambda scratch, given: package.tenfold(scratch, given.repeats),
    "transformers": lambda scratch, given: large.transformers(scratch, given.repeats),
    "editor": lambda scratch, given: editor.rows(scratch, given.repeats),
    "fixes": lambda scratch, given: generated.fixes(scratch, given.repeats),
    "scripts": lambda scratch, given: generated.scripts(scratch, given.repeats),
    "jax": lambda scratch, _: large.jax(scratch),
    "cuda": lambda scratch, _: large.cuda(scratch),
    "profile": lambda scratch, _: (
        Row(*row, 1.2) for row in profile_overhead.rows(new_project(scratch, "training"))
    ),
}


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    for group in arguments.only or ([] if arguments.project else GROUPS):
        with tempfile.TemporaryDirectory() as scratch:
            yield from GROUPS[group](Path(scratch).resolve(), arguments)
    for folder in arguments.project:
        yield large.against_flake8(folder.resolve().name, folder)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--only", nargs="+", action="extend", choices=GROUPS, metavar="GROUP", help="run these"
    )
    parser.add_argument(
        "--project",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="time this checkout against flake8, and no group unless --only names it",
    )
    parser.add_argument("--torchfix", help="its command, from an environment of its own")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    for folder in arguments.project:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # An editable install has no bytecode of its own, and the peers do.
    for installed in (xlalint, xlalint_rules):
        compileall.compile_dir(installed.__path__[0], quiet=1)
    print("| run | xlalint | compared with | ratio | target |\n| --- | --- | --- | --- | --- |")
    missed = False
    for row in rows(arguments):
        figures = f"{row.ours:.2f} | {row.theirs:.2f} | {row.ours / row.theirs:.3f}"
        verdict = ", missed" if row.is_missed else ""
        print(f"| {row.name} | {figures} | {row.target:g}{verdict} |", flush=True)
        missed |= row.is_missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
