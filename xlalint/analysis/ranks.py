"""Values that differ from rank to rank, and the tests that are made of them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import libcst as cst

from xlalint.analysis.control import RANKS, DependsOn, RankSplit
from xlalint.analysis.events import Departure
from xlalint.analysis.machine import Machine
from xlalint.analysis.state.values import (
    Constant,
    Duration,
    Sequence,
    Unknown,
    Value,
    host_data,
    variations,
)
from xlalint.analysis.variation import Cause, Variation, Variations

_RANK, _SHARD = (Cause.RANK,), (Cause.SHARD,)
Operation = Callable[[Any, Any], object]


def rank(m: Machine, node: cst.CSTNode, *, is_master: bool = False) -> Unknown:
    m.facts.history.has_ranks = True
    values = tuple(one == 0 if is_master else one for one in RANKS)
    return host_data(DependsOn.RANK, (Variation(Cause.RANK, m.place(node), by_rank=values),))


def shard(m: Machine, node: cst.CSTNode) -> Variations:
    m.facts.history.has_ranks = True
    return (Variation(Cause.SHARD, m.place(node)),)


def chosen_by(*values: Value) -> Variations:
    """Of data that was picked or computed with these."""
    found = variations(_RANK, *values)
    return tuple(dataclasses.replace(one, cause=Cause.SHARD, by_rank=None) for one in found)


def _on_each_rank(value: Value) -> tuple[object, ...] | None:
    if isinstance(value, Constant):
        return (value.value,) * len(RANKS)
    if isinstance(value, Sequence):
        items, exact = value.items.value
        listed = [one.value for one in items if isinstance(one, Constant)]
        return (listed,) * len(RANKS) if exact and len(listed) == len(items) else None
    return next((one.by_rank for one in variations(_RANK, value)), None)


def of_operation(operation: Operation | None, left: Value, right: Value) -> Variations:
    """Worked out for each rank, if the other operand is known. What all agree on does not vary."""
    found = variations(_RANK, left, right)[:1]
    if not found:
        return ()
    ours, theirs = _on_each_rank(left), _on_each_rank(right)
    if not (operation and ours and theirs):
        return (dataclasses.replace(found[0], by_rank=None),)
    try:
        values = tuple(map(operation, ours, theirs))
    except (TypeError, ArithmeticError):
        return ()
    return (dataclasses.replace(found[0], by_rank=values),) if len({*values}) > 1 else ()


def of_comparison(
    m: Machine, node: cst.CSTNode, test: Operation, left: Value, right: Value, *, is_equality: bool
) -> Variations:
    """`rank < limit` may hold on all ranks, and `rank == chosen` cannot."""
    found = tuple(one for one in of_operation(test, left, right) if one.by_rank or is_equality)
    if m.facts.history.has_ranks and Duration in (type(left), type(right)):
        return found + shard(m, node)  # no two ranks have the same clock
    return found + variations(_SHARD, left, right)


def split_by(value: Value) -> RankSplit | None:
    """How the truth of a value differs."""
    if not getattr(value, "varies", ()):
        return None
    for one in variations(_RANK, value) + variations(_SHARD, value):
        if not one.by_rank:
            return RankSplit(one.place.site, None)
        ranks = frozenset(at for at in RANKS if one.by_rank[at])
        if 0 < len(ranks) < len(RANKS):
            return RankSplit(one.place.site, ranks)
    return None


def of_split(m: Machine, split: RankSplit | None) -> Variations:
    """The reverse, for a test whose answer is kept."""
    if not split:
        return ()
    values = tuple(one in split.ranks for one in RANKS) if split.ranks else None
    cause = Cause.RANK if values else Cause.SHARD
    return (Variation(cause, m.place_at(split.origin), by_rank=values),)


def combined(left: RankSplit | None, right: RankSplit | None, *, both: bool) -> RankSplit | None:
    """Of `and`, or of `or`."""
    if not (left and right):
        return left or right
    if not (left.ranks and right.ranks):
        return RankSplit(left.origin, None)
    ranks = left.ranks & right.ranks if both else left.ranks | right.ranks
    return RankSplit(left.origin, ranks) if 0 < len(ranks) < len(RANKS) else None


def flag_set_here(m: Machine, value: Value) -> Value:
    """A flag that only some ranks raise differs as their test does."""
    if not (isinstance(value, Constant) and value.value is True):
        return value
    for guard in m.guards[m.frame.guards :]:
        if guard.split:
            split = RankSplit(guard.split.origin, guard.ranks)
            return host_data(guard.depends_on, of_split(m, split))
    return value


def note_departure(m: Machine, node: cst.CSTNode, split: RankSplit | None = None) -> None:
    """The innermost loop ends here: if that test says so, or else under the tests around it."""
    if m.iterations:
        step = m.iterations[-1]
        splits = (split, *(guard.split for guard in m.guards[step.outer_guards :]))
        if found := next(filter(None, splits), None):
            m.timeline.note(Departure(m.place(node), step.loop, found))
