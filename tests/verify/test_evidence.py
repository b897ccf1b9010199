"""A finding is cleared only on evidence, and a cost is said only as far as it was measured."""

import pytest

from tests.verify.replays import copy_fixture, expected, needs_xla, only, verdicts, verify
from xlalint.verify.assess.figures import Spread
from xlalint.verify.assess.recording import Recording
from xlalint.verify.probes.protocol import Heartbeat
from xlalint.verify.run.sampling import SamplingStatus
from xlalint.verify.run.stop_policy import StopPolicy

ON_THE_HOST = """\
import os, time
import torch, torch_xla

device = torch.device("cpu")
if {test}:
    device = torch_xla.device()
x = torch.randn(8, 8).to(device)

def measure():
    start = time.time()
    y = x @ x
    print(time.time() - start)

for _ in range(20):
    measure()
"""


@needs_xla
def test_a_run_that_is_cut_short_clears_only_what_it_has_left_behind(workspace):
    rest = """
for _ in range(3):
    start = time.time()
    y = x @ x
    print(time.time() - start)

state = torch.zeros(4).to(torch_xla.device())
for step in range(40):
    state = state / 2 + 1
    print(state.mean().item())
    time.sleep(600 * step)
"""
    workspace.write("bench.py", ON_THE_HOST.format(test="'XLA' in os.environ") + rest)
    status, found = verify(workspace, "--select=XLA101,XLA304", "--time-limit=90", "bench.py")
    function, loop, growth = found[12, "XLA101"], found[20, "XLA101"], found[23, "XLA304"]
    assert loop["verdict"] == "refuted"
    assert function["verdict"] == growth["verdict"] == "not-reached"
    assert "cut short after 20 calls" in function["summary"]
    assert "cut short after 1 step" in growth["summary"]
    assert status == 1


@needs_xla
def test_a_crash_clears_nothing_though_a_pipe_hides_it(workspace):
    once = "start = time.time()\ny = x @ x\nprint(time.time() - start)\nraise MemoryError\n"
    workspace.write("bench.py", ON_THE_HOST.format(test="'XLA' in os.environ") + once)
    command = ("sh", "-c", "python bench.py | cat")
    _, found = verify(workspace, "--select=XLA101", "bench.py", "--", *command)
    assert verdicts(found) == {(12, "XLA101"): "not-reached", (18, "XLA101"): "not-reached"}
    assert "failed or was killed after 20 calls" in found[12, "XLA101"]["summary"]


@needs_xla
def test_a_run_that_skips_the_device_clears_only_the_calls_that_it_made(workspace):
    program = """\
import os, sys, time
import torch, torch_xla

def skipped(device):
    x = torch.randn(8, 8).to(device)
    start = time.time()
    y = x @ x
    print(time.time() - start)

def made(device):
    x = torch.randn(8, 8).to(device)
    start = time.time()
    y = x @ x
    print(time.time() - start)

def compare(device):
    skipped(device)

compare("cpu")
if "ACCELERATOR" in os.environ:
    compare(torch_xla.device())
made(torch_xla.device() if "ACCELERATOR" in os.environ else "cpu")

state = torch.zeros(4).to(torch_xla.device())
for step in range(40):
    state = state / 2 + 1
    if state.mean().item():
        sys.exit()
"""
    workspace.write("bench.py", program)
    status, found = verify(workspace, "--select=XLA101,XLA304", "bench.py")
    skipped, made, loop = found[8, "XLA101"], found[14, "XLA101"], found[25, "XLA304"]
    assert (made["verdict"], status) == ("refuted", 1)
    assert skipped["verdict"] == loop["verdict"] == "not-reached"
    assert "the call at bench.py:21" in skipped["summary"]
    assert "left this loop in its first step" in loop["summary"]


