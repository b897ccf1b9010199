"""How a number, a shape or some data changes from step to step, or from rank to rank."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import auto

from xlalint.analysis.events import Event, Iteration, Loop, Op, Place
from xlalint.models.enums import FastEnum
from xlalint.models.lowering import Baked, HostOp
from xlalint.source.tree import Site

FEW_VALUES = 4  # no more than so many shapes or positions compile once each, and are soon cached
_MAX_VARIATIONS = 8


class Cause(FastEnum):
    COUNTER = auto()  # a loop's own
    RUNNING_COUNT = auto()  # `position += 1`
    DRAW = auto()
    READ = auto()  # of a step's data
    LONGEST = auto()  # of the rows of a step's data
    ITEM = auto()  # a step's data itself, which may be anything
    LENGTH = auto()  # of that, which is as often a batch's size as a row's
    SHAPE = auto()  # of a tensor or a list, because of the numbers `behind` it
    GROWTH = auto()  # of a tensor or a list that each pass adds to
    SERIES = auto()  # an array of numbers that all differ
    OBJECT = auto()  # one that each pass makes anew
    RANK = auto()
    SHARD = auto()  # data that each rank has its own of


NUMBERS = frozenset({Cause.COUNTER, Cause.RUNNING_COUNT, Cause.DRAW, Cause.READ, Cause.LONGEST})
SHAPES = frozenset({Cause.SHAPE, Cause.GROWTH})
DATA = frozenset({Cause.ITEM, Cause.SHARD})
_UNDONE_ON_A_PATH = frozenset({Cause.GROWTH, Cause.RANK, Cause.SHARD})


@dataclass(eq=False, slots=True)
class Variation:
    """It changes with each pass of `loop`; or, without one, each time that `place` is reached."""

    cause: Cause
    place: Place
    loop: Loop | None = None
    is_bounded: bool = False  # it may take only a few values
    # A running count and a growth are not, until a later pass has built on this one.
    is_proven: bool = True
    behind: Variations = ()
    advice: str = ""
    by_rank: tuple[object, ...] | None = None  # its value on each of some ranks

    def changes_with(self, step: Iteration) -> bool:
        """Whether each pass of that loop has a new value."""
        if self.is_bounded or not self.is_proven or self.loop not in (None, step.loop):
            return False
        own = next((one for one in self.place.iterations if one.loop is step.loop), None)
        return own is not None and not self.place.in_few(own)


Variations = tuple[Variation, ...]


def merged(variations: Sequence[Variation]) -> Variations:
    """The latest from each origin."""
    if len(variations) < 2:
        return tuple(variations)
    latest = {}
    for one in variations:
        site = one.place.site  # which is slow to hash, as its nodes are
        latest[one.cause, id(site.statement), id(site.node), one.loop, one.is_bounded] = one
    return tuple(latest.values())[-_MAX_VARIATIONS:]


def on_either_path(ours: Variations, theirs: Variations) -> Variations:
    """A path that cuts a growth back, or reduces over the ranks, is there to be taken."""
    if ours == theirs:
        return ours
    shared = {one.cause for one in ours} & {one.cause for one in theirs}
    doubtful = _UNDONE_ON_A_PATH - shared
    return merged([one for one in (*ours, *theirs) if one.cause not in doubtful])


@dataclass(eq=False, slots=True)
class Bake(Event):
    """An op puts a value that may change into its graph. `site` is where that is written."""

    becomes: Baked
    site: Site
    variations: Variations
    advice: str
    by_call: bool = False  # of a compiled function


@dataclass(eq=False, slots=True)
class Fallback(Event):
    """An op has no lowering. `site` is its call, or the line that builds its layer."""

    name: str
    site: Site
    row: HostOp
    op: Op | None
