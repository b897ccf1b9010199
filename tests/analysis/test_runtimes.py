"""A runtime plugs in as data. The one here is made up, and launches each op at once."""

import dataclasses
import re

import pytest

from tests.support import BAD_TIMER, WAIT
from xlalint.models import python
from xlalint.models.api import Api, Effect
from xlalint.models.catalog import Catalog
from xlalint.models.runtime import ApiStyle, DeviceNames, Evidence, Launches, importing
from xlalint.runtimes import RUNTIMES
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch_xla.runtime import TORCH_XLA

QUICK = dataclasses.replace(
    TORCH_XLA,
    name="quick",
    launches=Launches.AT_ONCE,
    catalog=python.CATALOG
    | torch.CATALOG
    | Catalog({"quick.device": Api(Effect.DEVICE), "quick.finish": Api(Effect.WAIT)}),
    device=DeviceNames("Quick", "quick", "quick:0", re.compile("quick"), "quick", "quick"),
    evidence=Evidence(
        package="quick",
        barrier_names=re.compile("wait"),
        aware_packages=re.compile("^quick"),
        is_imported=importing("quick"),
        triggers=(python.CLOCK,),
    ),
    style=ApiStyle("`quick.finish()`", "`quick.finish()`"),
    handlers=torch.HANDLERS,
    fixes="",
)
WARM = """\
import quick, time, torch
x = torch.rand(64, 64).to(quick.device())
y = x @ x
quick.finish()
start = time.time()
y = x @ x
"""
STOP = "print(time.time() - start)\n"


@pytest.fixture(autouse=True)
def with_quick():
    RUNTIMES.append(QUICK)
    yield
    RUNTIMES.remove(QUICK)


def test_its_timers_are_judged_in_its_own_words(workspace):
    workspace.write("a.py", WARM + STOP)
    (finding,) = workspace.json("-n")
    assert (finding["code"], finding["fix"]) == ("XLA102", None)
    assert finding["help"] == "call `quick.finish()` before the clock is read"
    workspace.write("a.py", f"{WARM}quick.finish()\n{STOP}")
    assert workspace.codes("-n") == []


def test_rules_for_barriers_do_not_apply(workspace):
    workspace.write(
        "a.py", f"{WARM}for _ in range(99):\n    y = y @ x\n    print(y.sum().item())\n"
    )
    assert workspace.codes("-n") == []


def test_a_file_is_analysed_once_for_each_runtime_that_it_uses(workspace):
    first = BAD_TIMER.replace(WAIT, "")  # with barriers, a device that is not known would be XLA
    workspace.write("a.py", first + WARM + STOP)
    rows = len(first.splitlines())
    assert workspace.found("-n", "--select", "XLA101,XLA102") == [
        ("a.py", rows, "XLA101"),
        ("a.py", rows + 7, "XLA102"),
    ]
