"""What leads to a piece of code: calls, conditions, kinds of loop and enclosing regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from xlalint.models.enums import FastEnum, FastFlag
from xlalint.source.tree import Site


@dataclass(eq=False, slots=True)
class Call:
    """One activation. `implicit` calls are made by a library, and `site` is the user's call."""

    site: Site
    name: str
    implicit: bool = False
    function: object = None
    decorates: object = None  # on the way into a decorator's wrapper; `site` is the decorator
    of_network: bool = False  # it is a network's method
    gives_tensors: bool = False  # on the device; set once it has returned

    @property
    def is_synthetic(self) -> bool:
        """Made by the analysis itself, to look at a function that nothing calls."""
        return type(self.site.node).__name__ == "FunctionDef"


class LoopKind(FastEnum):
    """What a loop goes over."""

    COUNT = auto()  # a range, or a `while`
    DATA = auto()
    DEVICE_LOADER = auto()
    STRUCTURE = auto()  # layers, parameters or the entries of a dict: the parts of one step
    SWEEP = auto()  # a written-out list of settings
    UNKNOWN = auto()


class DependsOn(IntEnum):
    """Of a value or a condition that is not known."""

    OTHER = auto()
    STEP = auto()
    RANK = auto()
    RANK_AND_OTHER = auto()
    RANK_AND_STEP = auto()

    def together_with(self, other: DependsOn) -> DependsOn:
        """Of a condition that is made of two."""
        low, high = sorted((self, other))
        if high < DependsOn.RANK or low is high:
            return high
        on_step = low is DependsOn.STEP or high is DependsOn.RANK_AND_STEP
        return DependsOn.RANK_AND_STEP if on_step else DependsOn.RANK_AND_OTHER


def widest(kinds: Sequence[DependsOn]) -> DependsOn:
    return max(kinds) if kinds else DependsOn.OTHER


RANKS = range(8)  # these stand for any number


class RankSplit(NamedTuple):
    """A test is seen to differ by rank, because of `origin`. It holds on `ranks`, if known."""

    origin: Site
    ranks: frozenset[int] | None

    def negated(self) -> RankSplit:
        return RankSplit(self.origin, self.ranks and frozenset(RANKS) - self.ranks)


class Guard(NamedTuple):
    """An undecided condition that must hold, or fail, for a place to be reached."""

    site: Site
    depends_on: DependsOn
    passed: bool = True
    is_setting: bool = False
    split: RankSplit | None = None  # `depends_on` may be a guess from a name, and this never is

    @property
    def ranks(self) -> frozenset[int] | None:
        """Those that it lets through, if it differs by rank and that is known."""
        split = self.split
        return (split if self.passed else split.negated()).ranks if split else None


class Inside(FastFlag):
    NOTHING = 0
    NETWORK = auto()  # a forward pass
    CLOSURE = auto()  # a step closure
    OTHER_THREAD = auto()
    COMPILED = auto()  # a region that is launched as one graph
    SPAN = auto()  # of a profiler, which a barrier would end
    TRACE = auto()  # a function that runs only while it is compiled
    COMPILER = auto()  # code that one rewrites by rules of its own, so nothing in it is reported
