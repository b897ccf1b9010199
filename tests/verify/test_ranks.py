"""Many devices and many processes."""

import itertools
import socket
import statistics

import pytest

from tests.verify.replays import copy_fixture, cpu_only, needs_xla, only, processes, verify

pytestmark = [needs_xla, pytest.mark.usefixtures("marked", "home")]

SELECT = ("--select", "XLA101,XLA302")


def check_merged(workspace, found):
    barrier, timer = only(found, "XLA302"), only(found, "XLA101")
    assert (barrier["verdict"], timer["verdict"]) == ("confirmed", "confirmed"), found
    assert barrier["measurements"]["ranks"] == 2
    assert barrier["measurements"]["counts"]["calls"] == 24
    # One rank stops the timer, and its true time comes from a wait that both ranks make.
    assert timer["measurements"]["ranks"] == 1
    assert "true" in timer["measurements"], timer
    assert not processes(workspace)


@cpu_only
def test_two_devices_under_launch_are_merged(workspace, monkeypatch):
    monkeypatch.setenv("CPU_NUM_DEVICES", "2")
    copy_fixture(workspace, "ranks.py")
    check_merged(workspace, verify(workspace, *SELECT, "ranks.py")[1])


@cpu_only
def test_two_processes_under_torchrun_are_merged(workspace):
    copy_fixture(workspace, "ranks.py")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    command = f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} ranks.py"
    _, found = verify(workspace, *SELECT, "ranks.py", "--", *command.split())
    check_merged(workspace, found)


def test_spmd(workspace, monkeypatch):
    monkeypatch.setenv("CPU_NUM_DEVICES", "2")
    copy_fixture(workspace, "sharded.py")
    _, found = verify(workspace, "--no-overlay", "--select", "XLA102,XLA204", "sharded.py")
    timer = only(found, "XLA102")
    assert timer["verdict"] == "confirmed", timer
    assert timer["measurements"]["counts"] == {"passes": 4, "pending": 0, "in_flight": 4}
    assert "true" in timer["measurements"]
    # The stopwatch ran in the same steps, so a busy machine slows both alike.
    rows = [line.split() for line in (workspace.root / "ticks.txt").read_text().splitlines()]
    ticks = [float(tick) for pid, tick in rows if pid == rows[0][0]]
    stopwatch = statistics.median(later - tick for tick, later in itertools.pairwise(ticks[1:]))
    step = only(found, "XLA204")["measurements"]["step"]["median_seconds"]
    assert step == pytest.approx(stopwatch, rel=0.35)
