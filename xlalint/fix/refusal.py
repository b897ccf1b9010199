"""Give up on a fix from any depth, or choose among several."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec

from xlalint.findings import Fix
from xlalint.rule import Repair

P = ParamSpec("P")


class NoFix(Exception):
    """No edit would keep the program's meaning. The message says why, for the user."""


def unless_impossible(build: Callable[P, Fix]) -> Callable[P, Repair]:
    """Put the work off, since a rule reports a line once for each path that reaches it."""

    @functools.wraps(build)
    def prepare(*args: P.args, **kwargs: P.kwargs) -> Repair:
        def attempt() -> Fix | str:
            try:
                return build(*args, **kwargs)
            except NoFix as refusal:
                return str(refusal)

        return attempt

    return prepare


def best_of(*candidates: Callable[[], Fix]) -> Fix:
    """The first safe fix, or else the first that can be made. Raises the first refusal."""
    unsafe, refusals = [], []
    for build in candidates:
        try:
            fix = build()
        except NoFix as refusal:
            refusals.append(refusal)
            continue
        if fix.safe:
            return fix
        unsafe.append(fix)
    if not unsafe:
        raise refusals[0]
    return unsafe[0]
