"""Where a fix acts in the order of events, which tells whether it can bear on another fix."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from xlalint.findings import Callers, Fix

# Both ends are included. Event `n` is at `2n + 1`, so that the gaps beside it have numbers too.
Stretch = tuple[int, int]


class Footprint(NamedTuple):
    """Of a fix, in one walk. Its stretches are in order, and do not overlap."""

    walk: tuple[Path, str]  # the entry, and the runtime
    files: frozenset[Path]  # all that the walk ran
    changes: tuple[Stretch, ...]  # where it adds or removes a barrier or a wait
    rests_on: tuple[Stretch, ...]  # where another such change could alter it, or its finding

    def meets(self, other: Footprint) -> bool:
        return _overlap(self.changes, other.rests_on) or _overlap(other.changes, self.rests_on)


@dataclass(frozen=True)
class _CallersWithFootprints(Callers):
    footprints: tuple[Footprint, ...] = ()


def footprints_of(fix: Fix) -> tuple[Footprint, ...]:
    """There are none for a fix from another package's rule, or from the cache."""
    return getattr(fix._callers, "footprints", ())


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
    ways = fix._callers
    callers = _CallersWithFootprints(
        ways.called, ways.uncalled, ways.from_top_level, ways.examined, joined
    )
    return replace(fix, _callers=callers)


def standing_for(fix: Fix, parts: Iterable[Fix]) -> Fix:
    return with_footprints(fix, (one for part in parts for one in footprints_of(part)))


def resting_on(fix: Fix, stretches: Iterable[Stretch]) -> Fix:
    """For a fix of one walk."""
    more = tuple(stretches)
    own = footprints_of(fix)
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
