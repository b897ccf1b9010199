"""What the analysis found out. Rules read nothing else.

One line can have many facts: one for each call and each pass that reaches it. Lists of work hold
only what is certain, so an unresolved call empties them.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from xlalint.analysis.places import Iteration, Loop, Place
from xlalint.runtimes.torch.table import FORWARD
from xlalint.source.tree import ParsedFile, Site

if TYPE_CHECKING:
    from xlalint.analysis.state.history import History

Shape = tuple[int | None, ...]
FEW_OPS = 12


class Weight(Enum):
    """How much a piece of work amounts to."""

    VIEW = auto()  # a view or a cast
    FILL = auto()  # a factory whose tensor is small and constant
    FACTORY = auto()
    SCALAR = auto()  # arithmetic on single numbers
    LIGHT = auto()
    HEAVY = auto()  # a matrix product, a layer, a backward pass


@dataclass(eq=False, slots=True)
class Op:
    """One traced op. Two ops compile to the same thing if `op` and `shapes` agree."""

    place: Place
    weight: Weight
    op: Hashable
    shapes: tuple[Shape | None, ...] = ()
    in_network: bool = False
    network: object = None  # which one, if it is a whole run of one whose code is not followed
    updates_weights: bool = False

    def matches(self, other: Op) -> bool:
        is_bare = self.weight is Weight.LIGHT and not self.in_network
        if is_bare and len(self.shapes) != len(other.shapes):
            return False  # as `x + 1` and `x + y`
        return self.op == other.op and all(
            a is None or b is None or a == b
            for ours, theirs in zip(self.shapes, other.shapes, strict=False)
            for a, b in zip(ours or (), theirs or (), strict=False)
        )


def are_bare_ops(work: Sequence[Op], end: Place) -> bool:
    """Whether it is a few ops in a row, as in a micro-benchmark, with no network or option."""
    return len(work) <= FEW_OPS and not any(
        one.in_network or one.updates_weights or not one.place.always_follows(end) for one in work
    )


class ReadKind(Enum):
    SHOW = auto()  # printing, formatting, logging
    SCALAR = auto()  # leaves the tensor pending
    COPY = auto()
    TEST = auto()
    SHAPE = auto()  # an op whose output shape depends on the data
    CHECKPOINT = auto()
    HIDDEN = auto()  # a library's own, which its user cannot move


@dataclass(eq=False, slots=True)
class Read:
    place: Place
    kind: ReadKind
    operand: Site | None
    pending: Op | None  # the last computed work that this read has to run
    launched_by: Barrier | None  # the latest barrier, if it left this tensor in flight
    made_at: int  # when the tensor was made, in `Timeline.now`
    discarded: bool = False  # read only to force the work
    repeated_by: Barrier | None = None  # a later barrier that runs the same work again
    ends_timer: bool = False  # a timer in the same pass relies on it as its wait


class BarrierKind(Enum):
    EXPLICIT = auto()
    LOADER = auto()
    IMPLIED = auto()  # the edge of a compiled region, or part of a library call


@dataclass(eq=False, slots=True)
class Barrier:
    place: Place
    kind: BarrierKind
    launches: Sequence[Op] = ()  # computed work only
    previous: Barrier | None = None  # set if nothing that was traced since that one is pending
    missed: Sequence[Op] = ()  # traced since then, and read or dropped before this one
    may_launch: bool = False
    dispatches: bool = False  # `wait=True`
    builds_on_previous: bool = False  # its work uses what the barrier before it launched
    ends_set_up: bool = False  # it is the first, or data was uploaded since the one before
    callers_known: bool = True
    made_at: int = 0  # in `Timeline.now`
    next_op: int = 0  # in the ledger
    followers: list[Barrier | None] = field(default_factory=list)  # on each path; None for the end
    needed: bool = False  # by a wait, a read, a clock, a profiler span or an unresolved call
    awaited: bool = False
    timed: bool = False  # a clock is read before any more work is traced


@dataclass(eq=False, slots=True)
class Endpoint:
    """One end of a timer: the clock read, and the line where its user sees that end."""

    clock: Place
    site: Site


@dataclass(eq=False, slots=True)
class Drop:
    place: Place
    work: Sequence[Op]

    @property
    def is_bare(self) -> bool:
        """The result was never assigned to anything."""
        return type(self.place.site.statement).__name__ == "Expr"

    @property
    def in_network(self) -> bool:
        return any(call.name.endswith(f".{FORWARD}") for call in self.place.calls)


@dataclass(eq=False, slots=True)
class Timer:
    """Two clock reads whose difference is taken."""

    start: Endpoint
    stop: Endpoint
    work: Sequence[Op]  # computed in the region
    pending: Sequence[Op]  # the part of it that has not been launched at the stop
    in_flight: Sequence[Op]
    launched_by: Place | None
    only_dispatched: bool  # all that is in flight was "waited for" with `wait=True`
    dropped: Sequence[Drop]
    earlier: Sequence[Op]  # from before the start, and paid for in the region
    cold: Sequence[Op]  # run in the region for the first time
    loops: Sequence[Loop]  # that the region holds more than part of one pass of
    is_micro: bool  # it holds a few bare ops, so that each one is what it times
    sets_up: bool  # a network is moved to the device in the region
    saves: bool  # a checkpoint, or it waits for the other processes
    fetches: bool  # the region reads a tensor
    began: int  # in `Timeline.now`
    root: int  # timers with different ones are in different runs
    words: list[str]  # its names and labels, in lower case
    shown: list[Place] = field(default_factory=list)
    is_limit: bool = False  # compared with a threshold: a timeout, or a log-every-N-seconds
    is_rate: bool = False  # divided, or divided by
    first_sample_ignored: bool = False

    @property
    def step(self) -> Iteration | None:
        """The pass that it stops in, if it is taken again and again."""
        return self.stop.clock.step


@dataclass(eq=False)
class Facts:
    """All that was learnt from one entry file and the code that it reaches."""

    entry: ParsedFile
    history: History
    timers: list[Timer] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    barriers: list[Barrier] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    uses_xla: bool = False
    ran_away: Site | None = None  # a call whose tree was too large to walk
    silences: list[tuple[Site, str]] = field(default_factory=list)

    def extend(self, other: Facts) -> None:
        self.timers += other.timers
        self.reads += other.reads
        self.barriers += other.barriers
        self.loops += other.loops
        self.uses_xla |= other.uses_xla
        self.silences += other.silences
        self.ran_away = self.ran_away or other.ran_away
