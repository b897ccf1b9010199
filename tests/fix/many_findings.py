"""Programs with any number of findings in one scope."""

import textwrap
from typing import NamedTuple

XLA = """\
import time, timeit
import torch, torch_xla
import torch_xla.core.xla_model as xm
x = torch.randn(512, 512, device=torch_xla.device())
"""
OPTIONAL = """\
import sys, time
import torch
if sys.argv[1] == "tpu":
    import torch_xla.core.xla_model as xm
    device = xm.xla_device()
else:
    device = "cpu"
x = torch.randn(512, 512).to(device)
"""
CUDA = 'import time\nimport torch\nx = torch.randn(512, 512, device="cuda")\n'
JAX = "import time\nimport jax\nimport jax.numpy as jnp\nx = jnp.ones((512, 512))\n"
MLX = "import time\nimport mlx.core as mx\nx = mx.ones((512, 512))\n"
TIMER = "t{n} = time.time()\ny{n} = x @ x\nprint(time.time() - t{n})\n"
DROP = "t{n} = time.time()\nx @ x\nprint(time.time() - t{n})\n"
READ = "y{n} = x @ x\nprint(y{n}.sum().item())\n"
IN_A_FUNCTION = "def main():\n{}main()\n"
IN_A_LOOP = "for step in range(100):\n{}    torch_xla.sync()\n"


class Shape(NamedTuple):
    set_up: str
    part: str
    around: str = ""

    def program(self, count):
        parts = "".join(self.part.format(n=number) for number in range(count))
        if self.around:
            parts = self.around.format(textwrap.indent(parts, "    "))
        return self.set_up + parts


SHAPES = {
    "timers": Shape(XLA, TIMER),
    "timers in a function": Shape(XLA, TIMER, IN_A_FUNCTION),
    "timers in a loop": Shape(XLA, TIMER, IN_A_LOOP),
    "timers that need an import": Shape(XLA.replace("import torch_xla.core", "#"), TIMER),
    "timers with one start": Shape(
        XLA + "t = time.time()\n", "x = x @ x\nprint(time.time() - t)\n"
    ),
    "timers after other work": Shape(XLA, "z{n} = x @ x\n" + TIMER),
    "timers that need a guard": Shape(OPTIONAL, TIMER, IN_A_FUNCTION),
    "timers on ranks": Shape(XLA + 'x = xm.all_reduce("sum", x)\n', TIMER, IN_A_FUNCTION),
    "timeit": Shape(XLA, "print(timeit.timeit(lambda: x @ x, number=9))\n"),
    "dropped results": Shape(XLA, DROP),
    "reads": Shape(XLA, READ, IN_A_LOOP),
    "reads of a chain": Shape(XLA, "x = x @ x\nprint(x.sum().item())\n", IN_A_LOOP),
    "loops with a read": Shape(XLA, IN_A_LOOP.format(textwrap.indent(READ, "    "))),
    "loops with no barrier": Shape(XLA, "for step in range(100):\n    x = x @ x\n"),
    "empty barriers": Shape(XLA, "x = x @ x\ntorch_xla.sync()\ntorch_xla.sync()\nprint(x)\n"),
    "timers on CUDA": Shape(CUDA, TIMER),
    "timers in a function on CUDA": Shape(CUDA, TIMER, IN_A_FUNCTION),
    "timers on another GPU": Shape(CUDA.replace('"cuda"', '"cuda:1"'), TIMER),
    "timers on JAX": Shape(JAX, TIMER),
    "timers in a function on JAX": Shape(JAX, TIMER, IN_A_FUNCTION),
    "dropped results on JAX": Shape(JAX, DROP),
    "timers on MLX": Shape(MLX, TIMER),
    "dropped results on MLX": Shape(MLX, DROP),
}
