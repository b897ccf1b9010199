"""Programs with a pitfall, written in many ways that make its fix awkward.

Each prints values and never a time, so a safe fix leaves its output as it was.
"""

import random
import textwrap
from typing import NamedTuple

from tests.fix.judging import Trial

STEPS = 5
XM = "import torch_xla.core.xla_model as xm"
WANTED = 'wanted = "--cpu" not in sys.argv'


class Style(NamedTuple):
    """How a program gets torch_xla and its device, and how it writes a call that needs them."""

    imports: str
    device: str
    modes: tuple = ()
    guard: str = ""
    barrier: str = "xm.mark_step()"
    has_xm: bool = True


def _optional(on_success, on_failure):
    return f"try:\n    {XM}\n    {on_success}\nexcept ImportError:\n    {on_failure}"


_EITHER = 'device = xm.xla_device() if {} else torch.device("cpu")'
STYLES = [
    Style(XM, "device = xm.xla_device()"),
    Style(f"import torch_xla\n{XM}", "device = torch_xla.device()", barrier="torch_xla.sync()"),
    Style("import torch_xla", 'device = "xla"', barrier="torch_xla.sync()", has_xm=False),
    Style(
        "from torch_xla import device as take, sync",
        "device = take()",
        barrier="sync()",
        has_xm=False,
    ),
    Style(f"{XM}\n{WANTED}\nuse_tpu = wanted", _EITHER.format("use_tpu"), ("cpu",), "use_tpu"),
    Style(
        f"{XM}\n{WANTED}\nconfig = types.SimpleNamespace(tpu=True) if wanted else None",
        _EITHER.format("config and config.tpu"),
        ("cpu",),
        "config and config.tpu",
    ),
    Style(
        f"{XM}\nargs = types.SimpleNamespace(device=sys.argv[1][2:])",
        'if args.device == "xla":\n    args.device = xm.xla_device()\ndevice = args.device',
        ("cpu",),
        'str(device) != "cpu"',
    ),
    Style(
        f"{_optional('HAS_XLA = True', 'HAS_XLA = False')}\n{WANTED}\nuse_tpu = wanted",
        _EITHER.format("use_tpu and HAS_XLA"),
        ("cpu", "missing"),
        "use_tpu and HAS_XLA",
    ),
    Style(_optional("pass", "xm = None"), _EITHER.format("xm"), ("missing",), "xm is not None"),
    Style(
        _optional(
            "pass",
            'xm = types.SimpleNamespace(xla_device=lambda: "cpu", mark_step=lambda: None)',
        ),
        "device = xm.xla_device()",
        ("missing",),
        has_xm=False,
    ),
    Style(
        WANTED,
        f'device = "cpu"\nif wanted:\n    {XM}\n    device = xm.xla_device()',
        ("cpu",),
        "wanted",
    ),
    Style(
        "def pick():\n    try:\n        import torch_xla\n        return torch_xla.device()\n"
        '    except ImportError:\n        return torch.device("cpu")\n'
        "def flush():\n    import torch_xla\n    torch_xla.sync()",
        "device = pick()",
        ("missing",),
        'device.type == "xla"',
        "flush()",
        has_xm=False,
    ),
    Style(
        f"import torch_xla\nif len(sys.argv) > 5:\n    {XM}",
        "device = torch_xla.device()",
        barrier="torch_xla.sync()",
        has_xm=False,
    ),
]

