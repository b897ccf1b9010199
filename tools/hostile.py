"""Run xlalint on bad inputs, and hold it to 10 CPU seconds under a 4 GB address-space cap.

    python -m tools.hostile [WORD ...]

Run it from the repository's root, on Linux. Words choose the cases whose names hold one of them.
Each input lies beside an ordinary file, whose finding must still be reported.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.analysis.test_hostile_programs import PAST_A_LIMIT, WITHIN_THE_LIMITS
from tests.support import BAD_TIMER, SET_UP, TIMER, notebook
from xlalint.source import limits

MAX_SECONDS = 10
STOP_AFTER_SECONDS = 30
ADDRESS_SPACE = 4 * 2**30
NEIGHBOUR = "neighbour.py"
WORK = "y=x@x\n"

Writer = Callable[[Path], object]  # puts a bad input into a folder


class FileResult(NamedTuple):
    codes: list[str]
    neighbour_checked: bool
    seconds: float
    megabytes: float
    crash: str

    @property
    def passes(self) -> bool:
        return self.neighbour_checked and not self.crash and self.seconds <= MAX_SECONDS


def repeated(unit: str, limit: int, size: Callable[[str], int]) -> list[str]:
    """As many copies as fit under a limit after the set-up. Each has its number for `NNNNNN`."""
    copies = (limit - size(SET_UP)) // size(unit)
    return [unit.replace("NNNNNN", f"{number:06}") for number in range(copies)]


def in_function(code: str) -> str:
    return "def fNNNNNN():\n" + "".join(f" {line}\n" for line in code.splitlines()) + "fNNNNNN()\n"


def write_program(code: str, folder: Path) -> None:
    (folder / "hostile.py").write_text(SET_UP + code)


def write_full(unit: str, limit: int, size: Callable[[str], int], folder: Path) -> None:
    write_program("".join(repeated(unit, limit, size)), folder)


def write_link_loops(folder: Path) -> None:
    (folder / "hostile.py").symlink_to("hostile.py")
    (folder / "again").symlink_to(".")


def write_cells(
    unit: str, limit: int, size: Callable[[str], int], cells: int, folder: Path
) -> None:
    units = repeated(unit, limit - 2 * cells, size)  # each cell gains a line end
    shares = ("".join(units[first :: cells - 1]) for first in range(cells - 1))
    (folder / "hostile.ipynb").write_text(notebook(SET_UP, *shares))


def write_outputs(item: str, folder: Path) -> None:
    """A notebook that is nearly all one saved array, as an interactive plot is."""
    text = notebook(SET_UP, WORK)
    items = f"{item}," * ((limits.MAX_NOTEBOOK_BYTES - len(text)) // (len(item) + 1) - 1)
    text = text.replace('"outputs": []', f'"outputs": [{items}{item}]', 1)
    (folder / "hostile.ipynb").write_text(text)


def cases() -> dict[str, Writer]:
    programs = PAST_A_LIMIT | WITHIN_THE_LIMITS | {"null bytes": "\0" * 1000}
    found: dict[str, Writer] = {
        name: partial(write_program, code) for name, code in programs.items()
    }
    found["a 60 MB file"] = partial(write_full, WORK * 1000, 60 * limits.MEGABYTE, len)
    found["link loops"] = write_link_loops

    # A file with more tokens than can be analysed is refused, so the bytes go into a string.
    padded = f"y=x@x;z='{'.' * 1000}'\n"
    analysed = (limits.MAX_ANALYSED_TOKENS, limits.count_tokens)
    brackets = limits.MAX_BRACKETS
    fillings = {
        "all the bytes": (padded, limits.MAX_CODE_BYTES, len),
        "all the tokens": (WORK, limits.MAX_TOKENS, limits.count_tokens),
        "all the analysed tokens": (WORK, *analysed),
        "deepest brackets": (f"y={'[' * brackets}x@x{']' * brackets}\n", *analysed),
        "longest chains": ("y=x" + "+x" * (limits.MAX_OPERATORS - 1) + "\n", *analysed),
        "most elifs": (f"if x.ndim:{WORK}" + f"elif x.ndim:{WORK}" * limits.MAX_ELIFS, *analysed),
        "only bad reads": ("print(x@x)\n", *analysed),
        "only live results": ("yNNNNNN=x@x;x@x;torch_xla.sync()\n", *analysed),
        "only bad timers": (TIMER, *analysed),
    }
    for name, (unit, limit, size) in fillings.items():
        found[f"{name}, flat"] = partial(write_full, unit, limit, size)
        found[f"{name}, in functions"] = partial(write_full, in_function(unit), limit, size)

    found["notebook, all the output"] = partial(write_outputs, "0.5")
    found["notebook, too many brackets"] = partial(write_outputs, "[]")
    found["notebook, too many lines"] = partial(write_cells, WORK, limits.MAX_CODE_BYTES, len, 2)
    found["notebook, too many cells"] = partial(write_cells, WORK, *analysed, 10 * limits.MAX_CELLS)
    for name in ("all the tokens", "all the analysed tokens"):
        found[f"notebook, {name}"] = partial(write_cells, *fillings[name], limits.MAX_CELLS)
    return found


def apply_caps() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CPU, (STOP_AFTER_SECONDS, STOP_AFTER_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run(write: Writer, folder: Path) -> FileResult:
    (folder / ".git").mkdir()
    (folder / NEIGHBOUR).write_text(BAD_TIMER)
    # A child's peak memory starts from its parent's, so this process must never hold an input.
    writer = multiprocessing.get_context("fork").Process(target=write, args=(folder,))
    writer.start()
    writer.join()
    if writer.exitcode:
        sys.exit("the input could not be written")

    command = [sys.executable, "-m", "xlalint", "--isolated", "--no-cache"]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        child = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err, preexec_fn=apply_caps)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        found = set(re.findall(r"^\w+\[(XLA\d+)\].*?--> ([^:]+)", out.read(), re.M | re.S))
        crash = describe_crash(child.returncode, err.read())
    return FileResult(
        sorted(code for code, file in found if file != NEIGHBOUR),
        ("XLA101", NEIGHBOUR) in found,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
        crash,
    )


def describe_crash(status: int, errors: str) -> str:
    if status == -signal.SIGXCPU:
        return "stopped"
    if status < 0:
        return signal.Signals(-status).name
    if errors:
        return errors.splitlines()[-1]
    return "" if status in (0, 1) else f"exit {status}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="WORD")
    words = parser.parse_args().words or [""]
    chosen = {name: write for name, write in cases().items() if any(w in name for w in words)}
    if not chosen:
        parser.error(f"no case has such a name: they are {'; '.join(cases())}")
    print("| input | reported | neighbour | CPU seconds | peak MB |")
    print("| --- | --- | --- | ---: | ---: |")
    failed = False
    for name, write in chosen.items():
        with tempfile.TemporaryDirectory() as folder:
            outcome = run(write, Path(folder))
        failed |= not outcome.passes
        reported = outcome.crash or ", ".join(outcome.codes) or "nothing"
        neighbour = "checked" if outcome.neighbour_checked else "not checked"
        seconds = f"{outcome.seconds:.1f}{', missed' if outcome.seconds > MAX_SECONDS else ''}"
        print(
            f"| {name} | {reported} | {neighbour} | {seconds} | {outcome.megabytes:.0f} |",
            flush=True,
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
