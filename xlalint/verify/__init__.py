"""Replay findings on an XLA device, and measure what they cost.

Every lint run imports this module, so the rest of the package loads only when it is used.
"""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from xlalint.runtimes.torch_xla.installation import DEVICE_VARIABLE
from xlalint.verify.errors import CannotVerify

if TYPE_CHECKING:
    from xlalint.findings import Finding

__all__ = ["CannotVerify", "add_arguments", "run", "summary"]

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
    """Add `--verify` and the flags that go with it."""
    group = parser.add_argument_group("verification")
    group.add_argument(
        "--verify",
        action="store_true",
        help="RUN your program on an XLA device to confirm each finding and measure its cost; "
        "a command after `--` says how to start it",
    )
    group.add_argument(
        "--python",
        metavar="PATH",
        help="the interpreter that has torch_xla; it need not have xlalint",
    )
    group.add_argument(
        "--device",
        choices=("auto", "tpu", "neuron", "cpu"),
        default="auto",
        help=f"auto (the default) takes {DEVICE_VARIABLE}, else the TPU if there is one, "
        "else Neuron if it is installed, else XLA's CPU",
    )
    group.add_argument(
        "--report",
        metavar="FILE.html",
        type=Path,
        help="write the verdicts as one self-contained page",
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
        help="end verification after this long and keep the verdicts so far (default: %(default)g)",
    )


def run(
    findings: Sequence[Finding], arguments: argparse.Namespace, command: Sequence[str] = ()
) -> list[Finding]:
    """Return the findings, in order, each with its `verification`. Raises CannotVerify."""
    from xlalint.verify.session import Session

    return Session(arguments, command).verify(findings)


def summary(findings: Sequence[Finding], colour: bool = False) -> str:
    """The table of verdicts, largest cost first."""
    from xlalint.verify.table import render

    return render(findings, colour)
