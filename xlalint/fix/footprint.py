"""Where a fix acts in the order of events, which tells whether it can bear on another fix."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from xlalint.findings import Fix, Footprint, Stretch


def meet(one: Footprint, other: Footprint) -> bool:
    return _overlap(one.changes, other.rests_on) or _overlap(other.changes, one.rests_on)


def with_footprints(fix: Fix, footprints: Iterable[Footprint]) -> Fix:
    """In place of its own. Those of one walk are joined."""
    walks: dict[tuple[Path, str], list[Footprint]] = {}
    for one in footprints:
        walks.setdefault(one.walk, []).append(one)
    joined = tuple(
        same[0]._replace(
            changes=_merged(stretch for one in same for stretch in one.changes),
            rests_on=_merged(stretch for one in same for stretch in one.rests_on),
        )
        for same in walks.values()
    )
    return replace(fix, _footprints=joined)


def standing_for(fix: Fix, parts: Iterable[Fix]) -> Fix:
    return with_footprints(fix, (one for part in parts for one in part._footprints))


def resting_on(fix: Fix, stretches: Iterable[Stretch]) -> Fix:
    """For a fix of one walk."""
    more = tuple(stretches)
    own = fix._footprints
    return with_footprints(fix, (one._replace(rests_on=one.rests_on + more) for one in own))


def _merged(stretches: Iterable[Stretch]) -> tuple[Stretch, ...]:
    merged: list[Stretch] = []
    for first, last in sorted(stretches):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    return tuple(merged)


def _overlap(some: Sequence[Stretch], others: Sequence[Stretch]) -> bool:
    for first, last in some:
        begun = bisect.bisect_right(others, last, key=lambda other: other[0])
        if begun and first <= others[begun - 1][1]:
            return True
    return False
