"""What a process needs in its environment before it imports torch_xla."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]

# Only the lazy-tensor layer is being watched, so the compiler may as well be quick.
_QUICK_COMPILER = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_cpu_parallel_codegen_split_count=1 --xla_cpu_use_fusion_emitters=false"
)


def needs(*packages: str) -> pytest.MarkDecorator:
    return needs_only("torch_xla", *packages)


def needs_only(*packages: str) -> pytest.MarkDecorator:
    absent = [name for name in packages if not importlib.util.find_spec(name)]
    return pytest.mark.skipif(bool(absent), reason=f"not installed: {', '.join(absent)}")


def prepare(scratch: Path) -> None:
    """Make the runtime name the scope of each op, and dump each graph that it launches."""
    os.environ.update(
        XLA_IR_DEBUG="1",
        XLA_SAVE_TENSORS_FILE=str(scratch / "graphs"),
        XLA_SAVE_TENSORS_FMT="text",
        XLA_COMPILATION_CACHE_SIZE="4096",
    )
    use_quick_compiler()


def use_quick_compiler() -> None:
    if os.environ.setdefault("PJRT_DEVICE", "CPU") == "CPU":
        os.environ["TPU_SKIP_MDS_QUERY"] = "1"
        # A release that does not know one of the flags aborts.
        if importlib.metadata.version("torch_xla").startswith("2.9."):
            os.environ["XLA_FLAGS"] = _QUICK_COMPILER


def run_module(name: str, *argv: str, cwd: Path = REPOSITORY) -> subprocess.CompletedProcess[str]:
    """Run a module of these tests in its own process: on a TPU, one process owns the chips."""
    variables = {"PJRT_DEVICE": "CPU", "HF_HUB_OFFLINE": "1", **os.environ}
    if variables["PJRT_DEVICE"] == "CPU":
        # Without these, torch_xla and the frameworks ask a cloud metadata server.
        variables |= {"TPU_SKIP_MDS_QUERY": "1", "TPU_ACCELERATOR_TYPE": "v4-8"}
    for key, folder in (
        ("PYTHONPATH", str(REPOSITORY)),
        ("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR")),
    ):
        variables[key] = os.pathsep.join(filter(None, (variables.get(key), folder)))
    command = [sys.executable, "-m", name, *argv]
    return subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=900
    )
