"""The hosts of a pod run the same corrections at the same times, whatever each has seen."""

import itertools
import json
import os
import subprocess
import sys

from tests.support import SET_UP
from tests.verify.replays import cpu_only, needs_xla
from xlalint.verify.run.timetable import make_timetable

PROGRAM = (
    "import json, os\n"
    "plan = json.load(open(os.environ['XLALINT_VERIFY_PLAN']))\n"
    "print(json.dumps(plan['targets']), file=open(os.environ['HOST'], 'a'), flush=True)\n"
    + SET_UP
    + """
def measure():
    start = time.time()
    y = x @ x
    print(time.time() - start)
    torch_xla.sync()

for _ in range(5 if os.environ["HOST"] == "first" else 0):
    measure()
    start = time.time()
    z = x @ x
    if os.environ.get("RANK"):
        continue
    print(time.time() - start)
    torch_xla.sync()
"""
)


@needs_xla
@cpu_only
def test_a_host_that_saw_nothing_runs_the_corrections_of_one_that_did(workspace, home):
    workspace.write("bench.py", PROGRAM)
    flags = "--verify -n --no-overlay --select=XLA101 --time-limit=60 --output-format=json"
    hosts = [
        subprocess.Popen(
            [sys.executable, "-m", "xlalint", *flags.split(), "bench.py"],
            env={**os.environ, "HOST": host, "GROUP_WORLD_SIZE": "2"},  # as torchrun sets it
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for host in ("first", "second")
    ]
    first, second = (
        [finding["verification"] for finding in json.loads(host.communicate()[0])] for host in hosts
    )
    assert [each["verdict"] for each in first + second] == ["confirmed"] * 2 + ["not-reached"] * 2
    plans = (workspace.root / "first").read_text()
    assert plans == (workspace.root / "second").read_text()
    corrections = [[each["correction"] for each in json.loads(run)] for run in plans.splitlines()]
    assert corrections == [[None, None], ["in_place", None]]
    assert "true" in first[0]["measurements"]
    assert "only the source can show that every rank" in first[1]["summary"]


def test_the_timetable_fits_the_limit_and_leaves_gaps():
    slots = make_timetable(900, as_written=1, corrected=3)
    assert [slot.start for slot in slots] == [0, 450, 600, 750]
    assert all(slot.end < later.start for slot, later in itertools.pairwise(slots))
    assert slots[-1].end <= 900
