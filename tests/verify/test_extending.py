"""A rule from another package, a kind of probe and a runtime each plug in at one place."""

import ast
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import BAD_TIMER, SET_UP
from tests.verify.replays import needs_xla
from xlalint import verify
from xlalint.findings import Probe
from xlalint.verify.plan.installation import (
    Installation,
    installation_of,
    probe_folders,
    verifiable_runtimes,
)
from xlalint.verify.plan.kinds import KINDS
from xlalint.verify.probes.interface import (
    DeviceProbe,
    OpProbe,
    RankProbe,
    RuntimeProbe,
    TensorProbe,
)

VERIFY = Path(verify.__file__).parent
STAGES = ["probes", "plan", "assess", "run", "render"]

# None of these names the place that its kind of probe watches.
RULES = '''\
"""The house's rules."""

from xlalint.analysis.facts import BarrierKind
from xlalint.findings import Level
from xlalint.rule import Probe, Report, Role, rule


@rule("XLA901", "house-read", Level.WARNING, probe=Probe.PENDING_READ)
def reads(facts):
    return [Report(read.place.site, "a read", "", "") for read in facts.reads]


@rule("XLA902", "house-barrier", Level.WARNING, probe=Probe.EMPTY_BARRIER)
def barriers(facts):
    explicit = (each for each in facts.barriers if each.kind is BarrierKind.EXPLICIT)
    return [Report(each.place.site, "a barrier", "", "") for each in explicit if not each.launches]


@rule("XLA903", "house-loop", Level.WARNING, probe=Probe.GROWING_GRAPH)
def loops(facts):
    return [Report(loop.site, "a loop", "", "") for loop in facts.loops]


@rule("XLA904", "house-timer", Level.WARNING, probe=Probe.TIMED_COMPILE)
def timers(facts):
    for timer in facts.timers:
        yield Report(timer.stop.site, "a timer", "", "", probes={Role.START: timer.start.site})


@rule("XLA905", "house-timer-with-no-start", Level.WARNING, probe=Probe.TIMED_COMPILE)
def stops(facts):
    return [Report(timer.stop.site, "a stop", "", "") for timer in facts.timers]


@rule("XLA906", "house-style", Level.WARNING)
def style(facts):
    return [Report(loop.site, "no claim about the device", "", "") for loop in facts.loops]
'''
PROGRAM = """\
torch_xla.sync()
start = time.perf_counter()
total = (x @ x).sum().item()
print(time.perf_counter() - start)
for _ in range(4):
    y = y + x
    torch_xla.sync()
"""


@needs_xla
def test_a_rule_from_another_package_gets_a_verdict(workspace):
    workspace.write("../site/house_rules.py", RULES)
    metadata = "../site/house_rules-1.0.dist-info"
    workspace.write(f"{metadata}/METADATA", "Name: house-rules\nVersion: 1.0\n")
    workspace.write(f"{metadata}/entry_points.txt", "[xlalint.rules]\nhouse = house_rules\n")
    workspace.write("bench.py", SET_UP + PROGRAM)
    folders = filter(None, (str(workspace.root.with_name("site")), os.getenv("PYTHONPATH")))
    result = workspace.module(
        *("xlalint", "--verify", "--select=XLA9", "--output-format=json", "bench.py"),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
    )
    assert result.status == 1, result.err
    found = {each["code"]: each["verification"] for each in json.loads(result.out)}
    assert {code: each and each["verdict"] for code, each in found.items()} == {
        "XLA901": "confirmed",
        "XLA902": "confirmed",
        "XLA903": "refuted",
        "XLA904": "confirmed",
        "XLA905": "not-reached",
        "XLA906": None,
    }
    assert found["XLA901"]["measurements"]["counts"]["executions"] == 1
    assert found["XLA903"]["summary"] == "the loop made 4 barriers in 4 steps"
    assert found["XLA904"]["measurements"]["counts"]["compiles"] == 1
    assert "where the timer starts" in found["XLA905"]["summary"]


def test_every_kind_of_probe_is_described():
    assert set(KINDS) == set(Probe)


def missing_members(value, protocol):
    declared = {*vars(protocol), *protocol.__annotations__}
    return {name for name in declared if not name.startswith("_") and not hasattr(value, name)}


@pytest.mark.parametrize("runtime", verifiable_runtimes())
def test_a_runtime_has_all_that_the_verifier_asks_of_it(runtime):
    """The runtime cannot import these interfaces, so mypy does not compare them."""
    probe = importlib.import_module(f"xlalint.runtimes.{runtime}.probe")
    assert not missing_members(installation_of(runtime), Installation)
    assert not missing_members(probe, RuntimeProbe)
    assert installation_of(runtime).MODULE == probe.PACKAGE
    assert not missing_members(probe.make_device_probe(), DeviceProbe)
    assert not missing_members(probe.make_op_probe(), OpProbe)
    assert not (probe.make_rank_probe and missing_members(probe.make_rank_probe(), RankProbe))
    assert not missing_members(probe.tensors, TensorProbe)


def absolute_imports(folder):
    found = set()
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found |= {f"{node.module}.{alias.name}" for alias in node.names}
    return found


@pytest.mark.parametrize(
    "folder",
    [VERIFY / "probes", VERIFY / "run/reaper", *probe_folders().values()],
    ids=lambda folder: f"{folder.parent.name}/{folder.name}",
)
def test_what_runs_in_another_process_imports_only_the_standard_library(folder):
    packages = {name.partition(".")[0] for name in absolute_imports(folder)}
    assert packages and packages <= sys.stdlib_module_names


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_no_later_stage_and_no_runtime(stage):
    later = [*STAGES[STAGES.index(stage) + 1 :], "session"]
    barred = (
        *(f"xlalint.verify.{name}" for name in later),
        *(f"xlalint.runtimes.{name}" for name in probe_folders()),
    )
    assert not [name for name in absolute_imports(VERIFY / stage) if name.startswith(barred)]


def test_linting_loads_no_probe(workspace):
    workspace.write("a.py", BAD_TIMER)
    script = "import sys, xlalint.cli; xlalint.cli.main(['-q', 'a.py']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "XLA101" in " ".join(loaded)
    assert not [name for name in loaded if {"probe", "probes"} & set(name.split(".")[1:])]
