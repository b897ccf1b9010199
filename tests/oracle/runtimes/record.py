"""What JAX or MLX did with one program. Nothing here comes from the analysis.

Moments count events. What never happened has the moment `NEVER`. Rows are innermost call first.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field

NEVER = math.inf
Rows = tuple[int, ...]


@dataclass(eq=False)
class Work:
    """On JAX, one run of an executable. On MLX, what one expression added to the graph."""

    made: int
    is_heavy: bool  # more than set-up, or arithmetic on scalars
    launched: float = NEVER
    awaited: float = NEVER
    dropped: float = NEVER  # when the last array that needed it was let go, with it still pending
    dropped_at: frozenset[int] = frozenset()
    rows: Rows = ()
    is_first: bool = False  # JAX had to compile it


@dataclass(eq=False)
class Build:
    """One call of `jax.jit`, `mx.compile` or the like."""

    moment: int
    rows: Rows
    function: object  # the same key for the same function


@dataclass(eq=False)
class Compile:
    """On JAX, a new executable. On MLX, a new trace of a compiled function."""

    moment: int
    rows: Rows
    build: Build | None  # None if it is op by op
    shapes: tuple = ()
    constants: tuple = ()  # the arguments that are no arrays
    traces_program: bool = False
    outputs: list[Work] = field(default_factory=list)  # MLX makes kernels when these first run


@dataclass(eq=False)
class Clock:
    moment: int
    row: int
    is_traced: bool


@dataclass(eq=False)
class Timer:
    start: Clock
    stop: Clock
    is_averaged: bool = False

    def holds(self, moment: float) -> bool:
        return self.start.moment < moment < self.stop.moment


@dataclass(eq=False)
class Loop:
    """One run of a loop. It has an edge before each pass, and one after the last."""

    row: int
    edges: list[int] = field(default_factory=list)

    @property
    def passes(self) -> list[range]:
        return list(itertools.starmap(range, itertools.pairwise(self.edges)))

    def holds(self, moment: int) -> bool:
        return self.edges[0] < moment < self.edges[-1]


@dataclass
class Record:
    work: list[Work] = field(default_factory=list)
    compiles: list[Compile] = field(default_factory=list)
    timers: list[Timer] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    updates: list[int] = field(default_factory=list)  # of an MLX optimizer
