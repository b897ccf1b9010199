"""Time a warm step of about 50 ms under `--profile` and without it, for benchmark.py.

The two programs run side by side and take turns, a step each, so other load slows both alike.
The device is each runtime's CPU device, since two processes cannot share a TPU.
"""

from __future__ import annotations

import contextlib
import os
import socket
import statistics
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path

STEP_SECONDS = 0.05
WARM_UP, STEPS = 10, 100
START_SECONDS = 300
TURNS = """\
import socket, sys, time

turns = socket.socket(socket.AF_UNIX)
turns.connect(sys.argv[1])
while turns.recv(1):
    began = time.perf_counter()
    step()
    turns.sendall(f"{{time.perf_counter() - began}}\\n".encode())
"""
TORCH_XLA = """\
import torch, torch_xla
import torch_xla.core.xla_model as xm

device = torch_xla.device()
model = torch.nn.Sequential()
for _ in range({depth}):
    model.extend([torch.nn.Linear({width}, {width}), torch.nn.Tanh()])
model.to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

def step():
    batch = torch.randn({batch}, {width}).to(device)
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    torch_xla.sync()
    {variation}
    xm.wait_device_ops()
"""
JAX = """\
import jax, jax.numpy as jnp

weights, batch = jnp.eye({width}), jnp.ones(({batch}, {width}))

def forward(hidden):
    for _ in range({depth}):
        hidden = jnp.tanh(hidden @ weights)
    return hidden

forward = {variation}(forward)

def step():
    forward(batch).block_until_ready()
"""
MLX = """\
import mlx.core as mx, mlx.nn as nn, mlx.optimizers as optim

model = nn.Sequential(*(nn.Linear({width}, {width}) for _ in range({depth})))
optimizer = optim.SGD(learning_rate=0.01)
loss_and_grads = nn.value_and_grad(model, lambda batch: model(batch).square().mean())

def step():
    loss, grads = loss_and_grads(mx.random.normal(({batch}, {width})))
    optimizer.update(model, grads)
    mx.eval(model.parameters(), optimizer.state)
"""
# Each with its program, its width, its batch, a first guess at its depth, and its one variation.
KINDS = {
    "the device is the limit": (TORCH_XLA, 512, 256, 8, ""),
    "tracing is the limit": (TORCH_XLA, 4, 4, 100, ""),
    "tracing is the limit, with a read": (TORCH_XLA, 4, 4, 100, "loss.item()"),
    "tracing is the limit, with a fallback": (TORCH_XLA, 4, 4, 100, "batch.median()"),
    "JAX, one jitted call": (JAX, 512, 512, 8, "jax.jit"),
    "JAX, tiny ops outside jit": (JAX, 4, 4, 100, ""),
    "MLX, the device is the limit": (MLX, 128, 64, 4, ""),
    "MLX, tracing is the limit": (MLX, 4, 4, 100, ""),
}
# With the real file system for the socket, and with no early stop.
PROFILE = [
    *(sys.executable, "-m", "xlalint", "--no-cache", "--select=XLA0", "--profile", "--device=cpu"),
    *("--no-overlay", "--time-limit=90000", "train.py", "--"),
]


@contextlib.contextmanager
def training(prefix: list[str], folder: Path) -> Iterator[Callable[[], float]]:
    """Gives a function that has the program make one warm step, and returns its seconds."""
    libraries = filter(None, (sysconfig.get_config_var("LIBDIR"), os.getenv("LD_LIBRARY_PATH")))
    variables = {"PJRT_DEVICE": "CPU", "TPU_SKIP_MDS_QUERY": "1", "JAX_PLATFORMS": "cpu"}
    variables["LD_LIBRARY_PATH"] = os.pathsep.join(libraries)
    address = folder / "turns"
    address.unlink(missing_ok=True)
    with socket.create_server(str(address), family=socket.AF_UNIX) as server:
        server.settimeout(START_SECONDS)
        with (
            subprocess.Popen(
                [*prefix, sys.executable, "train.py", address.name],
                cwd=folder,
                env=os.environ | variables,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if prefix else None,
            ),
            server.accept()[0] as turns,
            turns.makefile() as answers,
        ):

            def step() -> float:
                turns.sendall(b".")
                return float(answers.readline())

            for _ in range(WARM_UP):
                step()
            yield step


def rows(folder: Path) -> Iterator[tuple[str, float, float]]:
    """The median step of each kind, in milliseconds, with the profiler and without."""
    for name, (program, width, batch, depth, variation) in KINDS.items():
        shape = {"width": width, "batch": batch, "variation": variation}
        (folder / "train.py").write_text((program + TURNS).format(depth=depth, **shape))
        with training([], folder) as plain:
            seconds = statistics.median(plain() for _ in range(WARM_UP))
        depth = max(round(depth * STEP_SECONDS / seconds), 1)
        (folder / "train.py").write_text((program + TURNS).format(depth=depth, **shape))
        with training([], folder) as plain, training(PROFILE, folder) as profiled:
            pairs = [(profiled(), plain()) for _ in range(STEPS)]
        ours, theirs = (1000 * statistics.median(each) for each in zip(*pairs, strict=True))
        yield f"a step under --profile: {name}", ours, theirs