@needs_xla
def test_neither_a_missing_tpu_nor_a_cache_hit_clears_a_finding(workspace):
    # XLA's CPU device cannot load a graph that it has stored, so the program counts the hit.
    cached = """
import torch_xla.core.xla_model as xm
z = torch.randn(8, 8).to(torch_xla.device())
start = time.perf_counter()
torch_xla._XLAC._xla_increment_counter("PersistentCacheHit", 1)
out = z @ z
torch_xla.sync()
xm.wait_device_ops()
print("latency", time.perf_counter() - start)
"""
    warm_up = "z = torch.randn(8, 8).to('xla'); out = z @ z; torch_xla.sync()"
    workspace.write("launch.py", f"import torch, torch_xla\n{warm_up}\nimport bench\n")
    workspace.write("bench.py", ON_THE_HOST.format(test="'SOME_TPU_NAME' in os.environ") + cached)
    flags = ("--device=cpu", "--select=XLA101,XLA105")
    _, found = verify(workspace, *flags, "bench.py", "--", "python", "launch.py")
    on_the_host, cold = found[12, "XLA101"], found[19, "XLA105"]
    assert (on_the_host["verdict"], cold["verdict"]) == ("not-reached", "confirmed")
    assert "tests for one at bench.py:5" in on_the_host["summary"]
    assert cold["measurements"]["counts"]["compiles"] == 1
    assert "persistent compile cache" in cold["summary"]


@needs_xla
def test_an_inner_loop_is_assessed_by_its_own_steps(workspace, monkeypatch):
    heartbeats, add = [], Recording.add

    def note_heartbeats(recording, process, record):
        heartbeats.extend([record] if isinstance(record, Heartbeat) else [])
        add(recording, process, record)

    monkeypatch.setattr(Recording, "add", note_heartbeats)
    path = copy_fixture(workspace, "nested_loops.py")
    status, found = verify(workspace, path.name)
    assert verdicts(found) == dict.fromkeys(expected(path), "confirmed")
    assert status == 1
    loop, read = only(found, "XLA304"), only(found, "XLA202")
    assert loop["measurements"]["counts"]["corrected_step_compiles"] == 0
    assert loop["summary"].startswith("every step compiles")
    assert "every step compiles" in read["summary"].partition(";")[0]
    costs = [each["measurements"]["cost_seconds"] for each in (loop, read)]
    assert 0 < sum(costs) <= loop["measurements"]["step"]["median_seconds"] * 1.01
    assert {heartbeat.compiling for heartbeat in heartbeats} == {True, False}


@needs_xla
def test_timers_are_assessed_where_they_go_wrong_and_shown_as_they_printed(workspace, home):
    path = copy_fixture(workspace, "late_pitfalls.py")
    _, found = verify(workspace, "--no-overlay", "--select=XLA101,XLA102,XLA106", path.name)
    assert verdicts(found) == dict.fromkeys(expected(path), "confirmed")
    late, once, dropped, same_timer = (found[key]["measurements"] for key in sorted(found))
    assert late["counts"] == {"passes": 5, "pending": 5, "in_flight": 0}
    assert late["true"]["samples"] == 4

    # The program's own figure has the probes in it, and a compile takes far longer than those.
    printed = float((workspace.root / "printed.txt").read_text().split()[0])
    assert 0 < once["seen_compile_seconds"] < once["seen"]["median_seconds"] <= printed * 1.05

    assert min(dropped["cost_seconds"], same_timer["cost_seconds"]) == 0
    if dropped["cost_seconds"]:
        assert same_timer["counted_under"].startswith("XLA106 at late_pitfalls.py")


@pytest.mark.parametrize("compiling", [True, False])
def test_time_spent_compiling_is_not_silence(compiling):
    recording = Recording(
        heartbeats={"1": Heartbeat(launched=2, unfinished=0, compiling=compiling)}
    )
    recording.observations[0].append(None)
    policy = StopPolicy([0], lambda *_: SamplingStatus(1, is_undecided=True), print, time_limit=900)
    ends = [policy.is_over(recording, now) for now in (0, 30, 400)]
    assert ends == [False, False, not compiling]


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ([1], [70], True),
        ([10], [15], False),
        ([10, 11, 12], [13, 14, 15], False),
        ([10, 11, 10, 11, 10, 30], [13, 14, 15, 14, 13, 14, 15, 40] * 2, True),
        ([10, 30, 12, 25, 14, 22], [11, 31, 18, 26, 20, 24], False),
        ([100] * 12, [103] * 12, False),
    ],
)
def test_when_two_times_are_told_apart(first, second, differ):
    first, second = Spread.of(first), Spread.of(second)
    assert first.differs_from(second) == second.differs_from(first) == differ
