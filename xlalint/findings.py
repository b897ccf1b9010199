"""What a lint run returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple


class Level(str, Enum):
    """How much a finding matters. Errors and warnings fail a run; notes do not."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True, order=True)
class Position:
    """A place in a file, or in a notebook's cell. Both count characters from 1."""

    row: int
    column: int


@dataclass(frozen=True)
class Span:
    """A range of source text. `path` is absolute, and `end` is exclusive."""

    path: Path
    start: Position
    end: Position
    cell: int | None = None


@dataclass(frozen=True)
class Label:
    """A span, and a few words on its part in a finding."""

    span: Span
    text: str


@dataclass(frozen=True)
class Edit:
    """Text to put in place of a span. Its lines end in `\\n`, whatever the file's do."""

    span: Span
    content: str


QualifiedName = tuple[Path, str]  # a file, and the dotted name of a function or class in it


@dataclass(frozen=True)
class Callers:
    """Private: the ways into the edited code that one entry file's analysis has judged."""

    called: frozenset[QualifiedName] = frozenset()
    uncalled: frozenset[QualifiedName] = frozenset()  # walked with unknown arguments
    from_top_level: bool = True
    examined: frozenset[Path] | None = None  # None if the edit suits any caller


# Both ends are included. Event `n` is at `2n + 1`, so that the gaps beside it have numbers too.
Stretch = tuple[int, int]


class Footprint(NamedTuple):
    """Private: where a fix acts in one walk. Its stretches are in order, and do not overlap."""

    walk: tuple[Path, str]  # the entry, and the runtime
    files: frozenset[Path]  # all that the walk ran
    changes: tuple[Stretch, ...]  # where it adds or removes a barrier or a wait
    rests_on: tuple[Stretch, ...]  # where another such change could alter it, or its finding


@dataclass(frozen=True)
class Fix:
    """Edits that repair a finding together. They may lie in another file than the finding.

    `reason` says why the fix is not safe.
    """

    message: str
    safe: bool
    edits: tuple[Edit, ...]
    reason: str = ""
    _callers: Callers = field(default=Callers(), compare=False, repr=False)
    _footprints: tuple[Footprint, ...] = field(default=(), compare=False, repr=False)


class Probe(str, Enum):
    """What a finding claims, and so what `--verify` has to watch in order to test it."""

    PENDING_AT_STOP = "pending-at-stop"  # a timer stops before its work is launched
    IN_FLIGHT_AT_STOP = "in-flight-at-stop"  # or before that work has finished
    EARLIER_WORK = "earlier-work"  # a timer pays for work from before its start
    TIMED_COMPILE = "timed-compile"  # a timer includes compilation
    DROPPED_RESULT = "dropped-result"  # timed work never runs
    PENDING_READ = "pending-read"  # a read has to run its tensor's graph
    WAITING_READ = "waiting-read"  # a read waits for work that was launched
    SHAPE_READ = "shape-read"  # an op reads its input to learn its output's shape
    SPLITTING_BARRIER = "splitting-barrier"  # it and the next barrier both launch work
    EMPTY_BARRIER = "empty-barrier"  # it launches nothing
    DOUBLED_BARRIER = "doubled-barrier"  # the next barrier launches nothing
    GROWING_GRAPH = "growing-graph"  # a loop's graph grows in each pass
    RECOMPILE = "recompile"  # an op is traced differently in each step, so each step compiles
    REBUILT_FUNCTION = "rebuilt-function"  # a function is built, and so compiled, in each step
    CLOCK_IN_TRACE = "clock-in-trace"  # a timer is only read while its function is traced
    FALLBACK = "fallback"  # an op runs on the host
    UNEQUAL_COLLECTIVES = "unequal-collectives"  # some ranks launch more collectives than others


class Verdict(str, Enum):
    """What a replay on the device made of a finding."""

    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    NOT_REACHED = "not-reached"
    ERROR = "error"


@dataclass(frozen=True)
class Verification:
    """The result of `--verify` for one finding. `measurements` holds JSON values."""

    verdict: Verdict
    device: str
    summary: str
    measurements: Mapping[str, object] = field(default_factory=dict, hash=False)
    versions: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Finding:
    """One pitfall: `message` says what really happens, and `help` what to do about it."""

    code: str
    name: str
    level: Level
    message: str
    span: Span
    label: str = ""
    help: str = ""
    related: tuple[Label, ...] = ()
    fix: Fix | None = None
    # Private: where the verifier puts its probes, by role (see `xlalint.rule.Role`).
    _probes: Mapping[str, Span] = field(default_factory=dict, compare=False, repr=False)
    verification: Verification | None = None
    no_fix_reason: str = ""  # why there is no fix, where the rule sometimes has one
    _probe: Probe | None = field(default=None, compare=False, repr=False)
    _runtime: str = field(default="", compare=False, repr=False)  # the one that it was found for

    @property
    def fails(self) -> bool:
        """Whether it fails a run: an error or a warning that no replay has refuted."""
        refuted = self.verification is not None and self.verification.verdict is Verdict.REFUTED
        return self.level is not Level.NOTE and not refuted
