"""Rules that another package wrote for the first release are still found, and still work."""

import json
import os
from pathlib import Path

import pytest

from tests.support import BAD_TIMER, SET_UP, STOP_ROW

HERE = Path(__file__).parent
FIRST_ROW = len(SET_UP.splitlines()) + 1
BARRIERS = """\
def flush():
    torch_xla.sync()
flush()
y = y @ x
flush()
torch_xla.sync()
"""
LOOPS = """\
for _ in range(5):
    y = y @ x
    torch_xla.sync()
for _ in range(7):
    y = y @ x
"""


@pytest.fixture
def run(workspace, tmp_path):
    """Run the command with `house_rules` installed: on the path, with a wheel's metadata."""
    metadata = tmp_path / "site/house_rules-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: house-rules\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[xlalint.rules]\nhouse = house_rules\n")
    folders = [metadata.parent, HERE / "plugin", os.getenv("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, filter(None, folders)))}
    return lambda *argv: workspace.module("xlalint", *argv, env=environment)


def findings(run, select):
    first, cached = (run("--output-format", "json", "--select", select) for _ in "12")
    assert first.status in (0, 1), first.err
    assert cached == first
    return json.loads(first.out)


def rows(places):
    return [place["location"]["row"] for place in places]


def test_the_manuals_example_on_reads(workspace, run):
    workspace.write("a.py", SET_UP + "xm.save(y, 'done.pt')\nxm.save(y @ x, 'pending.pt')\n")
    (found,) = findings(run, "XLA901")
    assert rows([found]) == [FIRST_ROW + 1]
    assert [found[key] for key in ("name", "severity", "message", "label", "help")] == [
        "checkpoint-of-pending-tensor",
        "warning",
        "what really happens",
        "a label",
        "what to do",
    ]


def test_a_rule_on_timers_outranks_ours(workspace, run):
    workspace.write("a.py", BAD_TIMER)
    assert workspace.codes("--no-cache") == ["XLA101"]
    (found,) = findings(run, "XLA101,XLA902")
    assert (found["code"], found["message"]) == ("XLA902", "1 of 1 ops are pending")
    assert sorted(rows([found, *found["related"]])) == [STOP_ROW - 2, STOP_ROW - 1, STOP_ROW]


def test_an_acquittal_clears_a_barrier_that_one_caller_needs(workspace, run):
    workspace.write("a.py", SET_UP + BARRIERS)
    assert rows(findings(run, "XLA903")) == [FIRST_ROW + 5]


def test_a_rule_on_loops(workspace, run):
    workspace.write("a.py", SET_UP + LOOPS)
    (found,) = findings(run, "XLA904")
    assert (rows([found]), found["message"]) == ([FIRST_ROW + 3], "7 passes with no barrier")


def test_each_attribute_of_the_facts_says_what_it_said(workspace, run):
    workspace.write("a.py", (HERE / "facts/program.py").read_text("utf-8"))
    found = [f"{one['location']['row']} {one['message']}" for one in findings(run, "XLA905")]
    assert found == (HERE / "facts/listing.txt").read_text("utf-8").splitlines()


def test_its_docstring_is_its_page(run):
    assert "A checkpoint is taken of a pending tensor." in run("--explain", "XLA901").out
    assert {"XLA101", "XLA901", "XLA904"} <= set(run("--list-rules").out.split())
