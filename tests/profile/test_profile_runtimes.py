"""`--profile` finds the runtime that a program uses, and what is wrong on it."""

import json
import shutil

import pytest

from tests.analysis.marks import FIXTURES
from tests.verify.replays import (
    ON_CUDA,
    ON_JAX,
    ON_MLX,
    copy_fixture,
    expected,
    needs_jax,
    needs_mlx,
    without_gpu,
)

HIDDEN = """\
import importlib, time

mx = importlib.import_module(".".join(["mlx", "core"]))
x = mx.ones((8, 8))
mx.eval(x)
start = time.perf_counter()
y = x @ x
print(time.perf_counter() - start)
"""


def profile(workspace, *argv):
    """What the run showed, by row and code, and the table."""
    result = workspace.run("--profile", "--output-format=json", *argv)
    assert result.status in (0, 1), result.err
    found = (each for each in json.loads(result.out) if each["verification"])
    return {(each["location"]["row"], each["code"]): each for each in found}, result.err


@pytest.mark.parametrize("name", [ON_JAX, ON_MLX, ON_CUDA])
def test_each_finding_is_seen_at_its_line(workspace, name):
    marks = expected(copy_fixture(workspace, name))
    found, table = profile(workspace, "--report=page.html", name)
    assert found.keys() == marks, table
    said = table + json.dumps([*found.values()]) + (workspace.root / "page.html").read_text()
    assert "torch_xla" not in said and " barrier" not in said


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        pytest.param("right_on_jax.py", "right_on_jax.py:26, told by optimizer", marks=needs_jax),
        pytest.param("right_on_mlx.py", "right_on_mlx.py:29, told by optimizer", marks=needs_mlx),
    ],
)
def test_a_correct_program_has_steps_and_no_finding(workspace, name, steps):
    shutil.copy(FIXTURES / "profile" / name, workspace.root)
    found, table = profile(workspace, "--report=page.html", name)
    assert not found, table
    assert "timers were seen to be right" in table
    assert steps in (workspace.root / "page.html").read_text()


@needs_jax
@needs_mlx
def test_a_runtime_that_no_import_names_is_found_by_running(workspace):
    workspace.write("bench.py", HIDDEN)
    found, table = profile(workspace, "--runtimes=jax,mlx", "bench.py")
    assert [*found] == [(8, "XLA101")]
    assert "the program uses MLX" in table


@needs_jax
@needs_mlx
def test_of_two_runtimes_one_is_watched_and_the_other_named(workspace):
    workspace.write("bench.py", "import jax, mlx.core\njax.numpy.ones(2)\n" + HIDDEN)
    found, table = profile(workspace, "bench.py")
    assert not found
    assert "Only JAX was watched. For MLX, give --runtimes mlx." in table
    assert [*profile(workspace, "--runtimes=mlx", "bench.py")[0]] == [(10, "XLA101")]


@without_gpu
def test_without_a_gpu_cuda_cannot_be_profiled(workspace):
    copy_fixture(workspace, "on_cuda.py")
    result = workspace.run("--profile", "--runtimes=cuda", "on_cuda.py")
    assert (result.status, "CUDA needs a GPU" in result.err) == (2, True)
