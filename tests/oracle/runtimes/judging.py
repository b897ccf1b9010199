"""Set one program's findings against what JAX or MLX did with each setting of its flags."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from pathlib import Path

from tests.oracle import linting
from tests.oracle.claims import Claim
from tests.oracle.grammar import FLAGS
from tests.oracle.judging import Judged, has_one_path, verdicts
from tests.oracle.rendering import MAIN_FILE
from tests.oracle.runtimes.claims import claims


def recorder_for(runtime: str) -> Callable:
    """Neither library need be installed for the other's sake."""
    if runtime == "jax":
        os.environ["JAX_PLATFORMS"] = "cpu"
        from tests.oracle.runtimes.jax_recorder import JaxRecorder

        return JaxRecorder
    from tests.oracle.runtimes.mlx_recorder import MlxRecorder

    return MlxRecorder


def claims_on(source: str, runtime: str) -> set[Claim]:
    """What any path bears out."""
    choices = [("on", "off") if f"flags[{n}]" in source else ("off",) for n in range(FLAGS)]
    paths = itertools.product(*choices)
    records = (recorder_for(runtime)().run(source, list(path)) for path in paths)
    return {claim for record in records for claim in claims(record)}


def judge(source: str, runtime: str, folder: Path) -> list[Judged]:
    """Findings are only due in a program with one path."""
    found = {(row, code) for _, row, code in linting.findings({MAIN_FILE: source}, folder)}
    made = claims_on(source, runtime)
    true = {(row, claim.code) for claim in made for row in claim.rows}
    return verdicts(found, true, made if has_one_path(source) else set())
