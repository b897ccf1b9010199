"""Run programs on torch_xla, each in a fork, since importing it takes seconds.

    python -m tests.fix.runtime JOBS.json RESULTS.json

A job is a program's path and one of the MODES. XLA's CPU devices cannot finish a collective, so a
rank runs alone and is told that it is one of two.
"""

import contextlib
import importlib.abc
import io
import json
import os
import runpy
import signal
import sys
import tempfile
import warnings
from pathlib import Path

from tests.oracle import environment

# `cpu` and `missing` pass `--cpu` and `--xla`: the program declines the device, or cannot have it.
MODES = ("xla", "cpu", "missing", "rank 0", "rank 1")
SECONDS_FOR_ONE = 120


def run_all(jobs, scratch):
    """In a process of its own. Each result is what `_observe` returns."""
    given, results = scratch / "jobs.json", scratch / "results.json"
    given.write_text(json.dumps([(str(path), mode) for path, mode in jobs]))
    done = environment.run_module("tests.fix.runtime", str(given), str(results))
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(results.read_text())


class _NoTorchXla(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] == "torch_xla":
            raise ModuleNotFoundError(f"No module named {name!r}")


def _become_rank(rank):
    import torch_xla
    import torch_xla.core.xla_model as xm
    import torch_xla.distributed.xla_multiprocessing as xmp
    import torch_xla.runtime as xr

    def launch(function, args=(), **options):
        if torch_xla._XLAC._xla_runtime_is_initialized():
            raise RuntimeError("the runtime was started before the launch")
        function(rank, *args)

    torch_xla.launch = xmp.spawn = launch
    xr.world_size = lambda: 2
    xr.global_ordinal = xr.local_ordinal = xm.get_local_ordinal = lambda: rank
    os.environ["RANK"] = str(rank)


def _observe(path, mode):
    import torch_xla
    from torch_xla.debug import metrics

    native, waits = torch_xla._XLAC, []
    wait = native._xla_wait_device_ops
    native._xla_wait_device_ops = lambda devices: (waits.append(devices), wait(devices))
    if mode == "missing":
        for name in [name for name in sys.modules if name.partition(".")[0] == "torch_xla"]:
            del sys.modules[name]
        sys.meta_path.insert(0, _NoTorchXla())
    elif mode.startswith("rank"):
        _become_rank(int(mode[-1]))
    sys.argv = [path, "--cpu" if mode == "cpu" else "--xla"]
    sys.path.insert(0, str(Path(path).parent))
    output, error = io.StringIO(), None
    try:
        with contextlib.redirect_stdout(output):
            runpy.run_path(path, run_name="__main__")
    except (Exception, SystemExit) as raised:
        error = f"{type(raised).__name__}: {str(raised)[:200]}"
    graphs = ("CachedCompile", "UncachedCompile")
    return {
        "output": output.getvalue(),
        "error": error,
        "started": native._xla_runtime_is_initialized(),
        "barriers": metrics.counter_value("MarkStep") or 0,
        "graphs": sum(metrics.counter_value(name) or 0 for name in graphs),
        "waits": waits,
    }


def _in_fork(path, mode):
    with tempfile.TemporaryFile("w+") as channel:
        if not (child := os.fork()):
            try:
                signal.alarm(SECONDS_FOR_ONE)
                json.dump(_observe(path, mode), channel)
                channel.flush()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        channel.seek(0)
        return json.loads(channel.read() or '{"error": "it hung or crashed"}')


def main():
    warnings.simplefilter("ignore")
    environment.use_quick_compiler()
    import torch._dynamo  # noqa: F401 - each optimizer would import it
    import torch_xla.debug.profiler
    import torch_xla.distributed.parallel_loader  # noqa: F401

    jobs = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps([_in_fork(*job) for job in jobs]))


if __name__ == "__main__":
    main()
