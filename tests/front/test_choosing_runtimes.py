"""Which runtimes a run checks for, and which files that makes it analyse."""

import pytest

import xlalint

ON_JAX = """\
import time, jax
step, x = jax.jit(lambda x: x @ x), jax.numpy.ones((64, 64))
step(x).block_until_ready()
start = time.time()
step(x)
print(time.time() - start)
"""
ON_CUDA = """\
import time, torch
x = torch.ones(64, 64).cuda()
(x @ x).cpu()
start = time.time()
x @ x
print(time.time() - start)
"""
ON_MLX = """\
import time, mlx.core as mx
x = mx.array([[1.0]])
start = time.time()
y = x @ x
print(time.time() - start)
"""


@pytest.fixture
def project(workspace):
    for name, text in {"on_cuda": ON_CUDA, "on_jax": ON_JAX, "on_mlx": ON_MLX}.items():
        workspace.write(f"{name}.py", text)
    return workspace


def reported(project, *flags):
    return [name.removesuffix(".py") for name, _, _ in project.found(*flags)]


def test_all_are_on_by_default_and_each_speaks_its_own_words(project):
    assert [one["help"] for one in project.json()] == [
        "call `torch.cuda.synchronize()` before the clock is read",
        "call `jax.block_until_ready(result)` before the clock is read",
        "call `mx.eval(result)` before the clock is read",
    ]


def test_the_flag_wins_over_the_setting_and_the_cache_follows(project):
    assert reported(project) == ["on_cuda", "on_jax", "on_mlx"]
    project.write("xlalint.toml", 'runtimes = ["jax", "MLX"]')
    assert reported(project) == ["on_jax", "on_mlx"]
    assert reported(project, "--runtimes", "cuda,torch-xla") == ["on_cuda"]


def test_the_library_call_takes_them_too(project):
    (finding,) = xlalint.lint(project.root, runtimes="mlx")
    assert finding.code == "XLA101"
    with pytest.raises(xlalint.UsageError, match="unknown runtime `tensorflow`"):
        xlalint.lint(project.root, runtimes=["tensorflow"])


@pytest.mark.parametrize(
    ("value", "message"),
    [('["jaxx"]', "`jax`"), ("[]", "names no runtime"), ('"jax"', "a list of strings")],
)
def test_a_bad_setting_is_named(project, value, message):
    project.write("xlalint.toml", f"runtimes = {value}")
    result = project.run()
    assert result.status == 2
    assert "`runtimes`" in result.err
    assert message in result.err


def test_an_old_baseline_takes_in_the_new_findings(project):
    project.write("xlalint.toml", 'baseline = "old.json"\nruntimes = ["cuda"]')
    project.run("--update-baseline")
    project.write("xlalint.toml", 'baseline = "old.json"')
    assert reported(project) == ["on_jax", "on_mlx"]
    project.run("--update-baseline")
    assert reported(project) == []


def test_the_flag_cannot_drop_other_runtimes_from_a_baseline(project):
    project.write("xlalint.toml", 'baseline = "old.json"')
    project.run("--update-baseline")
    assert project.run("--runtimes", "cuda", "--update-baseline").status == 2
    assert reported(project) == []


def test_a_suppression_for_a_runtime_that_is_off_is_not_called_unused(project):
    project.write("on_jax.py", ON_JAX.rstrip() + "  # xlalint: ignore[XLA102]\n")
    assert reported(project, "--runtimes", "cuda") == ["on_cuda"]


@pytest.mark.parametrize(
    "text",
    [
        "import torch\nfor _ in range(9):\n    torch.ones(9).cuda().sum().item()\n",
        "import jax\nprint(jax.jit(jax.numpy.sin)(1.0))\n",
        "import mlx.core as mx\nprint(mx.ones(9).sum())\n",
    ],
)
def test_code_that_reaches_no_trigger_is_not_analysed(workspace, text):
    workspace.write("a.py", text)
    assert "seen in 0 of 1" in workspace.run("-v").err


def test_a_clock_under_another_name_in_another_file_is_reached(workspace):
    workspace.write("clocks.py", "from time import perf_counter as read\n")
    workspace.write("a.py", ON_CUDA.replace("time,", "clocks,").replace("time.time", "clocks.read"))
    assert workspace.codes() == ["XLA102"]


def test_linting_imports_none_of_them(project):
    check = "import sys, xlalint; xlalint.lint(); print({'torch', 'jax', 'mlx'} & {*sys.modules})"
    project.write("../check.py", check)
    assert (
        project.module("runpy", "check", env={"PYTHONPATH": str(project.root.parent)}).out
        == "set()\n"
    )
