"""Run `--verify`, and compare its verdicts with the marks in a program."""

import contextlib
import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.analysis.marks import FIXTURES, Case
from xlalint.runtimes.common import hardware

DEVICE = os.environ["PJRT_DEVICE"]
RUNNABLE = ("timers", "reads", "barriers")  # the folders whose programs run as they are

needs_xla = pytest.mark.skipif(
    importlib.util.find_spec("torch_xla") is None, reason="torch_xla is not installed"
)
needs_jax = pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="JAX is not installed")
needs_mlx = pytest.mark.skipif(not importlib.util.find_spec("mlx"), reason="MLX is not installed")
HAS_GPU = hardware.has(hardware.GPU)
needs_gpu = pytest.mark.skipif(
    not (HAS_GPU and importlib.util.find_spec("torch")), reason="it needs torch and a GPU"
)
without_gpu = pytest.mark.skipif(HAS_GPU or DEVICE != "CPU", reason="there is an accelerator")
# For each runtime but torch_xla, a program with one of each of its findings.
ON_JAX = pytest.param("on_jax.py", marks=needs_jax)
ON_MLX = pytest.param("on_mlx.py", marks=needs_mlx)
ON_CUDA = pytest.param("on_cuda.py", marks=needs_gpu)
cpu_only = pytest.mark.skipif(DEVICE != "CPU", reason="it sets up virtual CPU devices")
needs_namespaces = pytest.mark.skipif(
    subprocess.run("unshare -Urm true", shell=True, capture_output=True).returncode != 0,
    reason="this system does not allow user namespaces",
)


def copy_fixture(workspace, name):
    return Path(shutil.copy(FIXTURES / "verify" / name, workspace.root))


def verify(workspace, *argv):
    """The exit code, and each finding's verification by its row and code."""
    result = workspace.run("--output-format", "json", "--verify", *argv)
    assert result.status in (0, 1), result.err
    found = json.loads(result.out)
    return result.status, {(f["location"]["row"], f["code"]): f["verification"] for f in found}


def expected(path):
    """The row and code of each `# expect:` mark."""
    return {(row, code) for _, row, code in Case.read(path).marks("expect")}


def verdicts(verifications, keys=None):
    return {key: verifications[key]["verdict"] for key in keys or verifications}


def only(verifications, code):
    (verification,) = (each for (_, known), each in verifications.items() if known == code)
    return verification


def files(folder):
    """What is in each file, link and folder."""
    return {
        path.relative_to(folder).as_posix(): (
            path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes()
        )
        for path in folder.rglob("*")
    }


def processes(workspace):
    """The command lines of what has been started, and is running, under the `marked` fixture."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"STARTED_IN={workspace.root}\0".encode() in (folder / "environ").read_bytes():
                found.append((folder / "cmdline").read_bytes().replace(b"\0", b" ").decode())
    return found
