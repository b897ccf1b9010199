"""The runtime judges the stored programs, and those in `known/`, on which xlalint is wrong."""

import json
import re
from pathlib import Path

import pytest

from tests.oracle import grammar, linting, stored
from tests.oracle.environment import needs, run_module
from tests.oracle.rendering import MAIN_FILE, render

KNOWN = sorted(Path(__file__).with_name("known").glob("*.py"))
# XLA205 is left out: no generated op has a shape that depends on the data.
CODES = "101 102 103 104 105 106 201 202 203 204 301 302 303 304"


def marks(path):
    """Each `# missed XLA101` or `# false XLA101`, as its row, its kind and its code."""
    return [
        (row, *mark)
        for row, line in enumerate(path.read_text().splitlines(), 1)
        for mark in re.findall(r"# (missed|false) (XLA\d+)", line)
    ]


@needs()
def test_the_runtime_disagrees_only_where_it_is_known_to(tmp_path):
    file = tmp_path / "counts.json"
    done = run_module("tests.oracle", "--json", str(file), *map(str, KNOWN))
    assert file.exists(), done.stderr
    counts = json.loads(file.read_text())
    known = stored.DISAGREEMENTS.read_text().splitlines()
    known += [
        f"{path.name}:{row}: {kind} {code}" for path in KNOWN for row, kind, code in marks(path)
    ]
    assert set(counts["disagreements"]) == set(known), (
        "`python -m tests.oracle --examples 99` shows the programs; `--store` accepts the change"
    )
    assert counts["true"].keys() >= {f"XLA{number}" for number in CODES.split()}


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="once mended, move it to fixtures/")
@pytest.mark.parametrize("path", KNOWN, ids=lambda path: path.stem)
def test_known_disagreement(path, tmp_path):
    found = linting.findings({MAIN_FILE: path.read_text()}, tmp_path.resolve())
    for row, kind, code in marks(path):
        assert ((MAIN_FILE, row, code) in found) == (kind == "missed")


def test_the_generator_gives_programs_like_the_stored_ones():
    for programs in (list(grammar.sample(200, 0)), stored.read_programs()):
        sources = [render(program).source() for program in programs]
        for source in sources:
            compile(source, MAIN_FILE, "exec")
        for words in ("backward()", "Net()", "MpDeviceLoader", "add_step_closure", "Stopwatch"):
            assert any(words in source for source in sources), words
