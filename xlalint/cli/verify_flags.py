"""`--verify` and `--profile`, and the flags that go with them."""

from __future__ import annotations

import argparse
import math
import os
import shlex
from pathlib import Path

from xlalint.verify import VerifyRequest

_DEFAULT_TIME_LIMIT = 900.0


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"expected a positive number of seconds, not {text!r}")
    return seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running the program")
    group.add_argument(
        "--verify",
        action="store_true",
        help="RUN your program on its device to confirm each finding and measure its cost; "
        "a command after `--` says how to start it",
    )
    group.add_argument(
        "--profile",
        action="store_true",
        help="RUN your program in the same way, and name the lines that make its steps slow "
        "or its timers wrong; it needs no finding",
    )
    group.add_argument(
        "--python",
        metavar="PATH",
        help="the interpreter that has torch_xla, JAX, MLX or torch; it need not have xlalint",
    )
    group.add_argument(
        "--device",
        choices=("auto", "tpu", "gpu", "neuron", "cpu"),
        default="auto",
        help="auto (the default) takes PJRT_DEVICE or JAX_PLATFORMS, else an accelerator that the "
        "runtime can use, else its CPU device",
    )
    group.add_argument(
        "--report",
        metavar="FILE.html",
        type=Path,
        help="write the verdicts, or the profile, as one self-contained page",
    )
    group.add_argument(
        "--no-overlay",
        action="store_true",
        help="let the program write to your real files, all but its checkpoints",
    )
    group.add_argument(
        "--time-limit",
        metavar="SECONDS",
        type=_seconds,
        default=_DEFAULT_TIME_LIMIT,
        help="end all runs after this long, and keep the results so far (default: %(default)g)",
    )


def request_from(arguments: argparse.Namespace) -> VerifyRequest:
    return VerifyRequest(
        paths=[Path(os.path.normpath(Path(path).absolute())) for path in arguments.paths or ["."]],
        command=arguments.command,
        python=arguments.python,
        device=arguments.device,
        report=arguments.report,
        overlay=not arguments.no_overlay,
        time_limit=arguments.time_limit,
        invocation=shlex.join(["xlalint", *arguments.argv]),
    )
