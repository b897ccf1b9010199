"""A replay stops early, changes no file, and leaves no process behind."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support import SET_UP, TIMER
from tests.verify.replays import (
    copy_fixture,
    files,
    needs_namespaces,
    needs_xla,
    only,
    processes,
    verdicts,
    verify,
)

pytestmark = [needs_xla, pytest.mark.usefixtures("marked", "home")]

CHECKPOINTS = (
    *("weights", "model.pt", "split.pt", "split.pt.tensors/tensor_0.pt", "opened.pth", "latest"),
    *("old.ckpt", "epoch-1/model.safetensors", "epoch-1/config.json"),
    *("sharded/.metadata", "sharded/__0_0.distcp"),
)
RESULTS = ("results.csv", "train.log", "figures/loss.png")
HOST_ONLY = "exec('x = x.cpu()')\n"  # refutes the timer, which spares a corrected run
HANG = "import subprocess\nsubprocess.run(['sleep', '600'])\n"


def run_endless_job(workspace, *flags):
    """The files that it has changed, and what was said."""
    copy_fixture(workspace, "endless.py")
    for name in CHECKPOINTS + RESULTS:
        workspace.write(name, "a week of training")
    before = files(workspace.root)
    result = workspace.run("--verify", "-n", "--output-format", "json", *flags, "endless.py")
    (finding,) = json.loads(result.out)
    assert finding["verification"]["verdict"] == "confirmed", finding["verification"]
    assert "corrected_step" in finding["verification"]["measurements"]
    assert "the program's own output" not in result.out + result.err
    assert not processes(workspace)
    after = files(workspace.root)
    return {name for name in before | after if before.get(name) != after.get(name)}, result.err


@needs_namespaces
def test_an_endless_job_is_stopped_and_no_file_has_changed(workspace):
    changed, _ = run_endless_job(workspace)
    assert not changed


def test_with_no_overlay_the_checkpoints_are_kept_and_the_rest_is_listed(workspace):
    changed, said = run_endless_job(workspace, "--no-overlay")
    assert changed == {*RESULTS, "figures"}
    assert said.index("can overwrite") < said.index("running endless.py")
    listed = {line.removeprefix("verify:").strip() for line in said.splitlines()}
    assert {"deleted figures", "changed results.csv", "changed train.log"} <= listed


def test_with_no_overlay_safetensors_and_buckets_are_diverted(workspace):
    pytest.importorskip("safetensors")
    saves = (
        "import fsspec, safetensors.torch as st, torch.distributed.checkpoint as dcp\n"
        "st.save_file({'w': torch.ones(2)}, 'model.safetensors')\n"
        "assert st.load_file('model.safetensors')['w'].sum() == 2\n"
        "state = {'w': torch.ones(2)}\n"
        "dcp.save(state, checkpoint_id='memory://bucket/run')\n"
        "assert not fsspec.filesystem('memory').exists('bucket/run')\n"
        "dcp.load(state, checkpoint_id='memory://bucket/run')\n"
    )
    workspace.write("bench.py", "import torch\n" + saves + SET_UP + HOST_ONLY + TIMER)
    checkpoint = workspace.write("model.safetensors", "a week of training")
    _, found = verify(workspace, "--no-overlay", "--select", "XLA101", "bench.py")
    assert only(found, "XLA101")["verdict"] == "refuted", found
    assert checkpoint.read_text() == "a week of training"


def test_the_time_limit_ends_a_program_that_never_comes_to_the_line(workspace):
    workspace.write("bench.py", HANG + SET_UP + TIMER)
    status, found = verify(workspace, "--time-limit", "4", "bench.py")
    assert only(found, "XLA101")["verdict"] == "not-reached"
    assert "--time-limit" in only(found, "XLA101")["summary"]
    assert not processes(workspace)
    assert status == 1


def start_and_await_the_hang(workspace, **environment):
    workspace.write("bench.py", SET_UP + TIMER + HANG + TIMER)
    process = subprocess.Popen(
        [sys.executable, "-m", "xlalint", "--verify", "--select=XLA101", "--output-format=json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **environment},
    )
    while "sleep 600 " not in processes(workspace):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)
    return process


def test_ctrl_c_keeps_the_verdicts_so_far(workspace):
    process = start_and_await_the_hang(workspace)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    found = {each["location"]["row"]: each["verification"] for each in json.loads(out)}
    assert list(verdicts(found).values()) == ["confirmed", "not-reached"]
    assert b"Traceback" not in err
    assert not processes(workspace)


def test_the_program_ends_even_if_xlalint_is_killed(workspace, tmp_path):
    process = start_and_await_the_hang(workspace, TMPDIR=str(tmp_path))
    process.kill()
    process.communicate()
    for _ in range(600):
        if not processes(workspace):
            break
        time.sleep(0.1)
    assert not processes(workspace)
