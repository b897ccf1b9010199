"""Where something happened: the site, and the calls, loops and conditions that led there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from xlalint.source.tree import Site


@dataclass(eq=False, slots=True)
class Call:
    """One activation. `implicit` calls are made by a library, and `site` is the user's call."""

    site: Site
    name: str
    implicit: bool = False
    function: object = None
    decorates: object = None  # on the way into a decorator's wrapper; `site` is the decorator

    @property
    def is_synthetic(self) -> bool:
        """Made by the analysis itself, to look at a function that nothing calls."""
        return type(self.site.node).__name__ == "FunctionDef"


class LoopKind(Enum):
    """What a loop goes over."""

    COUNT = auto()  # a range, or a `while`
    DATA = auto()
    DEVICE_LOADER = auto()
    STRUCTURE = auto()  # layers, parameters or the entries of a dict: the parts of one step
    SWEEP = auto()  # a written-out list of settings
    UNKNOWN = auto()


@dataclass(eq=False, slots=True)
class Loop:
    """One run of a loop, with what happened in it. Times are in `Timeline.now`."""

    place: Place
    over: LoopKind
    began: int
    first_op: int
    trips: int | None = None
    unrolled: bool = False  # each of its passes is walked
    in_network: bool = False  # or in a compiled region
    at_top_level: bool = False
    # In this loop and not in an inner one, apart from those over a STRUCTURE:
    own_barrier: bool = False
    trains: Place | None = None
    # Anywhere in this loop:
    inner_barrier: bool = False
    inner_training: bool = False
    unsure: bool = False  # something unresolved may be a barrier
    blurred: bool = False  # or a wait
    waits: bool = False
    uploads: bool = False
    places_network: bool = False
    runs_network: bool = False
    backpropagates: bool = False
    draws: Place | None = None
    carries: Place | None = None
    collects: Place | None = None
    read: Place | None = None

    @property
    def site(self) -> Site:
        return self.place.site

    @property
    def outer(self) -> list[Loop]:
        return [one.loop for one in self.place.iterations]

    @property
    def has_barrier(self) -> bool:
        return self.own_barrier or self.inner_barrier

    @property
    def takes_steps(self) -> bool:
        return self.over not in (LoopKind.STRUCTURE, LoopKind.SWEEP) and self.trips != 1


@dataclass(eq=False, slots=True)
class Iteration:
    """One time through a loop, counted from 0. Two passes stand for any number."""

    loop: Loop
    number: int
    first_op: int
    outer_guards: int


class DependsOn(Enum):
    """What an undecided condition depends on."""

    OTHER = auto()
    STEP = auto()
    RANK = auto()
    RANK_AND_OTHER = auto()
    RANK_AND_STEP = auto()

    def __and__(self, other: DependsOn) -> DependsOn:
        """Of a condition that is made of two."""
        low, high = sorted((self, other), key=lambda kind: kind.value)
        if high.value < DependsOn.RANK.value or low is high:
            return high
        return (
            DependsOn.RANK_AND_STEP
            if low is DependsOn.STEP or high is DependsOn.RANK_AND_STEP
            else DependsOn.RANK_AND_OTHER
        )


def widest(kinds: Iterable[DependsOn]) -> DependsOn:
    return max(kinds, key=lambda kind: kind.value, default=DependsOn.OTHER)


class Guard(NamedTuple):
    """An undecided condition that must hold, or fail, for a place to be reached."""

    site: Site
    depends_on: DependsOn
    passed: bool = True
    is_setting: bool = False


class Place(NamedTuple):
    """`implicit` means inside a library, and `site` is then the user's call to it."""

    site: Site
    calls: tuple[Call, ...]
    iterations: tuple[Iteration, ...]
    guards: tuple[Guard, ...]
    implicit: bool

    @property
    def step(self) -> Iteration | None:
        """The pass of the innermost loop that takes steps."""
        return next((one for one in reversed(self.iterations) if one.loop.takes_steps), None)

    @property
    def on_some_ranks(self) -> bool:
        return any(guard.depends_on.value >= DependsOn.RANK.value for guard in self.guards)

    def in_every(self, step: Iteration) -> bool:
        """Whether some process gets here in each pass of that loop."""
        guards = self.guards[step.outer_guards :]
        return all(guard.depends_on is DependsOn.RANK or guard.is_setting for guard in guards)

    def in_few(self, step: Iteration) -> bool:
        """Whether it takes a certain count of that loop to get here."""
        return any(
            guard.depends_on in (DependsOn.STEP, DependsOn.RANK_AND_STEP)
            for guard in self.guards[step.outer_guards :]
        )

    def excludes(self, other: Place) -> bool:
        """Whether the two are on opposite sides of one test."""
        opposite = {guard._replace(passed=not guard.passed) for guard in self.guards}
        shared = min(len(self.iterations), len(other.iterations))
        same_pass = self.iterations[:shared] == other.iterations[:shared]
        return same_pass and not opposite.isdisjoint(other.guards)

    def is_other_choice(self, other: Place) -> bool:
        """Whether a test that does not count steps went one way here, and the other way there."""
        return any(
            ours.passed != theirs.passed and ours.site.node.deep_equals(theirs.site.node)
            for ours in self.guards
            if ours.depends_on is DependsOn.OTHER
            for theirs in other.guards
        )

    def is_same_code(self, other: Place) -> bool:
        """Whether it is the same node, reached through the same calls."""
        if self.site != other.site:
            return False
        return [call.site for call in self.calls] == [call.site for call in other.calls]

    def always_follows(self, earlier: Place) -> bool:
        """Whether it is in the same pass, and under no further condition."""
        same_pass = self.iterations[: len(earlier.iterations)] == earlier.iterations
        return same_pass and all(guard in earlier.guards for guard in self.guards)

    def seen_from(self, depth: int) -> Site:
        """The line that leads here, in the user's code that is so many calls deep."""
        for call in self.calls[depth:]:
            if not call.implicit:
                return call.site
        return self.site

    def seen_by(self, other: Place) -> Site:
        """The line that leads here, in the innermost function that the two places share."""
        return self.seen_from(self.shared_depth(other))

    def shared_depth(self, other: Place) -> int:
        depth = 0
        for ours, theirs in zip(self.calls, other.calls, strict=False):
            if ours is not theirs:
                break
            depth += 1
        return depth
