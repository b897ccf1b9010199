"""What the verifier tells a replayed program, and the records that come back.

Times are seconds on the wall clock, as in the runtime's own metrics.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

PLAN_VARIABLE = "XLALINT_VERIFY_PLAN"
REAPER_VARIABLE = "XLALINT_VERIFY_REAPER"  # its pid, which it sets itself
PACKAGE = "_xlalint_probes"
RUNTIMES = "runtimes"  # the folder in that package to which the runtimes' probes are copied
LONE_RANKS = 2  # how many ranks a program that runs alone is told that there are

ProbeId = tuple[int, str]  # a target's number, and the role of one of its places

# What a target watches. Each is also the role of the place whose passes are sampled.
TIMER = "timer"  # as a role: one call or `with` item that both starts and stops a timer
READ = "read"
BARRIER = "barrier"
LOOP = "loop"
OP = "op"
COLLECTIVE = "collective"  # a call that is one, or a read that may launch one

CALL = "call"  # how the role of each call that leads to a finding begins

# Roles that only the verifier has, beside those of `xlalint.rule.Role`.
DECORATOR = "decorator"
START_GUARD = "start_guard"  # the test of an `if` that may keep some ranks from the start
STOP_GUARD = "stop_guard"
OUTERMOST = "outermost"  # the top-level loop, after which a line cannot run again

# How a target is corrected.
IN_PLACE = "in_place"
AT_GUARDS = "at_guards"  # launch and wait where every rank passes, not at the clock
FINAL_FLUSH = "final_flush"  # leave a loop as written, then run the graph that it has piled up


@dataclass
class AstSpan:
    """A span in the terms of `ast`: lines from 1, and columns in UTF-8 bytes from 0."""

    path: str
    start: tuple[int, int]
    end: tuple[int, int]


@dataclass(frozen=True)
class Watch:
    """How the probes follow one kind of finding."""

    subject: str  # TIMER, READ, BARRIER, LOOP, OP or COLLECTIVE
    each_repeat: bool = False  # under `timeit`, each repeat is a sample and not the whole call
    corrects_stop: bool = True  # a timer's correction waits at its stop as well as its start
    notes_busy: bool = False  # whether the device was busy at a read, which is slow to find out
    follows_backward: bool = False  # an op is also watched in the backward pass


@dataclass
class Target:
    """One finding. Its number is its index in the plan."""

    watch: Watch
    places: dict[str, AstSpan]
    calls: int  # the most passes of the timer, read or barrier to record
    steps: int  # the most passes of its loop
    correction: str | None = None
    runs_once: bool = False
    every_rank_stops: bool = True  # the source shows that a rank which starts a timer stops it


@dataclass
class ProfilePlan:
    own_code: list[str]  # the files and folders of the user's code, without links
    runtimes: dict[str, str] = field(
        default_factory=dict
    )  # the package of each, to note its import


@dataclass
class Plan:
    runtime: str
    targets: list[Target]
    pinned: dict[str, str]  # the environment variables that the program cannot change
    cut_out: dict[str, str]  # for other variables, a pattern for what the program cannot put in
    has_overlay: bool
    scratch: str
    records: str  # the folder that each process writes its records to
    enough: str  # the folder in which the verifier names each target that needs no more samples
    diverted: str  # the folder that takes the place of checkpoints
    cache_variables: list[str]
    assignments: str  # the file that takes the values which the program gives to those
    notebooks: dict[str, str]  # the folder of each notebook, by the path of its script
    profile: ProfilePlan | None = None  # in place of targets
    lone_rank: int | None = None  # the program runs alone, as this one of LONE_RANKS

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> Plan:
        fields = json.loads(text)
        for target in fields["targets"]:
            target["watch"] = Watch(**target["watch"])
            target["places"] = {
                role: AstSpan(place["path"], tuple(place["start"]), tuple(place["end"]))
                for role, place in target["places"].items()
            }
        fields["profile"] = fields["profile"] and ProfilePlan(**fields["profile"])
        return cls(**{**fields, "targets": [Target(**target) for target in fields["targets"]]})


_RECORDS: dict[str, Any] = {}


@dataclass
class JournalRecord:
    def __init_subclass__(cls) -> None:
        _RECORDS[cls.__name__] = cls


@dataclass
class Started(JournalRecord):
    """An interpreter has loaded the probes."""

    is_command: bool  # the command itself, and not a process that it started


@dataclass
class Ended(JournalRecord):
    """The interpreter is exiting, and not because of an exception."""


@dataclass
class ImportFailed(JournalRecord):
    message: str


@dataclass
class Imported(JournalRecord):
    """A profiled program has imported a runtime."""

    runtime: str


@dataclass
class ProbeFailed(JournalRecord):
    target: int
    message: str


@dataclass
class Called(JournalRecord):
    """One of the calls that lead to a target has been made."""

    target: int
    role: str


@dataclass
class Touched(JournalRecord):
    """A real file is about to be changed. `before` is its stamp, or None if it is new."""

    path: str
    before: list[int] | None


@dataclass
class DeviceInfo(JournalRecord):
    name: str  # such as "TPU"
    kind: str  # such as "TPU v4", if the runtime says
    local_ranks: int
    local_processes: int
    runs_on_demand: bool = False


@dataclass
class Pod(JournalRecord):
    """The program runs on other hosts too."""


@dataclass
class Heartbeat(JournalRecord):
    """The program is alive. `unfinished` counts sampled graphs that are still on the device."""

    launched: int
    unfinished: int
    compiling: bool


@dataclass
class Execution(JournalRecord):
    queued: float
    finished: float


@dataclass
class Compilation(JournalRecord):
    began: float
    finished: float


@dataclass
class CollectivesLaunched(JournalRecord):
    """Those since the last such record, in order. Equal names could meet each other."""

    names: list[str]


@dataclass
class Observation(JournalRecord):
    """Something that one rank saw at one target."""

    target: int
    rank: str


@dataclass
class Arrival(Observation):
    """A rank came by a timer's `start` or `stop` or its rank guard, or into a `loop`."""

    edge: str