# Each is a definition, and a timed block around BODY.
TIMERS = [
    ("", "began = time.perf_counter()\nBODY\ntimes.append(time.perf_counter() - began)"),
    (
        "class Watch:\n    def __enter__(self):\n        self.began = time.time()\n"
        "    def __exit__(self, *error):\n        times.append(time.time() - self.began)",
        "with Watch():\n    BODY",
    ),
    (
        "@contextlib.contextmanager\ndef watch():\n    began = time.time()\n    yield\n"
        "    times.append(time.time() - began)",
        "with watch():\n    BODY",
    ),
    (
        "def lap(began):\n    times.append(time.monotonic() - began)",
        "began = time.monotonic()\nBODY\nlap(began)",
    ),
]
PROFILER = "import torch_xla.debug.profiler as xp"
SPANS = [
    (PROFILER, 'with xp.Trace("part"):\n    BODY'),
    (
        PROFILER,
        "with contextlib.ExitStack() as stack:\n"
        '    stack.enter_context(xp.Trace("part"))\n    BODY',
    ),
    (
        f"{PROFILER}\n@contextlib.contextmanager\ndef span():\n"
        '    with xp.Trace("part"):\n        yield',
        "with span():\n    BODY",
    ),
]
RANK_TESTS = [
    "if xm.is_master_ordinal():\n    BODY",
    "if index == 0:\n    BODY",
    'if os.environ["RANK"] == "1":\n    BODY',
    "log = [] if index else None\nif log is None:\n    BODY",
    "options = {}\nif index:\n    options.update(quiet=True)\nif not options:\n    BODY",
    "for _ in range(1 + index):\n    BODY",
    "for shard in [0, 1, 2][index::2]:\n    BODY",
    "for turn in range(2):\n    if turn > index:\n        break\n    BODY",
    "for turn in range(2):\n    if turn == index + 1:\n        continue\n    BODY",
    "for turn in range(3):\n    if turn % 2 == 0:\n        BODY",
    "repeats = 2\nif repeats > 1:\n    BODY",
]
TRAINING_SET_UP = (
    "w = torch.ones(3, 3, dtype=kind).to(device).requires_grad_()\n"
    "optimizer = torch.optim.SGD([w], lr=0.01)"
)
FORWARD, BACKWARD = "loss = (x @ w).square().mean()", "loss.backward()"
UPDATE = "optimizer.step()\noptimizer.zero_grad()"


def _lines(*parts):
    return "\n".join(part for part in parts if part)


def _around(template, body):
    line = next(line for line in template.split("\n") if line.strip() == "BODY")
    return template.replace(line, textwrap.indent(body, line.removesuffix("BODY")))


