"""The value of a variable where two paths meet, and the containers that depend on that.

The XLA side wins, since a finding only has to hold on some plausible path.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable

from xlalint.analysis.places import LoopKind, widest
from xlalint.analysis.state.store import Cell
from xlalint.analysis.state.values import (
    UNBOUND,
    Constant,
    Deferred,
    Device,
    Duration,
    External,
    Instance,
    Items,
    Lineage,
    Mapping,
    Network,
    Reading,
    Sequence,
    Stream,
    Tensor,
    Unknown,
    Value,
    Zipped,
    is_host_data,
    names_accelerator,
)

MAX_ITEMS = 16
_MAX_TIMERS = 32
_MAX_DEPTH = 4  # a container may hold itself


def variable(value: Value = UNBOUND) -> Cell[Value]:
    return Cell(value, join)


def sequence(
    values: Iterable[Value], *, exact: bool = True, kind: type = list, over: LoopKind | None = None
) -> Sequence:
    return Sequence(Cell(bounded(Items(tuple(values), exact)), _join_items), kind, over)


def mapping(entries: dict[object, Value]) -> Mapping:
    return Mapping(Cell(entries, _join_entries))


def bounded(items: Items) -> Items:
    """Fold the middle of a long list into one sample."""
    values = items.values
    if len(values) <= (MAX_ITEMS if items.exact else 4):
        return items
    return Items((values[0], join_all(values[1:-1]), values[-1]), exact=False)


def join_all(values: Iterable[Value]) -> Value:
    joined = functools.reduce(join, values, UNBOUND)
    return Unknown() if joined is UNBOUND else joined


def durations(values: Iterable[Value]) -> Duration | None:
    timers = {timer: None for one in values if type(one) is Duration for timer in one.timers}
    return Duration(tuple(timers)[:_MAX_TIMERS]) if timers else None


def join(a: Value, b: Value, depth: int = 0) -> Value:
    if a is b or b is UNBOUND:
        return a
    if a is UNBOUND:
        return b
    if type(a) is type(b) and (same := _join_alike(a, b, depth)):
        return same
    if isinstance(a, Deferred) or isinstance(b, Deferred):
        return Deferred(lambda: join(_forced(a), _forced(b)))
    ours, theirs = _interest(a), _interest(b)
    if ours != theirs and (max(ours, theirs) > 1 or min(ours, theirs) < 0):
        winner = a if ours > theirs else b
        if max(ours, theirs) > 0:
            return winner
    if ours == theirs == 2:
        return a
    depends_on = [one.depends_on for one in (a, b) if isinstance(one, Unknown)]
    return Unknown(
        is_data=is_host_data(a) and is_host_data(b) and not isinstance(a, External),
        depends_on=widest(depends_on),
    )


def _forced(value: Value) -> Value:
    return value.force() if isinstance(value, Deferred) else value


def _interest(value: Value) -> int:
    """Above 1 beats anything lower, and 1 beats only None."""
    if isinstance(value, Constant):
        if names_accelerator(value):
            return 4
        return -1 if value.value is None else 0
    if isinstance(value, Unknown):
        return 0
    if isinstance(value, Device):
        return 5 if value.is_accelerator else 1
    if isinstance(value, Tensor):
        return 5 if value.on_device else 1
    if isinstance(value, Stream) and value.over is LoopKind.DEVICE_LOADER:
        return 5
    if isinstance(value, Zipped):
        return max(map(_interest, value.sources), default=1)
    if isinstance(value, Reading | Duration):
        return 3
    if isinstance(value, Network) or (isinstance(value, Instance) and value.network):
        return 2
    return 1


def _join_alike(a: Value, b: Value, depth: int) -> Value | None:
    if isinstance(a, Constant) and isinstance(b, Constant):
        return a if a.value == b.value else None
    if isinstance(a, External) and isinstance(b, External):
        return a if a.name == b.name else None
    if isinstance(a, Unknown) and isinstance(b, Unknown):
        return a if a.kind and a.kind == b.kind else None
    if isinstance(a, Instance) and isinstance(b, Instance):
        return a if a.cls is b.cls else None
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return _join_tensors(a, b)
    if isinstance(a, Stream) and isinstance(b, Stream):
        return a if a.over is b.over else None
    if isinstance(a, Zipped) and isinstance(b, Zipped):
        return max(a, b, key=_interest)
    if isinstance(a, Reading) and isinstance(b, Reading):
        return _join_readings(a, b)
    if isinstance(a, Duration):
        return durations((a, b))
    if depth < _MAX_DEPTH and isinstance(a, Sequence) and isinstance(b, Sequence):
        items = _join_items(a.items.value, b.items.value, depth + 1)
        return Sequence(Cell(items, _join_items), a.kind, a.over, a.made_at)
    if depth < _MAX_DEPTH and isinstance(a, Mapping) and isinstance(b, Mapping):
        return mapping(_join_entries(a.entries.value, b.entries.value, depth + 1))
    return None


def _join_readings(a: Reading, b: Reading) -> Reading:
    earlier, later = sorted((a, b), key=lambda reading: reading.snapshot.now)
    replaced = earlier.replaced or (earlier if earlier.place.site != later.place.site else None)
    return dataclasses.replace(later, replaced=later.replaced or replaced)


def _join_tensors(a: Tensor, b: Tensor) -> Tensor:
    if not (a.on_device and b.on_device):
        return b if b.on_device else a
    a.unshared = b.unshared = False
    return Tensor(
        True,
        Cell(a.lineage.value | b.lineage.value, Lineage.__or__),
        max(a.made_at, b.made_at),
        a.shape if a.shape == b.shape else None,
        boolean=a.boolean and b.boolean,
        maybe_container=a.maybe_container or b.maybe_container,
        from_unknown=a.from_unknown and b.from_unknown,
        shared=a.shared if a.shared is b.shared else None,
        network=a.network or b.network,
    )


def _join_items(a: Items, b: Items, depth: int = 0) -> Items:
    if a.exact and b.exact and len(a.values) == len(b.values):
        return Items(tuple(join(x, y, depth) for x, y in zip(a.values, b.values, strict=True)))
    return bounded(Items(tuple(dict.fromkeys(a.values + b.values)), exact=False))


def _join_entries(
    a: dict[object, Value], b: dict[object, Value], depth: int = 0
) -> dict[object, Value]:
    joined = {key: join(a.get(key, UNBOUND), b.get(key, UNBOUND), depth) for key in {**a, **b}}
    # A setting that only one path gives is not the setting.
    for key in a.keys() ^ b.keys():
        if isinstance(joined[key], Constant):
            joined[key] = join(joined[key], Unknown(is_data=True))
    return joined
