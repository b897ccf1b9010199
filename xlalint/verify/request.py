"""What the user has asked the verifier to do."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class VerifyRequest(NamedTuple):
    paths: Sequence[Path]  # what was linted, as absolute paths
    command: Sequence[str]  # empty if the verifier has to choose what to run
    python: str | None
    device: str
    report: Path | None
    overlay: bool
    time_limit: float
    invocation: str  # xlalint's own command line, which the report shows