def _loop(*body, over=f"range({STEPS})"):
    return _around(f"for step in {over}:\n    BODY", _lines(*body))


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_ranks = self.chance(0.3)
        certain = [style for style in STYLES if not style.modes]
        self.style = self.pick([s for s in certain if s.has_xm] if self.has_ranks else STYLES)
        self.is_seeded = self.chance(0.2)
        self.is_certain = not self.style.modes
        self.timer_definition, self.timer = self.pick(TIMERS)
        self.definitions = [self.timer_definition]
        self.steps = 0

    def chance(self, share):
        return self.random.random() < share

    def pick(self, options):
        return options[int(self.random.random() * len(options))]

    def guarded(self, call):
        guard = self.style.guard
        return _around(f"if {guard}:\n    BODY", call) if guard else call

    @property
    def barrier(self):
        return self.guarded(self.style.barrier)

    def timed(self, *body):
        return _around(self.timer, _lines(*body))

    def extra(self, tensor):
        """Something in a step that a barrier may disturb."""
        options = ["", "", "", f"total = total + {tensor}.detach().sum()"]
        options += ["total = total + torch.rand(1, device=device).sum()"] * self.is_seeded
        if self.style.has_xm:
            closure = f'xm.add_step_closure(lambda t: print("closure", show(t)), args=({tensor},))'
            options.append(_lines(self.guarded(closure), 'print("queued")'))
        return self.pick(options)

    def pitfall(self):
        """Its last value is in `y` or `w`."""
        work, carry = "y = x @ x", "y = y * 1.003 + 0.001"
        step = _lines(FORWARD, BACKWARD, UPDATE)
        wait = self.guarded("xm.wait_device_ops()") if self.style.has_xm else ""
        inference = [
            lambda: self.timed(work),
            lambda: _lines(self.timed(work), self.extra("y")),
            lambda: self.timed(work, self.barrier),
            lambda: self.timed(work, wait),
            lambda: _lines("x = x @ x", self.timed(work, "y.cpu()")),
            lambda: _lines(self.timed(_loop("x @ x"), self.barrier, wait), work),
            lambda: _lines("y = x", _loop(self.timed(carry), self.extra("y"), self.barrier)),
            lambda: _lines(
                "y = x", _loop(carry, self.extra("y"), "print(round(y.sum().item(), 1))")
            ),
            lambda: _lines(work, self.barrier, self.barrier, self.extra("y")),
            lambda: _lines(
                "import timeit\ntimes.append(timeit.timeit(lambda: x @ x, number=2))", work
            ),
        ]
        read = 'print("loss", round(loss.item(), 2))'
        with_barrier = [
            lambda: _loop(self.timed(step), self.extra("loss"), self.barrier),
            lambda: _loop(self.timed(FORWARD), BACKWARD, UPDATE, self.barrier),
            lambda: _loop(FORWARD, self.timed(BACKWARD), UPDATE, self.barrier),
            lambda: _loop(step, self.extra("loss"), read, self.barrier),
            lambda: _loop(FORWARD, read, "loss /= 2", BACKWARD, UPDATE, self.barrier),
        ]
        if self.is_certain:
            self.definitions.append(
                "from torch_xla.distributed.parallel_loader import MpDeviceLoader"
            )
            loader = f"MpDeviceLoader([torch.ones(3, 3, dtype=kind)] * {STEPS}, device)"
            over = self.pick([loader, f"zip(range({STEPS - 1}), {loader})"])
            batch = "x = step" if over == loader else "x = step[1]"
            with_barrier.append(
                lambda: _loop(batch, step, self.extra("loss"), self.barrier, over=over)
            )
        without = [lambda: _loop(step, self.extra("loss")), lambda: _loop(step, read)]
        write = self.pick(inference + with_barrier + without)
        if write in inference:
            return write()
        self.steps = STEPS - 1 if write in with_barrier else 0
        return _lines(TRAINING_SET_UP, write(), "y = w")

    def program(self):
        body = self.pitfall()
        has_barrier = self.style.barrier in body or "Loader" in body
        if self.is_certain and not has_barrier and self.chance(0.3):
            definition, span = self.pick(SPANS)
            self.definitions.append(definition)
            body = _around(span, body)
        if self.has_ranks and self.chance(0.7):
            body = _lines("y = x", _around(self.pick(RANK_TESTS), body))
            self.steps *= 3
        is_half = not self.has_ranks and self.chance(0.2)  # the CPU cannot all_reduce it
        set_up = _lines(
            self.style.device,
            "torch.manual_seed(1)" * self.is_seeded,
            f"kind = torch.{'bfloat16' if is_half else 'float32'}",
            "x = torch.linspace(0, 1, 9, dtype=kind).reshape(3, 3).to(device)",
            'x = xm.all_reduce("sum", x)' * self.has_ranks,
            "total = torch.zeros(()).to(device)",
        )
        body = _lines(set_up, body, "print(show(y), show(total))")
        on_host = self.timed("rows = sorted(range(9))") if self.chance(0.3) else ""
        if self.has_ranks:
            self.definitions.append("import torch_xla")
            start = _lines(on_host, "torch_xla.launch(work)")
            body = _around("def work(index):\n    BODY", body)
            body = _lines(body, _around('if __name__ == "__main__":\n    BODY', start))
        elif self.chance(0.5):
            body = _lines(_around("def work():\n    BODY", body), on_host, "work()")
        else:
            body = _lines(on_host, body)
        files = {}
        if self.timer_definition and self.chance(0.3):
            files["clocks.py"] = f"import contextlib, time\ntimes = []\n{self.timer_definition}\n"
            name = next(word for word in ("Watch", "watch", "lap") if word in self.timer)
            self.definitions[0] = f"from clocks import {self.pick([name, '*'])}"
        files["main.py"] = _lines(
            "import contextlib, os, sys, time, types\nimport torch",
            self.style.imports,
            *self.definitions,
            "times = []\ndef show(tensor):",
            "    return [round(one, 3) for one in tensor.detach().cpu().flatten().tolist()]",
            body + "\n",
        )
        modes = ("rank 0", "rank 1") if self.has_ranks else ("xla", *self.style.modes)
        return Trial(files, modes, self.steps)


def trial(seed):
    return _Writer(seed).program()
