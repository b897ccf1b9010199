"""The torch_xla package, and libcst as a tree with no XLA code."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path

from speed.measuring import COLD, FLAKE8, FLAKE8_ALONE, LIBCST_PARSE, XLALINT, Row, in_turn, measure
from speed.projects import LONG_FILE, copy_package, new_project

CHANGED_FILE = "torch_xla/distributed/parallel_loader.py"


def beside_peers(scratch: Path, repeats: int, torchfix: str | None) -> Iterator[Row]:
    project = copy_package("torch_xla", new_project(scratch, "one"))
    commands = [[*FLAKE8, "."], [*FLAKE8_ALONE, "."], [*COLD, "."], LIBCST_PARSE]
    with_plugin, flake8, cold, parse = in_turn(commands, project, repeats)
    yield Row("flake8 with the plugin, against without", with_plugin, flake8, 2.0)
    yield Row("cold, against flake8", cold, flake8, 1.0)
    yield Row("cold, against LibCST's parse", cold, parse, 1.5)
    if torchfix:
        theirs = measure([*shlex.split(torchfix), "."], project).seconds
        yield Row("cold, against TorchFix", cold, theirs, 0.1)

    measure([*XLALINT, "."], project)
    cached = measure([*XLALINT, "."], project, repeats).seconds
    yield Row("cached, against flake8", cached, flake8, 0.1)

    changed = project / CHANGED_FILE
    edit = measure(
        [*XLALINT, CHANGED_FILE],
        project,
        repeats,
        lambda: changed.write_text(changed.read_text() + "pass\n"),
    )
    yield Row("one changed file, against cold", edit.seconds, cold, 0.25)

    plain = copy_package("libcst", new_project(scratch, "plain"))
    ours, theirs = in_turn([[*COLD, "."], [*FLAKE8_ALONE, "."]], plain, repeats)
    yield Row("no XLA code, against flake8", ours, theirs, 0.1)


def tenfold(scratch: Path, repeats: int) -> Iterator[Row]:
    one, many, short, long = (
        new_project(scratch, name) for name in ("one", "many", "short", "long")
    )
    copy_package("torch_xla", one)
    for copy in range(10):
        copy_package("torch_xla", many / f"copy{copy}")
    text = (one / LONG_FILE).read_text()
    (short / "file.py").write_text(text)
    copies = (text.replace("class Xla", f"class Xla{copy}") for copy in range(10))
    (long / "file.py").write_text("".join(copies))
    for name, smaller, larger in (("the files", one, many), ("the length", short, long)):
        small, large = measure([*COLD, "."], smaller, repeats), measure([*COLD, "."], larger)
        yield Row(f"ten times {name}: time", large.seconds, small.seconds, 12.0)
        yield Row(f"ten times {name}: megabytes", large.megabytes, small.megabytes, 10.0)
