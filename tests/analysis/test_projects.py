"""The edges of a project, the user's own effects, notebooks, and explained silences."""

import json

import pytest

from tests.support import SET_UP, notebook
from xlalint.check.run import Linter
from xlalint.policy.settings.model import Flags
from xlalint.project import spread

TIMED = SET_UP + "start = time.time()\ny = x @ x\n{}\nprint(time.time() - start)\n"


def test_a_module_outside_the_project_is_not_read(workspace):
    (workspace.root / ".git").mkdir()
    outside = workspace.root.parent / "outside.py"
    outside.write_text("def finish():\n    pass\n")
    workspace.write("a.py", "from outside import finish\n" + TIMED.format("finish()"))
    (workspace.root / "outside.py").symlink_to(outside)
    assert workspace.codes("a.py") == []
    (workspace.root / "outside.py").unlink()
    workspace.write("outside.py", outside.read_text())
    assert workspace.codes("a.py") == ["XLA101"]


DEVICE = "import torch_xla\ndef device():\n    return torch_xla.device()\n"
SHOW = "import torch\n{}\nprint(torch.ones(9).to({}) * 2)\n"


def write_chain(workspace, body):
    """Six modules, each of whose `device()` calls that of the one before."""
    workspace.write("m0.py", DEVICE)
    for number in range(1, 7):
        text = f"import m{number - 1} as inner\ndef device():\n    {body}\n"
        workspace.write(f"m{number}.py", text)
    workspace.write("train.py", SHOW.format("import m6", "m6.device()"))


def test_a_device_is_handed_on_however_far_and_to_however_many(workspace, monkeypatch):
    monkeypatch.setattr(spread, "INDIRECT_KILOBYTES", 0)
    write_chain(workspace, "return inner.device()")
    for number in range(70):
        workspace.write(f"user{number}.py", SHOW.format("import m1", "m1.device()"))
    assert workspace.codes() == ["XLA201"] * 71


def test_indirect_users_are_followed_or_else_named(workspace, monkeypatch):
    write_chain(workspace, "return [inner.device()][0]")
    assert workspace.found() == [("train.py", 3, "XLA201")]
    assert workspace.run().err == ""
    monkeypatch.setattr(spread, "INDIRECT_KILOBYTES", 3)
    workspace.write("bystander.py", "import m4\n")
    assert "3 files may use XLA" in workspace.run().err
    assert workspace.run("-v").err.endswith(":\n  m5.py\n  m6.py\n  train.py\n")
    workspace.write("xlalint.toml", 'assume-xla = ["train.py"]')
    assert workspace.run("train.py").err == ""
    assert workspace.found() == [("train.py", 3, "XLA201")]


def link(workspace, name, target):
    path = workspace.root / name
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(target)


@pytest.mark.parametrize(
    ("name", "target", "statement"),
    [
        ("exp/tpu.py", "../common/tpu.py", "import tpu"),
        ("exp/hw.py", "../common/tpu.py", "import hw as tpu"),
        ("exp/shared", "../common", "from shared import tpu"),
        ("exp/up", "..", "from up.exp.up.common import tpu"),
    ],
)
def test_a_device_comes_through_a_link(workspace, name, target, statement):
    workspace.write("common/tpu.py", DEVICE)
    workspace.write("exp/main.py", SHOW.format(statement, "tpu.device()"))
    link(workspace, name, target)
    assert workspace.found() == workspace.found("exp") == [("exp/main.py", 3, "XLA201")]


def test_a_device_comes_from_an_ignored_module(workspace):
    workspace.write(".gitignore", "local.py")
    workspace.write("local.py", DEVICE)
    workspace.write("tpu.py", DEVICE)
    workspace.write("main.py", SHOW.format("import local", "local.device()"))
    assert workspace.found() == [("main.py", 3, "XLA201")]


@pytest.mark.parametrize(("folder", "name"), [(".", "common/bench.py"), ("exp", "exp/bench.py")])
def test_a_linked_helper_is_reported_and_fixed_once(workspace, folder, name):
    body = "t = time.time()", "y = x @ x", "print(time.time() - t)", "return y"
    text = "import time, torch_xla\ndef run(x):\n" + "".join(f"    {line}\n" for line in body)
    target = workspace.write("common/bench.py", text)
    workspace.write("exp/main.py", SET_UP + "import bench\nbench.run(x)\n")
    link(workspace, "exp/bench.py", "../common/bench.py")
    assert workspace.found(folder) == workspace.found(folder) == [(name, 5, "XLA101")]
    assert workspace.run(folder, "--fix", "--unsafe-fixes").status == 0
    assert target.read_text().count("wait_device_ops") == 1
    assert (workspace.root / "exp/bench.py").is_symlink()


def test_a_helper_is_reported_once_with_its_call_chain(workspace):
    workspace.write("helpers.py", "def mean(t):\n    return t.mean().item()\n")
    for name in ("a.py", "b.py"):
        workspace.write(name, SET_UP + "import helpers\nhelpers.mean(x @ x)\n")
    (finding,) = workspace.json()
    assert (finding["code"], finding["location"]["row"]) == ("XLA202", 2)
    assert "a.py" in json.dumps(finding["related"])


@pytest.mark.parametrize(
    ("effects", "codes"),
    [
        ("", []),
        ('barriers = ["vendor.finish"]', ["XLA102"]),
        ('waits = ["vendor.finish"]', ["XLA101"]),
        ('barriers = ["vendor.finish"]\nwaits = ["vendor.finish"]', []),
    ],
)
def test_a_third_partys_function_can_be_declared(workspace, effects, codes):
    workspace.write("xlalint.toml", f"[effects]\n{effects}\n")
    workspace.write("a.py", "from vendor import finish as done\n" + TIMED.format("done()"))
    assert workspace.codes() == codes


