"""Generated programs, in which one thing grows tenfold."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from speed.measuring import COLD, Row, measure
from speed.projects import new_project

NOTEBOOK = """\
import time

import torch
import torch_xla
import torch_xla.core.xla_model as xm

matrix = torch.eye(8, device=torch_xla.device())
"""
TIMER = """
began_{number} = time.perf_counter()
square_{number} = matrix @ matrix
print(time.perf_counter() - began_{number})
"""
LIBRARY = """\
import torch
import torch_xla


def search(options):
    return stage_{last}(torch.eye(8, device=torch_xla.device()), options)


def stage_0(state, options):
    return torch.tanh(state @ state) * options["gain"]
"""
# Three calls of the stage below, two of them in a loop, make a large tree out of little text.
STAGE = """

def stage_{number}(state, options):
    for method in options["methods"]:
        if method == "plain":
            state = stage_{below}(state, options)
        else:
            state = stage_{below}(state - 1, options)
        torch_xla.sync()
    return stage_{below}(state, options)
"""
STAGES = 4
SCRIPT = """\
import json

import library

library.search(json.load(open("options_{number}.json")))
"""


def fixes(scratch: Path, repeats: int) -> Iterator[Row]:
    project = new_project(scratch, "fixes")

    def seconds(count: int) -> float:
        text = NOTEBOOK + "".join(TIMER.format(number=number) for number in range(count))
        script = project / "exported.py"
        cost = measure([*COLD, "--fix", "."], project, repeats, lambda: script.write_text(text))
        if script.read_text().count("wait_device_ops") < count:
            raise SystemExit(f"--fix did not repair all of {count} timers")
        return cost.seconds

    yield Row("100 fixes in one scope, against 10", seconds(100), seconds(10), 5.0)


def scripts(scratch: Path, repeats: int) -> Iterator[Row]:
    stages = (STAGE.format(number=below + 1, below=below) for below in range(STAGES))
    library = LIBRARY.format(last=STAGES) + "".join(stages)

    def seconds(count: int) -> float:
        project = new_project(scratch, f"scripts{count}")
        (project / "library.py").write_text(library)
        for number in range(count):
            (project / f"script_{number}.py").write_text(SCRIPT.format(number=number))
        return measure([*COLD, "."], project, repeats).seconds

    yield Row("ten scripts that call one library, against one", seconds(10), seconds(1), 1.5)
