"""Fixes on JAX, MLX and CUDA: their exact text, and what the libraries make of it."""

import json

import pytest

from tests.analysis.marks import FIXTURES
from tests.fix.runtime_cases import CASES, HEADS
from tests.oracle.environment import needs_only, run_module
from tests.support import notebook

FIXABLE = ("--select", "XLA101,XLA102,XLA104,XLA106,XLA304")
JAX = pytest.param("jax", marks=needs_only("jax", "flax", "optax", "equinox"))
MLX = pytest.param("mlx", marks=needs_only("mlx"))
CUDA = pytest.param("cuda", marks=needs_only("torch"))
PROGRAMS = 12
SYNCHRONIZE = "torch.cuda.synchronize() if torch.cuda.is_available() else None"


@pytest.fixture(autouse=True)
def jax_on_the_cpu(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")


@pytest.mark.parametrize("name", CASES)
def test_fix(workspace, name):
    case = CASES[name]
    path = workspace.write("program.py", case.before)
    for _ in range(2):
        result = workspace.run(*FIXABLE, "--fix", "--output-format", "json")
        assert path.read_text() == case.after
    left = json.loads(result.out)
    reasons = [one["fix"]["reason"] if one["fix"] else one["no_fix_reason"] for one in left]
    assert [case.doubt in reason for reason in reasons] == [True] * bool(case.doubt), reasons


@pytest.mark.parametrize("runtime", [JAX, MLX, CUDA])
def test_the_fixed_cases_run_and_compute_the_same(runtime):
    done = run_module("tests.fix.same_arrays", runtime)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("compared") > 3


@pytest.mark.parametrize("runtime", [JAX, MLX])
def test_the_runtime_finds_fixed_timers_right(runtime):
    done = run_module("tests.fix.array_oracle", runtime, "--programs", str(PROGRAMS))
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["changed"] > PROGRAMS / 4, "withholding fixes is no solution"


@pytest.mark.parametrize(
    ("runtime", "before", "after"),
    [
        ("jax", "%timeit f(x)", "%timeit jax.block_until_ready(f(x))"),
        ("jax", "%time y = f(x)", "%time y = jax.block_until_ready(f(x))"),
        ("jax", "%%time\ny = f(x)", "%%time\ny = f(x)\n_ = jax.block_until_ready(y)"),
        ("mlx", "%timeit f(x)", "%timeit mx.eval(f(x))"),
        ("mlx", "%time y = f(x)", "%time y = f(x); mx.eval(y)"),
        ("mlx", "%time f(x)", "%time (result := f(x), mx.eval(result))[0]"),
        ("mlx", "y = %time f(x)", "y = %time (result := f(x), mx.eval(result))[0]"),
        ("mlx", "%%time\ny = f(x)\ny.shape", "%%time\ny = f(x)\nmx.eval(y)\ny.shape"),
        ("cuda", "%timeit x @ x", f"%timeit x @ x; {SYNCHRONIZE}"),
        ("cuda", "%time x @ x", f"%time (x @ x, {SYNCHRONIZE})[0]"),
    ],
)
def test_a_cell_shows_what_it_showed(workspace, runtime, before, after):
    path = workspace.write("bench.ipynb", notebook(HEADS[runtime], before))
    assert workspace.run(*FIXABLE, "--fix").status == 0
    assert path.read_text() == notebook(HEADS[runtime], after)


def test_a_file_that_never_imports_the_library_is_not_safe_to_edit(workspace):
    clocks = workspace.write(
        "clocks.py",
        "import time\n"
        "def measure(function):\n"
        "    start = time.time()\n"
        "    result = function()\n"
        "    print(time.time() - start)\n",
    )
    workspace.write("main.py", HEADS["mlx"] + "import clocks\nclocks.measure(lambda: f(x))\n")
    [finding] = workspace.json(*FIXABLE)
    assert "does not import `mlx`" in finding["fix"]["reason"]
    assert workspace.run(*FIXABLE, "--fix", "--unsafe-fixes").status == 0
    assert clocks.read_text().startswith("import time\nimport mlx.core as mx\n")


def test_a_timer_that_runs_on_xla_and_on_cuda_is_fixed_for_both(workspace):
    path = workspace.write("both.py", (FIXTURES / "cuda" / "also_runs_on_xla.py").read_text())
    assert workspace.run(*FIXABLE, "--fix").status == 0
    assert (
        "if y.is_xla:\n"
        "    torch_xla.sync(wait=True)\n"
        "    xm.wait_device_ops()\n"
        "if torch.cuda.is_initialized():\n"
        "    torch.cuda.synchronize()\n"
    ) in path.read_text()


@needs_only("torchax")
def test_a_fixed_program_runs_on_torchax(workspace):
    path = workspace.write("bench.py", (FIXTURES / "jax" / "torchax_tensors.py").read_text())
    assert workspace.run(*FIXABLE, "--fix").status == 0
    assert 'if hasattr(y, "jax"):\n    jax.block_until_ready(y.jax())\n' in path.read_text()
    done = workspace.module("bench")
    assert done.status == 0, done.err