def test_the_projects_own_device_and_read_can_be_declared(workspace):
    workspace.write("xlalint.toml", '[effects]\ndevices = ["hw.pick"]\nreads = ["hw.report"]\n')
    workspace.write("hw.py", "def pick():\n    return lookup()\n\n\ndef report(t):\n    send(t)\n")
    workspace.write("a.py", "import torch, hw\nx = torch.ones(9).to(hw.pick())\nhw.report(x * 2)\n")
    assert workspace.found() == [("a.py", 3, "XLA202")]


@pytest.mark.parametrize(
    ("cell", "codes"),
    [
        ("%time y = x @ x", ["XLA101"]),
        ("%timeit y = x @ x", ["XLA101"]),
        ("%%time\ny = x @ x\ntorch_xla.sync()", ["XLA102"]),
        ("%%timeit\ny = x @ x\ntorch_xla.sync()\nxm.wait_device_ops()", []),
        ("%%time\ny = x.T @ x\ny.cpu();", []),
        ("!ls\ny = x @ x\ny", ["XLA201"]),
        ("y = x @ x\ny;", []),
        ("y = x @ x\ny.shape", []),
    ],
)
def test_state_carries_from_one_cell_to_the_next(workspace, cell, codes):
    workspace.write("a.ipynb", notebook(SET_UP, "md:Text", cell))
    found = workspace.json()
    assert [(one["code"], one["cell"]) for one in found] == [(code, 3) for code in codes]


def test_verbose_names_the_call_that_made_a_timer_unknown(workspace):
    workspace.write("a.py", "import vendor\n" + TIMED.format("vendor.finish()"))
    result = workspace.run("--verbose")
    assert result.status == 0
    assert "a.py:14:1" in result.err
    assert "could not be resolved" in result.err


def analysed(workspace):
    linter = Linter(Flags(isolated=True))
    files = linter.discover([workspace.root]).files
    reach = linter.projects_of(files[0])._project_of(files[0]).reach
    return {path.relative_to(workspace.root).as_posix() for path in files if reach.runtimes(path)}


@pytest.mark.parametrize(
    ("use", "is_analysed"),
    [
        ("def run(a: Run, b: 'list[Run]' = None) -> Run | None:\n    return a", False),
        ("class Options:\n    run: Run\n    runs: dict[str, Run] = {}", False),
        ("if TYPE_CHECKING:\n    from tpu import Run as Run", False),
        ("def run(a: int = Run()) -> int: return a", True),
        ("def run(a: int) -> int: return Run()", True),
        ("def run(make=lambda a, b: Run(a)):\n    return make(1, 2)", True),
        ("class Options:\n    run: object = Run()", True),
    ],
)
def test_a_name_in_an_annotation_or_an_import_is_no_use_of_it(workspace, use, is_analysed):
    workspace.write("tpu.py", "import torch_xla\nclass Run:\n    device = torch_xla.device()\n")
    workspace.write("a.py", f"from tpu import Run\n{use}\n")
    assert ("a.py" in analysed(workspace)) == is_analysed


@pytest.mark.parametrize(
    ("start", "call", "is_analysed"),
    [
        ("time.time()", "network.predict()", True),
        ("clocks.monotonic()", "network.predict()", True),
        ("time.time()", "network.describe()", False),
        ("datetime.now().strftime('%H')", "network.predict()", False),
    ],
)
def test_a_clock_counts_where_the_runtime_is_reached_too(workspace, start, call, is_analysed):
    functions = "def predict():\n    return jnp.ones(9)\ndef describe():\n    return 'a network'\n"
    workspace.write("network.py", f"import jax.numpy as jnp\n{functions}")
    workspace.write("a.py", f"import network\n\n\ndef run():\n    t = {start}\n    {call}\n")
    assert ("a.py" in analysed(workspace)) == is_analysed


@pytest.mark.parametrize("call", ['attend(kernel="xla")', 'Trainer(accelerator="tpu")'])
@pytest.mark.parametrize(
    ("imports", "is_analysed"),
    [
        ("import os", True),
        ("import jax.numpy as jnp", False),
        ("from flax import nnx", False),
        ("import jax, torch", True),
        ("import jax\nimport lightning", True),
    ],
)
def test_jax_code_that_names_a_backend_is_not_taken_for_torch_xla(
    workspace, imports, call, is_analysed
):
    workspace.write("a.py", f"{imports}\n{call}\n")
    assert ("a.py" in analysed(workspace)) == is_analysed


def test_past_the_budget_a_library_is_checked_as_far_as_its_scripts_call_it(workspace, monkeypatch):
    workspace.write("lib/__init__.py", "")
    workspace.write("lib/tpu.py", DEVICE + "def devices():\n    return [device()]\n")
    read = "print(torch.ones(9).to(tpu.devices()[0]) * 2)"
    show = f"import torch\nfrom lib import tpu\ndef show():\n    {read}\n"
    for name in "abc":
        workspace.write(f"lib/{name}.py", show)
    workspace.write("a_script.py", "from lib import a, tpu\ntpu.device()\na.show()\n")
    assert [name for name, _, _ in workspace.found()] == ["lib/a.py", "lib/b.py", "lib/c.py"]
    monkeypatch.setattr(spread, "INDIRECT_KILOBYTES", 2)
    assert workspace.found() == [("lib/a.py", 4, "XLA201")]
    assert "  lib/b.py\n  lib/c.py\n" in workspace.run("-v").err
