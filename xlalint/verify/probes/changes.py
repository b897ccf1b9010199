"""Compare each op with its earlier passes, to say why a graph is new."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .interface import SingleOpProbe

# What differed from the last graph.
SHAPE = "shape"
VALUE = "value"
COUNT = "count"
REBUILT = "rebuilt"

Shape = tuple[int, ...]
_MAX_REPEATS = 512  # of one line between two launches


class OpSite(NamedTuple):
    stack: int
    op: str


class ShapeLineage(NamedTuple):
    """What is known of a tensor, by its `id`."""

    shape: Shape
    makers: tuple[OpSite, ...]  # for each dimension, the op that decided its size
    born: int  # how many barriers had launched
    is_fresh: bool


@dataclass
class _Passes:
    """Of one op: the nth at its line since a launch."""

    inputs: Sequence[Shape]
    outputs: Sequence[Shape]
    values: Sequence[object]
    seen: set[object] = field(default_factory=set)
    hashes: tuple[object, object] | None = None  # of its inputs' graph, and of its outputs'


class OpCall(NamedTuple):
    site: OpSite
    key: tuple[OpSite, int]
    tensors: list[Any]
    shapes: list[Shape]
    values: list[object]
    has_new_values: bool
    graph: object  # the hash of its inputs, if it is on trial


class OpChange(NamedTuple):
    kind: str
    site: OpSite  # where it began, which may be an earlier op
    text: str
    arrived: Shape | None = None  # the new shape of an input that no op was seen to make


class GraphChanges:
    """For one thread. `host_makers` is shared, since a loader makes its batches on another."""

    def __init__(
        self,
        ops: SingleOpProbe,
        host_makers: dict[Shape, OpSite],
        report: Callable[[OpChange], None],
    ) -> None:
        self._ops, self._host_makers, self._report = ops, host_makers, report
        self.lineages: dict[int, ShapeLineage] = {}
        self._passes: dict[tuple[OpSite, int], _Passes] = {}
        self._repeats: Counter[OpSite] = Counter()
        self._repeats_seen: dict[OpSite, list[int]] = {}
        self._tried: set[OpSite] = set()
        self._reported: set[OpSite] = set()

    def lineage(self, tensor: Any) -> ShapeLineage | None:
        known = self.lineages.get(id(tensor))
        return known if known and known.shape == self._ops.shape(tensor) else None

    def before(self, site: OpSite, arguments: object, tries: bool) -> OpCall:
        """Most numbers are inputs of the graph. With `tries`, the runtime is asked of each."""
        tensors, values = [], []
        for item in flattened(arguments):
            if (number := self._ops.as_number(item)) is not None:
                values.append(number)
            elif self._ops.is_tensor(item):
                tensors.append(item)
        key, graph = (site, self._repeats[site]), None
        self._repeats[site] += 1
        last = self._passes.get(key)
        has_new_values = bool(last and last.values != values)
        if tries and has_new_values and site not in self._tried:
            self._tried.add(site)
            graph = self._ops.graph_hash(tensors)
        return OpCall(
            site, key, tensors, [*map(self._ops.shape, tensors)], values, has_new_values, graph
        )

    def after(self, call: OpCall, results: list[Any], born: int, is_fresh: bool) -> None:
        # An assignment has no result, and the size of what it writes is that of its slices.
        shapes = [*map(self._ops.shape, results)] or [_extents(call.values)]
        last, cause = self._passes.get(call.key), None
        signature = (*call.shapes, None, *shapes)
        if last is None:
            last = _Passes(call.shapes, shapes, call.values)
            if call.key[1] < _MAX_REPEATS:
                self._passes[call.key] = last
        elif last.inputs != call.shapes or last.outputs != shapes:
            change = self._shape_change(call, last, shapes, is_slice=not results)
            cause = change.site
            if signature not in last.seen:
                self._say(change)
        elif call.graph is not None:
            self._try_values(call, last, results or call.tensors[:1])
        for index, (result, shape) in enumerate(zip(results, shapes, strict=False)):
            old = last.outputs[index] if index < len(last.outputs) else ()
            makers = self._makers(call, shape, old, cause)
            self.lineages[id(result)] = ShapeLineage(shape, makers, born, is_fresh)
        last.inputs, last.outputs, last.values = call.shapes, shapes, call.values
        last.seen.add(signature)

    def note_launch(self) -> None:
        for site, repeats in self._repeats.items():
            seen = self._repeats_seen.setdefault(site, [])
            if seen and repeats not in seen and not self._reported:
                self._say(OpChange(COUNT, site, f"it ran {seen[-1]} times, now {repeats}"))
            seen[:] = [*(each for each in seen if each != repeats), repeats]
        self._repeats.clear()
        self._tried.clear()
        self._reported.clear()

    def _say(self, change: OpChange) -> None:
        if change.site not in self._reported:
            self._reported.add(change.site)
            self._report(change)

    def _shape_change(
        self, call: OpCall, last: _Passes, shapes: list[Shape], is_slice: bool
    ) -> OpChange:
        if len(last.inputs) == len(call.shapes):
            for tensor, old, new in zip(call.tensors, last.inputs, call.shapes, strict=True):
                if old != new:
                    axis, text = difference(old, new)
                    known = self.lineage(tensor)
                    maker = known.makers[axis] if known and new else self._host_makers.get(new)
                    return OpChange(SHAPE, maker or call.site, text, None if maker else new)
        for old, new in zip(last.outputs, shapes, strict=False):
            if old != new:
                axis, text = difference(old, new)
                if is_slice and len(old) == len(new):
                    text = f"a slice's length was {old[axis]}, now {new[axis]}"
                return OpChange(SHAPE, call.site, text)
        before, now = len(last.inputs) + len(last.outputs), len(call.shapes) + len(shapes)
        return OpChange(SHAPE, call.site, f"it had {before} tensors, now {now}")

    def _makers(
        self, call: OpCall, shape: Shape, old: Shape, cause: OpSite | None
    ) -> tuple[OpSite, ...]:
        """A size that follows from a changed one has the same cause, as after a convolution."""
        inherited: dict[int, OpSite] = {}
        for tensor, its_shape in zip(call.tensors[::-1], call.shapes[::-1], strict=True):
            if (known := self.lineages.get(id(tensor))) and known.shape == its_shape:
                inherited.update(zip(its_shape, known.makers, strict=True))
            elif maker := self._host_makers.get(its_shape):
                inherited.update(dict.fromkeys(its_shape, maker))
        return tuple(
            cause if cause and old[axis : axis + 1] != (size,) else inherited.get(size, call.site)
            for axis, size in enumerate(shape)
        )

    def _try_values(self, call: OpCall, last: _Passes, results: list[Any]) -> None:
        """The same graph went in, and another came out: the op has baked its number in."""
        before, last.hashes = last.hashes, (call.graph, self._ops.graph_hash(results))
        if before and before[0] == call.graph and before[1] != last.hashes[1]:
            pairs = zip(last.values, call.values, strict=False)
            old, new = next(((a, b) for a, b in pairs if a != b), (last.values, call.values))
            name = self._ops.name_number(call.site.op)
            self._say(OpChange(VALUE, call.site, f"{name} was {_spelt(old)}, now {_spelt(new)}"))


def flattened(value: object) -> Iterator[object]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from flattened(item)
    else:
        yield value


def difference(old: Shape, new: Shape) -> tuple[int, str]:
    if len(old) != len(new):
        return 0, f"the shape was {list(old)}, now {list(new)}"
    axis = next(axis for axis, size in enumerate(new) if size != old[axis])
    return axis, f"dimension {axis} was {old[axis]}, now {new[axis]}"


def _extents(values: Sequence[object]) -> Shape:
    slices = (value for value in values if isinstance(value, slice))
    return tuple(abs((each.stop or 0) - (each.start or 0)) for each in slices)


def _spelt(value: object) -> str:
    if isinstance(value, slice):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop))
    return f"{value:.6g}" if isinstance(value, float) else str(value)
