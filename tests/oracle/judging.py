"""Set one program's findings against what the runtime did on each path through it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tests.oracle import grammar, linting
from tests.oracle.claims import Claim, claims, contradictions, due
from tests.oracle.record import Outcomes, Record
from tests.oracle.rendering import MAIN_FILE

Run = Callable[[str, list[str], Outcomes], Record | None]


class Judged(NamedTuple):
    """`kind` is "true" or "false" of a finding, and "due" or "missed" of a claim."""

    kind: str
    code: str
    row: int


def judge(source: str, run: Run, folder: Path) -> list[Judged] | None:
    """None if torch_xla itself fails. Findings are only due in a program with one path."""
    found = {(row, code) for _, row, code in linting.findings({MAIN_FILE: source}, folder)}
    made: set[Claim] = set()
    contradicted, true = set(), set()
    for path in _paths(source):
        record = run(source, *path)
        if record is None:
            return None
        made.update(claims(record))
        contradicted.update(contradictions(record))
        true = {(row, claim.code) for claim in made for row in claim.rows} - contradicted
        # One path bears a finding out, unless it says that a barrier is always empty.
        if found <= true and all(code != "XLA302" for _, code in found):
            break
    return verdicts(found, true, made if has_one_path(source) else set())


def verdicts(
    found: set[tuple[int, str]], true: set[tuple[int, str]], made: set[Claim]
) -> list[Judged]:
    """Of each finding whether it is true, and of each claim that is due whether it was found."""
    judged = [Judged("true" if one in true else "false", one[1], one[0]) for one in sorted(found)]
    for group in due(made):
        code, row = group[0].code, min(group[0].rows)
        judged.append(Judged("due", code, row))
        if not any((row, claim.code) in found for claim in group for row in claim.rows):
            judged.append(Judged("missed", code, row))
    return judged


def has_one_path(source: str) -> bool:
    return not re.search(r"^ *if ", source, re.M)


def _paths(source: str) -> Iterator[tuple[list[str], Outcomes]]:
    """Each setting of the flags, with each `if` on a tensor going one way, then both in turn."""
    tests = [row for row, line in enumerate(source.splitlines(), 1) if "if s > 4:" in line]
    choices = [("on", "off") if f"flags[{n}]" in source else ("off",) for n in range(grammar.FLAGS)]
    turns = [(True,), (False,), (True, False), (False, True)]
    for outcomes in sorted(
        itertools.product(turns, repeat=len(tests)), key=lambda o: len(sum(o, ()))
    ):
        for arguments in itertools.product(*choices):
            yield list(arguments), dict(zip(tests, outcomes, strict=True))