@dataclass
class LastPass(Observation):
    """The program has gone by a target for the last time."""


@dataclass
class NextBarrier(Observation):
    """The next barrier after a target's own."""

    call: int  # which of the rank's calls it followed, from 0
    launched: int
    same_barrier: bool
    needed: bool  # a wait or a read in between depended on the first barrier


@dataclass
class CollectiveCount(Observation):
    """A lone rank has passed the target's line, or has ended a step of its loop."""

    is_step: bool
    launched: int  # by the line itself
    total: int


@dataclass
class Sample(Observation):
    """What happened between two probes. `seconds` leaves out the time that probes took."""

    began: float
    ended: float
    seconds: float
    traced: int  # tensors made on the device
    launched: int
    compiles: int  # graphs that were new to the process
    compile_seconds: float
    cache_loads: int  # those of them that the persistent cache had
    barriers: int

    @property
    def uses_device(self) -> bool:
        return bool(self.traced or self.launched or self.barriers)


@dataclass
class TimerSample(Sample):
    correction_seconds: float  # the part of `seconds` spent in a launch and wait at the stop
    pending_at_start: int
    busy_at_start: bool
    waited: bool
    unlaunched: bool  # work traced in the region had not been launched at the stop
    in_flight: int
    unawaited: bool  # nothing waited for the region's last launch
    last_launch: float  # when that launch returned
    results: int  # evaluations of the work that made tensors on the device
    never_run: int  # those whose result died before any launch
    per_call: bool  # one of the calls that `timeit` adds up
    is_traced: bool = False  # a clock was read in a function that was being traced
    spared: int = 0  # the tensors that were pending at the start, if it ran none of them

    @property
    def uses_device(self) -> bool:
        return bool(self.traced or self.launched or self.waited)


@dataclass
class ReadSample(Sample):
    transferred: bool
    busy: bool  # the device had work that nothing had waited for

    @property
    def uses_device(self) -> bool:
        return self.transferred or self.launched > 0


@dataclass
class OpSample(Sample):
    ops: int  # the kinds that were seen, on the host too
    on_device: bool
    change: str  # how it was traced as never before, such as "dimension 1 was 17, now 18"
    has_new_numbers: bool  # which may be inputs of the graph
    host_ops: list[str]  # that the runtime ran there
    is_backward: bool  # the sample is of one of its ops in the backward pass

    @property
    def uses_device(self) -> bool:
        return self.on_device or self.traced > 0


@dataclass
class BarrierSample(Sample):
    pending: int


@dataclass
class StepSample(Sample):
    entry: int  # how often the loop had been entered
    is_last: bool
    graph_size: int  # the nodes of the largest graph launched, or of what has piled up
    pending: int
    in_flight: int


def encode(record: JournalRecord) -> bytes:
    return json.dumps([type(record).__name__, vars(record)]).encode() + b"\n"


def decode(line: bytes) -> JournalRecord:
    name, fields = json.loads(line)
    record: JournalRecord = _RECORDS[name](**fields)
    return record
