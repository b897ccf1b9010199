"""JAX and MLX judge a sample of generated programs, and each entry of their models."""

import json

import pytest

from tests.oracle.environment import needs_only, run_module
from tests.oracle.runtimes import programs
from tests.oracle.runtimes.vocabulary import VOCABULARIES
from xlalint.runtimes.arrays import table as arrays

NEEDS_JAX = needs_only("jax", "flax", "optax", "equinox")
RUNTIMES = [pytest.param("jax", marks=NEEDS_JAX), pytest.param("mlx", marks=needs_only("mlx"))]
PROGRAMS = {"jax": 80, "mlx": 150}
CODES = {"jax": "102 104 105 107 401 402 404", "mlx": "101 102 104 105 106 107 304 401 402 404"}
# These rows are given to both libraries, and some name what only one of them has.
SHARED = {
    "jax": arrays.table("jax.numpy", "jax.Array"),
    "mlx": arrays.table("mlx.core", "mlx.core.array"),
}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_no_finding_is_false(runtime, tmp_path):
    file, count = tmp_path / "counts.json", str(PROGRAMS[runtime])
    done = run_module(
        "tests.oracle.runtimes", "--runtime", runtime, "--programs", count, "--json", str(file)
    )
    assert file.exists(), done.stderr
    counts = json.loads(file.read_text())
    assert not counts["false"], done.stdout
    assert counts["true"].keys() == {f"XLA{number}" for number in CODES[runtime].split()}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_entry_has_its_effect_or_a_reason_why_it_cannot_run(runtime):
    done = run_module("tests.oracle.runtimes.models", runtime)
    assert done.returncode == 0, done.stderr
    wrong = {
        name: result
        for name, result in json.loads(done.stdout).items()
        if result != "ok"
        and not result.startswith("skipped: ")
        and not (result == "absent" and name in SHARED[runtime])
    }
    assert wrong == {}


@NEEDS_JAX
def test_the_recorder_sees_a_wait_just_where_the_device_does():
    done = run_module("tests.oracle.runtimes.calibration")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == []


@pytest.mark.parametrize("runtime", VOCABULARIES)
def test_a_seed_gives_the_same_valid_programs(runtime):
    first, second = (list(programs.sample(VOCABULARIES[runtime], 200, 1)) for _ in range(2))
    assert first == second
    for source in first:
        compile(source, "program.py", "exec")
