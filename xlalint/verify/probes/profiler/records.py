"""The records of a profile. They all belong to one target, and each rank's come in order."""

from __future__ import annotations

from dataclasses import dataclass

from ..protocol import Observation, Sample

TARGET = 0

# A path, a function's name, then the first line and column and the last, as `ast` counts them.
# Before Python 3.11 the columns are -1.
CodePlace = tuple[str, str, int, int, int, int]

# What an activity is.
BARRIER = "barrier"
LAUNCH = "launch"  # of some work alone, as by a compiled function
CALL = "call"  # of a compiled function, on a runtime that compiles whole functions
WAIT = "wait"
READ = "read"
FALLBACK = "fallback"
UNPLACED = "unplaced"  # a launch or a trip to the host, some time before this line
UPDATE = "update"  # an optimizer's step
FEED = "feed"  # an upload or the choice of a token, after heavy work
CLOCK = "clock"
WORK = "work"  # the first op after a clock was read


@dataclass
class StackSeen(Observation):
    """Comes before the first record that has its number, which holds for the whole process."""

    number: int
    frames: list[CodePlace]  # the user's, outermost first
    library: CodePlace | None  # the line that the last of those led to
    roles: list[str]  # of the runtime's frames on the way


@dataclass
class Activity(Sample):
    """`traced` and the four counts after `watched` are since the rank's last activity."""

    kind: str
    stack: int
    watched: bool  # ops were being followed, so the counts are whole
    computed: int
    heavy: int
    drawn: int  # tensors from factories
    placed: int  # parameters that were uploaded
    op: str = ""
    how: str = ""  # for a read, its `interface.OpKind`
    graph_size: int = 0  # of what it compiled
    pending: int = 0  # at a clock, the live tensors that were not launched
    age: int = -1  # of the tensor that was read, in launches by barriers, if that is known
    is_fresh: bool = False  # that tensor came straight from a factory
    waits_for_dispatch: bool = False
    reading: int = 0  # a clock's serial number
    is_traced: bool = False  # the clock was read in a function that was being traced
    # The rest are for a runtime with no barriers.
    waits: bool = False  # it returned only when the work so far was done
    launched_op: str = ""  # the launch was of this op, outside any compiled function
    earlier_run: int = 0  # at a clock, the ops that the last one found pending, and that have run
    piled_up: int | None = None  # the nodes that it left pending, if they were counted


@dataclass
class ActivityBegan(Observation):
    """Of one that may compile. The program may be stopped before that is over."""

    kind: str
    stack: int
    began: float
    traced: int


@dataclass
class HostShape(Observation):
    """A process with no device, such as a loader's worker, has first made this shape."""

    stack: int
    shape: list[int]


@dataclass
class Lap(Observation):
    """The program took one reading of a clock from another."""

    start: int
    stop: int
    stack: int


@dataclass
class GraphChange(Observation):
    """An op was traced as it never had been before."""

    kind: str  # one of those in `changes`
    stack: int  # where the change began, which may be an earlier op
    op: str
    text: str  # such as "dimension 1 was 17, now 18"
    arrived: list[int] | None  # the shape, if it came from no op that this process saw


@dataclass
class ResultFreed(Observation):
    """A result was freed while pending, and no op had used it."""

    stack: int
    heavy: bool
    reading: int = 0  # the last of the clock before it was traced
