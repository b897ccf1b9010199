"""A large project is analysed in several processes, with the findings of one."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.analysis.marks import Case, case_paths
from xlalint.check.processes import in_parallel
from xlalint.check.run import Linter
from xlalint.check.workers import Task, Workers
from xlalint.policy.settings.model import Flags

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
ITEMS = range(200)


def findings(root, **how):
    linter = Linter(Flags(isolated=True), **how)
    results = linter.check(linter.discover([root]))
    linter.close()
    assert not results.crashes
    return results.findings


def test_findings_and_the_cache_are_those_of_one_process(workspace):
    for number, path in enumerate(case_paths()):
        for name, text in Case.read(path).files.items():
            workspace.write(f"case{number}/{name}", text)
    alone = findings(workspace.root)
    before = os.times().children_user
    assert findings(workspace.root, workers=Workers(2), use_cache=True) == alone != []
    assert os.times().children_user > before
    assert findings(workspace.root, use_cache=True) == alone


@pytest.mark.parametrize(("cost", "is_elsewhere"), [(1_000, False), (10_000_000, True)])
def test_only_costly_tasks_get_processes(cost, is_elsewhere):
    done = []
    Workers(2).run([Task(cost, os.getpid, done.append)] * 20)
    assert [pid != os.getpid() for pid in done] == [is_elsewhere] * 20


def test_many_items_are_all_done_in_order_by_other_processes():
    done = list(in_parallel(lambda number: (number**2, os.getpid()), ITEMS, 2))
    assert [(number, square) for number, (square, _) in done] == [(n, n**2) for n in ITEMS]
    assert os.getpid() not in {pid for _, (_, pid) in done}


def test_a_worker_that_dies_leaves_the_rest_to_the_caller():
    halfway = multiprocessing.get_context("fork").Semaphore(0)

    def square(number):
        if number == 100:
            halfway.acquire(timeout=60)
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    done = []
    for number, result in in_parallel(square, ITEMS, 2):
        done.append((number, result))
        if number == 50:
            halfway.release()
    assert 50 < len(done) <= 100
    assert done == [(number, number**2) for number in range(len(done))]


WAITING = """
import os, signal, time
from xlalint.check.processes import in_parallel
signal.signal(signal.SIGINT, signal.default_int_handler)
def wait(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)
list(in_parallel(wait, range(200), 2))
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_run(ending):
    command = [sys.executable, "-c", WAITING]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        workers = [int(run.stdout.readline()) for _ in range(2)]
        run.send_signal(ending)
        run.communicate(timeout=60)
    for _ in range(600):
        if any(map(is_running, workers)):
            time.sleep(0.1)
    assert not any(map(is_running, workers))
