"""Findings on JAX, MLX and CUDA are confirmed, and refuted only where they are false."""

import pytest

import xlalint
from tests.support import BAD_TIMER
from tests.verify.replays import (
    ON_CUDA,
    ON_JAX,
    ON_MLX,
    copy_fixture,
    expected,
    needs_jax,
    needs_mlx,
    only,
    verdicts,
    verify,
    without_gpu,
)
from xlalint.verify import VerifyRequest, verify_findings

WAITING = "XLA101,XLA102,XLA104,XLA106,XLA304"
JAX_TIMER = """\
import time
import jax

square = jax.jit(lambda x: x @ x)
x = square(jax.numpy.ones((2, 2))).block_until_ready()
start = time.perf_counter()
y = square(x)
print(time.perf_counter() - start)
"""
MLX_TIMER = """\
import time
import mlx.core as mx

x = mx.ones((2, 2))
mx.eval(x)
start = time.perf_counter()
y = x @ x
print(time.perf_counter() - start)
"""


def among(marks, codes):
    return {(row, code) for row, code in marks if code in codes}


@pytest.mark.parametrize("name", [ON_JAX, ON_MLX, ON_CUDA])
def test_each_finding_is_confirmed(workspace, name):
    marks = expected(copy_fixture(workspace, name))
    status, found = verify(workspace, "--report=page.html", name)
    assert (status, verdicts(found)) == (1, dict.fromkeys(marks, "confirmed")), found
    for (_, code), verification in found.items():
        assert code == "XLA107" or "cost_seconds" in verification["measurements"], verification
        assert "barrier" not in verification["summary"]
    assert "torch_xla" not in (workspace.root / "page.html").read_text()


@pytest.mark.parametrize("name", [ON_JAX, ON_MLX, ON_CUDA])
def test_the_findings_are_refuted_once_the_waits_are_there(workspace, name):
    path = copy_fixture(workspace, name)
    findings = xlalint.lint(path, select=WAITING.split(","))
    path.write_text(path.read_text().replace("# mend: ", ""))
    request = VerifyRequest([path], [], None, "auto", None, True, 900.0, "xlalint")
    found = {
        (each.span.start.row, each.code): each.verification
        for each in verify_findings(findings, request)
    }
    assert found.keys() == among(expected(path), WAITING)
    assert {each.verdict.value for each in found.values()} == {"refuted"}, found


@pytest.mark.parametrize("name", [ON_JAX, ON_MLX])
def test_with_compiling_turned_off_nothing_is_traced_or_rebuilt(workspace, monkeypatch, name):
    codes = "XLA107,XLA402,XLA404"
    marks = among(expected(copy_fixture(workspace, name)), codes)
    monkeypatch.setenv("JAX_DISABLE_JIT", "1")
    monkeypatch.setenv("MLX_DISABLE_COMPILE", "1")
    _, found = verify(workspace, "--select", codes, name)
    assert verdicts(found) == dict.fromkeys(marks, "refuted"), found


@needs_jax
def test_a_call_that_the_cpu_runs_inline_never_refutes(workspace, monkeypatch):
    monkeypatch.setenv("JAX_CPU_ENABLE_ASYNC_DISPATCH", "0")
    late = JAX_TIMER.replace("y = square(x)\n", "y = square(x)\nsum(range(30_000_000))\n")
    workspace.write("bench.py", JAX_TIMER + late)
    _, found = verify(workspace, "--device=cpu", "--select=XLA102", "bench.py")
    assert len(found) == 2
    for verification in found.values():
        assert verification["verdict"] in ("confirmed", "not-reached")
        assert "JAX runs some calls inline" in verification["summary"]


@needs_mlx
def test_the_launch_of_another_array_does_not_refute(workspace):
    dropped = "for _ in range(5):\n    y = x @ x\n    mx.eval(x + 1)\nmx.eval(y)\n"
    workspace.write("bench.py", MLX_TIMER.replace("y = x @ x\n", dropped))
    counts = only(verify(workspace, "bench.py")[1], "XLA106")["measurements"]["counts"]
    assert (counts["results"], counts["never_run"]) == (5, 4)


@without_gpu
def test_without_a_gpu_cuda_is_not_verified_and_that_is_said(workspace):
    marks = expected(copy_fixture(workspace, "on_cuda.py"))
    status, found = verify(workspace, "on_cuda.py")
    assert (status, verdicts(found)) == (1, dict.fromkeys(marks, "not-reached"))
    assert {(each["device"], each["summary"]) for each in found.values()} == {
        ("", "not verified: CUDA needs a GPU, and this machine has none")
    }
    shown = workspace.run("--verify", "--report=page.html", "on_cuda.py")
    assert "Nothing was verified: 3 not-reached" in shown.out
    assert "needs a GPU" in (workspace.root / "page.html").read_text()
    asked = workspace.run("--verify", "--device=gpu", "on_cuda.py")
    assert (asked.status, "needs a GPU" in asked.err) == (2, True)


@needs_mlx
@without_gpu
def test_a_runtime_that_cannot_start_does_not_hold_up_another(workspace):
    copy_fixture(workspace, "on_cuda.py")
    workspace.write("bench.py", MLX_TIMER)
    _, found = verify(workspace, "--select=XLA101,XLA102", ".")
    assert only(found, "XLA101")["verdict"] == "confirmed"
    assert only(found, "XLA102")["summary"].startswith("not verified")


@without_gpu
@pytest.mark.parametrize(
    ("program", "flag", "said"),
    [
        (JAX_TIMER, "--device=gpu", "this machine has no GPU"),
        (JAX_TIMER, "--device=neuron", "is not for JAX"),
        (JAX_TIMER, "--python=bare", "has no jax"),
        (MLX_TIMER, "--device=tpu", "is not for MLX"),
        (MLX_TIMER, "--python=bare", "has no mlx; install `mlx[cpu]`"),
        (BAD_TIMER, "--device=gpu", "is not for PyTorch/XLA"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_what_cannot_start_is_named(workspace, bare_python, program, flag, said):
    workspace.write("bench.py", program)
    result = workspace.run("--verify", flag.replace("bare", str(bare_python)), "bench.py")
    assert (result.status, result.out) == (2, "")
    assert said in result.err
