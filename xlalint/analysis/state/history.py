"""What happened at each statement, in the order of the walk. A fix's safety is judged on this."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from xlalint.analysis.control import Call
from xlalint.analysis.events import Place
from xlalint.analysis.state.store import Cell, WriteJournal
from xlalint.analysis.state.values import (
    UNBOUND,
    Bound,
    Class,
    Function,
    Generator,
    Instance,
    Lineage,
    Native,
    Scope,
    Value,
    flattened,
)
from xlalint.analysis.variation import Variations
from xlalint.analysis.work import WorkState
from xlalint.source.tree import ParsedFile, Site

if TYPE_CHECKING:
    import libcst as cst

_KEPT = 6
_WITH_CODE = frozenset({Bound, Class, Function, Generator, Instance, Native})


class DeviceEvidence(NamedTuple):
    """Why the program is taken to be on the device, on the way to some point."""

    requests: tuple[Place, ...] = ()  # the statements that ask for the device
    uses: tuple[Place, ...] = ()  # those that make a barrier or wait
    assumed: bool = False  # the user's setting has decided something

    def __or__(self, later: DeviceEvidence) -> DeviceEvidence:
        return DeviceEvidence(
            _joined(self.requests, later.requests),
            _joined(self.uses, later.uses),
            self.assumed or later.assumed,
        )


def _joined(earlier: tuple[Place, ...], later: tuple[Place, ...]) -> tuple[Place, ...]:
    """The latest visit of each statement, and only the first few and the last few of those."""
    if not later:
        return earlier
    places = tuple({id(place.site.node): place for place in earlier + later}.values())
    return places if len(places) <= 2 * _KEPT else places[:_KEPT] + places[-_KEPT:]


class State(NamedTuple):
    """The path's state before or after a statement."""

    events: int  # how many there have been
    assignments: int
    device: DeviceEvidence
    closures_queued: bool
    writes: int  # the length of the journal
    work: WorkState
    weights: Lineage
    last_expression: Value


class Visit(NamedTuple):
    """One time that a statement was walked. `after` is None if no path got past it."""

    place: Place
    scope: Scope
    before: State
    after: State | None


RawState = tuple[int, int, DeviceEvidence, bool, int, WorkState, Lineage, Value]


class Visits:
    """Those of one file. Only fixes read them, so the walk logs one flat tuple for each."""

    def __init__(self) -> None:
        # A scope, a statement, its calls, iterations, guards and `Inside`, and one or two states.
        self.log: list[tuple[Any, ...]] = []

    def __iter__(self) -> Iterator[Visit]:
        """Once the walk is over."""
        return iter(self._all)

    @functools.cached_property
    def _all(self) -> list[Visit]:
        visits, size = [], len(State._fields)
        for scope, statement, calls, iterations, guards, inside, *states in self.log:
            before, after = states[:size], states[size:]
            site = Site(scope.file, statement, statement)
            place = Place(site, calls, iterations, guards, False, inside)
            visits.append(Visit(place, scope, State(*before), State(*after) if after else None))
        return visits


@dataclass(eq=False)
class History:
    visits: dict[ParsedFile, Visits] = field(default_factory=dict)  # of each file walked
    # Each variable's values, with the count of assignments before each. A parameter's first is -1.
    values: dict[Cell[Value], list[tuple[int, Value]]] = field(default_factory=dict)
    assignments: int = 0
    # Functions and classes that something out of sight may call, and the names of such things.
    escaped: dict[cst.CSTNode | Class, set[str]] = field(default_factory=dict)
    unresolved_calls: set[str] = field(default_factory=set)  # of methods, by name
    loose_spans: set[Value] = field(default_factory=set)  # made, and not seen to be entered
    has_ranks: bool = False  # the program asks for its rank, or starts several
    seeded_by_rank: Variations = ()
    # For a fix that has to name a result: each value that a cell lost, and what each call gave.
    journal: WriteJournal = field(default_factory=lambda: WriteJournal([], []))
    returned: dict[Call, Value] = field(default_factory=dict)

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """Forget the visits made meanwhile, apart from those of a file's import."""
        lengths = {file: len(visits.log) for file, visits in self.visits.items()}
        try:
            yield
        finally:
            for file, length in lengths.items():
                del self.visits[file].log[length:]

    def break_cycles(self) -> None:
        """A function holds its scope, and an object's attributes may lead back to it."""
        for scope in {visit[0] for visits in self.visits.values() for visit in visits.log}:
            scope.variables.clear()
        for cell in self.values:
            cell.value = UNBOUND

    def note_assignment(self, cell: Cell[Value], value: Value) -> None:
        if cell not in self.values:
            self.values[cell] = [(-1, cell.value)]
        self.values[cell].append((self.assignments, value))
        self.assignments += 1

    def value_of(self, cell: Cell[Value], state: State) -> Value:
        """What was last assigned to a variable by then."""
        held = self.values.get(cell, [(-1, cell.value)])
        return held[bisect.bisect_left(held, state.assignments, key=lambda pair: pair[0]) - 1][1]

    def note_escape(self, values: Iterable[Value], receiver: str) -> None:
        for part in flattened(values):
            if type(part) in _WITH_CODE and (callee := _code_of(part)):
                self.escaped.setdefault(callee, set()).add(receiver)


def _code_of(value: Value | None) -> cst.CSTNode | Class | None:
    while isinstance(value, (Bound, Generator, Native)):
        value = value.inner if isinstance(value, Native) else value.function
    if isinstance(value, Function):
        return value.node
    if isinstance(value, Instance):
        return value.cls
    return value if isinstance(value, Class) else None
