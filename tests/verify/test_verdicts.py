"""Each rule is confirmed by its counts, and refuted where the claim is false at run time."""

import json
import os
import re

import pytest

from tests.analysis.marks import FIXTURES, case_id, case_paths
from tests.support import BAD_TIMER, SET_UP, TIMER, notebook
from tests.verify.replays import (
    DEVICE,
    RUNNABLE,
    copy_fixture,
    expected,
    needs_xla,
    only,
    verdicts,
    verify,
)
from xlalint.findings import Probe
from xlalint.rule import all_rules

pytestmark = needs_xla

# The marked programs that every run of the tests verifies, and the codes to select in each.
SAMPLE = {
    "timers.py": "XLA101,XLA102,XLA103",
    "regions.py": "XLA1",
    "reads.py": "XLA2",
    "barriers.py": "XLA3",
}


def confirm_all(workspace, name):
    path = copy_fixture(workspace, name)
    status, found = verify(workspace, "--select", SAMPLE[name], name)
    marks = expected(path)
    assert verdicts(found, marks) == dict.fromkeys(marks, "confirmed"), found
    assert status == 1
    return {key: found[key] for key in sorted(marks)}


def test_the_sample_has_every_kind_of_probe():
    names = (
        *SAMPLE,
        "ops.py",
        "collectives.py",
        "on_jax.py",
    )  # these three have tests of their own
    codes = {code for name in names for _, code in expected(FIXTURES / "verify" / name)}
    assert {all_rules()[code].probe for code in codes} == set(Probe)


def test_timers_that_share_a_clock_are_told_apart(workspace):
    found = confirm_all(workspace, "timers.py")
    counts = [each["measurements"]["counts"] for each in found.values()]
    assert [(c["passes"], c["pending"], c["in_flight"]) for c in counts] == [
        (3, 3, 0),
        (3, 3, 0),
        (3, 0, 3),
        (3, 0, 3),
        (4, 4, 0),
    ]
    for each in found.values():
        assert each["device"] == DEVICE
        assert {"python", "torch", "torch_xla"} <= each["versions"].keys()
        assert {"version", "seen", "true", "ratio", "cost_seconds"} <= each["measurements"].keys()


def test_earlier_work_a_compile_and_dropped_results(workspace):
    found = confirm_all(workspace, "regions.py")
    assert only(found, "XLA105")["measurements"]["counts"]["compiles"] == 1
    assert only(found, "XLA104")["measurements"]["counts"]["pending_at_start"] == 1
    assert "share" in only(found, "XLA104")["measurements"]
    dropped = only(found, "XLA106")["measurements"]["counts"]
    assert (dropped["results"], dropped["never_run"], dropped["executions"]) == (5, 4, 1)


def test_each_corrected_read_saves_an_execution(workspace):
    found = confirm_all(workspace, "reads.py")
    executions = {
        code: (counts["executions"], counts["step_executions"], counts["corrected_step_executions"])
        for (_, code), each in found.items()
        for counts in [each["measurements"]["counts"]]
    }
    assert executions == {
        "XLA203": (1, 3, 2),
        "XLA201": (1, 3, 2),
        "XLA204": (0, 1, 1),
        "XLA205": (1, 2, 1),
    }


def test_barriers_are_counted_both_ways(workspace):
    found = confirm_all(workspace, "barriers.py")
    executions = {
        code: (counts["step_executions"], counts["corrected_step_executions"])
        for (_, code), each in found.items()
        for counts in [each["measurements"]["counts"]]
    }
    assert executions == {"XLA301": (2, 1), "XLA302": (2, 2), "XLA303": (1, 1), "XLA304": (0, 1)}


def test_tensors_on_the_host_refute_and_the_run_passes(workspace, monkeypatch):
    monkeypatch.setenv("MODE", "host")
    path = copy_fixture(workspace, "decided_at_run_time.py")
    status, found = verify(workspace, path.name)
    assert expected(path) <= found.keys()
    assert set(verdicts(found).values()) == {"refuted"}
    assert all("on the host" in each["summary"] for each in found.values())
    assert status == 0


def test_eager_mode_refutes_a_growing_graph(workspace, monkeypatch):
    monkeypatch.setenv("MODE", "device")
    monkeypatch.setenv("XLA_USE_EAGER_DEBUG_MODE", "1")
    path = copy_fixture(workspace, "decided_at_run_time.py")
    _, found = verify(workspace, "--select", "XLA202,XLA304", path.name)
    assert list(verdicts(found).values()) == ["refuted", "refuted"], found


def test_a_crash_gives_the_programs_own_traceback_and_keeps_earlier_verdicts(workspace):
    program = SET_UP + TIMER + "settings = {}\nprint(settings['rate'])\n" + TIMER
    path = workspace.write("bench.py", program)
    status, found = verify(workspace, "--select", "XLA101", "bench.py")
    assert list(verdicts(found).values()) == ["confirmed", "error"]
    traceback = found[18, "XLA101"]["measurements"]["traceback"].splitlines()
    assert traceback[1] == f'  File "{path}", line 15, in <module>'
    assert traceback[-1] == "KeyError: 'rate'"
    assert status == 1


def test_a_notebook_is_replayed_without_its_shell_lines(workspace, home):
    cells = (
        "# coding: latin-1\n!touch from_the_shell\nπ = 3.14\n" + SET_UP,
        "md:Timings",
        "%timeit x @ x",
        "%%time\ny = torch.tanh(x @ x)",
        "data = open('missing.csv')",
        TIMER,
    )
    workspace.write("bench.ipynb", notebook(*cells))
    flags = ("--verify", "--no-overlay", "--select", "XLA101", "--output-format", "json")
    result = workspace.run(*flags, ".")
    found = {each["cell"]: each["verification"] for each in json.loads(result.out)}
    assert {cell: each["verdict"] for cell, each in found.items()} == {
        3: "confirmed",
        4: "confirmed",
        6: "error",
    }
    assert "true" in found[3]["measurements"]
    assert 'bench.ipynb", cell 5, line 1' in found[6]["measurements"]["traceback"]
    assert not (workspace.root / "from_the_shell").exists()


def test_the_table_and_the_page(workspace):
    workspace.write(
        "bench.py", BAD_TIMER.replace("- start", "- start  # <script>alert(1)</script>")
    )
    result = workspace.run("--verify", "--report", "report.html", "bench.py")
    assert "1 confirmed" in result.out
    assert "torch_xla 2." in result.out
    assert "running bench.py as written" in result.err
    page = (workspace.root / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert "xlalint --verify --report report.html bench.py" in page
    for report in (result.out, page):
        assert re.search(r"Ran `python bench.py` at \d{4}-\d\d-\d\dT", report)
    assert all(heading in page for heading in ("<h3>Time<", "<h3>Timeline<", 'class="added"'))


@pytest.mark.skipif(not os.environ.get("XLALINT_VERIFY_ALL"), reason="set XLALINT_VERIFY_ALL=1")
@pytest.mark.parametrize(
    "path",
    [path for path in case_paths(*RUNNABLE) if expected(path)],
    ids=case_id,
)
def test_every_marked_finding_in_the_examples_is_confirmed(workspace, path):
    _, found = verify(workspace, path)
    assert verdicts(found, expected(path)) == dict.fromkeys(expected(path), "confirmed")
