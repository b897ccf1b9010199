"""Large projects. A run on all of one is made once."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from speed.measuring import AST_PARSE, COLD, FLAKE8_ALONE, XLALINT, Row, in_turn, measure
from speed.projects import copy_package, new_project, new_statement

# A typical file, and one that much XLA code reaches.
EDITED_FILES = ("transformers/models/llama/modeling_llama.py", "transformers/trainer.py")
MOST_MEGABYTES = 400


def transformers(scratch: Path, repeats: int) -> Iterator[Row]:
    project = copy_package("transformers", new_project(scratch, "transformers"))
    parse = measure(AST_PARSE, project).seconds
    on_two = measure([*COLD, "."], project, cores=2)
    yield Row("transformers, cold, against `ast.parse`", on_two.seconds, parse, 2.5)
    on_one = measure([*COLD, "."], project, cores=1)
    megabytes = max(on_one.megabytes, on_two.megabytes)
    yield Row("transformers, cold: megabytes, against the limit", megabytes, MOST_MEGABYTES, 1.0)
    if len(os.sched_getaffinity(0)) > 1:
        name = "transformers, cold: wall time on two cores, against one"
        yield Row(name, on_two.wall_seconds, on_one.wall_seconds, 0.65)
    measure([*XLALINT, "."], project)
    for name in EDITED_FILES:
        seconds = _after_an_edit(project, name, repeats)
        yield Row(f"an edit to {name}, against `ast.parse` of all", seconds, parse, 0.5)


def _after_an_edit(project: Path, name: str, repeats: int) -> float:
    """As pre-commit runs it: with a warm cache, and the file named."""
    path, numbers = project / name, itertools.count()

    def edit() -> None:
        text = path.read_text()
        path.write_text(new_statement(text, next(numbers), repeats).added_to(text))

    return measure([*XLALINT, "--force-exclude", name], project, repeats, edit).seconds


def jax(scratch: Path) -> Iterator[Row]:
    yield against_flake8("the jax package", copy_package("jax", new_project(scratch, "jax")))


def cuda(scratch: Path) -> Iterator[Row]:
    project = copy_package("torch", new_project(scratch, "torch"))
    yield against_flake8("the torch package", project)


def against_flake8(name: str, project: Path) -> Row:
    ours, theirs = in_turn([[*COLD, "."], [*FLAKE8_ALONE, "."]], project, repeats=1)
    return Row(f"{name}, cold, against flake8", ours, theirs, 0.5)
