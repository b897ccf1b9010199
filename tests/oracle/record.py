"""What the runtime did with one program. Nothing here comes from the analysis."""

from __future__ import annotations

from dataclasses import dataclass, field

# For each row that tests a tensor, which way it goes, time after time.
Outcomes = dict[int, tuple[bool, ...]]


@dataclass(eq=False)
class Work:
    """One op that left a node in the lazy graph. Times count events."""

    node: str  # the runtime's name for it, such as `aten::mm`
    function: str
    traced: int
    is_scalar: bool = False
    launches: list[Launch] = field(default_factory=list)
    died: int | None = None  # when the last tensor that needed it was let go
    died_at: frozenset[int] = frozenset()  # the rows that were running then

    @property
    def is_upload(self) -> bool:
        """Only the upload of a single number leaves a node."""
        return self.function == "to"

    @property
    def is_computed(self) -> bool:
        """It comes neither from a factory nor from an upload."""
        return self.function not in ("ones", "rand", "to")

    def launched_by(self, moment: int) -> bool:
        return any(launch.moment < moment for launch in self.launches)

    def ready_by(self, moment: int) -> bool:
        return any(launch.awaited_by(moment) for launch in self.launches)

    def dropped_by(self, moment: int) -> bool:
        return not self.launches and self.died is not None and self.died < moment


@dataclass(eq=False)
class Launch:
    """One graph that was handed to the device."""

    moment: int
    work: list[Work]
    nodes: int
    graph: str  # the runtime's hash of it
    is_new: bool  # this program has not launched the same graph before
    dispatched: int | None = None  # when a call with `wait=True` first covered it
    awaited: int | None = None  # when the host first waited for it

    def awaited_by(self, moment: int) -> bool:
        return self.awaited is not None and self.awaited < moment

    def dispatched_by(self, moment: int) -> bool:
        return self.dispatched is not None and self.dispatched < moment


@dataclass(eq=False)
class Event:
    moment: int
    row: int
    launches: list[Launch] = field(default_factory=list)

    @property
    def launched(self) -> list[Work]:
        return [work for launch in self.launches for work in launch.work]

    @property
    def computed(self) -> list[Work]:
        return [work for work in self.launched if work.is_computed]


@dataclass(eq=False)
class Read(Event):
    """A call during which data came back from the device."""

    function: str = ""
    source: Launch | None = None  # the earlier launch that made the tensor
    stalled: bool = False  # that launch was still in flight
    in_closure: bool = False


@dataclass(eq=False)
class Barrier(Event):
    maker: str = "call"  # or "step", "loader" or "optimizer"
    runs_closures: bool = False


@dataclass(eq=False)
class Wait(Event):
    """`wait_device_ops`, or `unlazy` with what it launched."""


@dataclass(eq=False)
class Clock(Event):
    pending: frozenset[Work] = frozenset()


@dataclass(eq=False)
class Pass(Event):
    """A `for` line was reached."""

    pending_nodes: int = 0


@dataclass(eq=False)
class Loop:
    """One run of a loop. Its last `Pass` is the one that finds it exhausted."""

    passes: list[Pass]
    over_batches: bool

    def holds(self, event: Event) -> bool:
        return self.passes[0].moment < event.moment < self.passes[-1].moment


@dataclass
class Record:
    work: list[Work] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    timers: list[tuple[Clock, Clock]] = field(default_factory=list)

    def between(self, first: Event, last: Event) -> list[Event]:
        return [event for event in self.events if first.moment < event.moment < last.moment]

    def loop_around(self, event: Event) -> Loop | None:
        """The innermost one."""
        return next((loop for loop in reversed(self.loops) if loop.holds(event)), None)

    def work_between(self, first: Event, last: Event) -> list[Work]:
        return [work for work in self.work if first.moment < work.traced < last.moment]
