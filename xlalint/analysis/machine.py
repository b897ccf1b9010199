"""The interpreter's state, and the tables through which its parts reach each other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import libcst as cst

from xlalint.analysis.facts import Facts
from xlalint.analysis.places import Call, Guard, Iteration, Place
from xlalint.analysis.state.history import DeviceEvidence, History, State, Visit
from xlalint.analysis.state.store import Cell, Changes, Store, either, union
from xlalint.analysis.state.timeline import Timeline
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Class,
    Function,
    Reading,
    Scope,
    Unknown,
    Value,
)
from xlalint.models import catalog
from xlalint.options import AnalysisOptions
from xlalint.project.imports import Module
from xlalint.source.model import Source
from xlalint.source.tree import ParsedFile, Site

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_EXPRESSIONS: dict[type, Callable[[Machine, Any], Value]] = {}
_STATEMENTS: dict[type, Callable[[Machine, Any], None]] = {}
_CALLEES: dict[type, Callable[[Machine, Any, Arguments, cst.CSTNode], Value]] = {}
_ITERABLES: dict[type, Callable[[Machine, Value, cst.CSTNode, Callable[[Value], None]], bool]] = {}


@dataclass
class Registrar:
    """Makes decorators that enter a handler in a table, under each of some keys."""

    table: dict[Any, Any]

    def __call__(self, *keys: object) -> Callable[[F], F]:
        def register(handler: F) -> F:
            self.table.update(dict.fromkeys(keys, handler))
            return handler

        return register


evaluates = Registrar(_EXPRESSIONS)
executes = Registrar(_STATEMENTS)
calls = Registrar(_CALLEES)
iterates = Registrar(_ITERABLES)(Value)


class Importer(Protocol):
    """How the analysis reaches the rest of the project."""

    def find(self, importer: Source, name: str, level: int) -> Module | None: ...

    def child(self, package: Module, name: str) -> Module | None: ...

    def parsed(self, module: Module) -> ParsedFile | None: ...

    def dotted_name(self, source: Source) -> str: ...


class JoinPoint:
    """Where paths meet: the end of a function, of a loop, or of one pass."""

    __slots__ = ("_machine", "_mark", "_paths")

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._mark = machine.store.mark()
        self._paths: list[Changes] = []

    @property
    def reached(self) -> bool:
        return bool(self._paths)

    def arrive(self) -> None:
        """The current path, if there is one, ends here."""
        if self._machine.alive:
            self._paths.append(self._machine.store.changes_since(self._mark))
            self._machine.alive = False

    def restart(self) -> None:
        """Start another path from where the junction was made."""
        self._machine.store.undo(self._mark)
        self._machine.alive = True

    def close(self) -> None:
        """Go on from the join of the current path and all that arrived."""
        if self._paths:
            self.arrive()
            self._machine.store.merge(self._mark, self._paths)
            self._machine.alive = True


@dataclass(eq=False, slots=True)
class Frame:
    scope: Scope
    statement: cst.CSTNode
    function: Function | None = None
    receiver: Value | None = None
    # In a sketch, every site is the user's call that led there.
    user_site: Site | None = None
    result: Cell[Value] | None = None
    # By the type of the statement that jumps: `Return`, `Break` or `Continue`.
    exits: dict[type, Callable[[], None]] = field(default_factory=dict)
    guards: int = 0  # how many there were at the call
    jumps: int = 0  # how many paths have skipped ahead with `return` or `continue`
    on_yield: Callable[[Value], None] | None = None
    feeds_loop: bool = False
    defining: Class | None = None  # in a class's body


@dataclass(frozen=True)
class Closure:
    function: Value
    arguments: Arguments = field(compare=False)
    on_main_thread: bool
    node: cst.CSTNode


@dataclass(frozen=True)
class Hook:
    function: Value
    layer: Value
    network: Cell[bool]  # its `on_xla`, which its unnamed parts share
    runs_first: bool


class Departure(NamedTuple):
    """The counters when the current call left the entry file."""

    steps: int
    xla_events: int


class Machine:
    def __init__(self, entry: ParsedFile, importer: Importer, options: AnalysisOptions) -> None:
        self.importer = importer
        self.assumes_device = options.assume_xla
        self.declared = catalog.declared(options)
        self.history = History()
        self.facts = Facts(entry, self.history)
        self.store = Store()
        self.timeline = Timeline(self.store, self.facts, self._roots)
        self.modules: dict[object, Scope] = {}
        self.frame = Frame(Scope(entry), entry.tree)
        self.frames = [self.frame]
        self.calls: tuple[Call, ...] = ()
        self.iterations: tuple[Iteration, ...] = ()
        self.guards: tuple[Guard, ...] = ()
        self.alive = True

        self.closures: Cell[tuple[Closure, ...]] = Cell((), union)
        self.hooks: Cell[tuple[Hook, ...]] = Cell((), union)
        self.default_on_device = Cell(False, either)
        self.device_evidence = Cell(DeviceEvidence(), DeviceEvidence.__or__)
        self.log_level: int | None = None
        self.xla_events = 0
        self.networks_running = 0
        self.closures_running = 0
        self.regions_compiling = 0
        self.spans_open = 0
        self.last_expression: Value = NONE
        self.open_timers: list[Reading] = []

        self.steps = 0  # since the current root began
        self.steps_before = 0  # in the earlier roots
        self.abroad: Departure | None = None
        self.idle_calls: dict[Hashable, tuple[Value, bool]] = {}
        self.overridden: dict[Value, dict[str, Value]] = {}
        self.side_effects = 0
        self.cut_short: Site | None = None  # where a limit first stopped it
        self.defined: list[tuple[Function, Value]] = []  # as written, and as decorated
        self.followed: Counter[cst.CSTNode] = Counter()
        self.generators: dict[cst.CSTNode, bool] = {}
        self.barrier_makers: dict[cst.CSTNode, bool] = {}

    def evaluate(self, node: cst.CSTNode) -> Value:
        handler = _EXPRESSIONS.get(type(node))
        return handler(self, node) if handler else Unknown()

    def execute(self, statements: Iterable[cst.CSTNode]) -> None:
        for statement in statements:
            if not self.alive:
                return
            if type(statement) is cst.SimpleStatementLine:
                self.execute(statement.body)
            elif handler := _STATEMENTS.get(type(statement)):
                self.steps += 1
                self.visit(statement, handler)

    def visit(self, statement: cst.CSTNode, walk: Callable[[Machine, Any], T]) -> T:
        """Walk one statement, and record the state around it."""
        frame = self.frame
        frame.statement = statement
        if frame.user_site or frame.scope.file.is_sketch:
            return walk(self, statement)
        place, scope, before = self.place(statement), frame.scope, self._state()
        result = walk(self, statement)
        after = self._state() if self.alive else None
        inside = (self.closures_running > 0, self.regions_compiling > 0, self.spans_open > 0)
        self.history.visits[scope.file].append(Visit(place, scope, before, after, *inside))
        return result

    def _state(self) -> State:
        history, evidence = self.history, self.device_evidence.value
        return State(len(history.events), history.assignments, evidence, bool(self.closures.value))

    def call(self, callee: Value, arguments: Arguments, node: cst.CSTNode) -> Value:
        self.steps += 1
        handler = _CALLEES.get(type(callee))
        if handler is None:
            return _CALLEES[Unknown](self, Unknown(), arguments, node)
        return handler(self, callee, arguments, node)

    def iterate(self, iterable: Value, node: cst.CSTNode, body: Callable[[Value], None]) -> bool:
        return _ITERABLES[Value](self, iterable, node, body)

    def note_device_use(self) -> None:
        self.xla_events += 1
        self.facts.uses_xla = True

    def note_device_request(self) -> None:
        """A library's own choice of device is no evidence, since that depends on the machine."""
        if not self.frame.user_site:
            self.add_evidence(DeviceEvidence(requests=(self.place(self.frame.statement),)))

    def note_runtime_use(self) -> None:
        if not self.frame.user_site:
            self.add_evidence(DeviceEvidence(uses=(self.place(self.frame.statement),)))

    def add_evidence(self, evidence: DeviceEvidence) -> None:
        self.store.set(self.device_evidence, self.device_evidence.value | evidence)

    def site(self, node: cst.CSTNode) -> Site:
        frame = self.frame
        return frame.user_site or Site(frame.scope.file, frame.statement, node)

    def place(self, node: cst.CSTNode) -> Place:
        implicit = self.frame.user_site is not None
        return Place(self.site(node), self.calls, self.iterations, self.guards, implicit)

    def is_dropped(self, node: cst.CSTNode) -> bool:
        """Whether the node is the whole of an expression statement."""
        statement = self.frame.statement
        return type(statement) is cst.Expr and statement.value is node

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        self.frames.append(frame)
        try:
            yield
        finally:
            self.frames.pop()
            self.frame = outer

    @contextmanager
    def running_network(self) -> Iterator[None]:
        self.networks_running += 1
        try:
            yield
        finally:
            self.networks_running -= 1

    @contextmanager
    def recording_apart(self) -> Iterator[Facts]:
        """Facts go to a record of their own, which counts only if the caller adds it."""
        facts = self.facts
        self.facts = self.timeline.facts = Facts(facts.entry, self.history)
        try:
            yield self.facts
        finally:
            self.facts = self.timeline.facts = facts

    @contextmanager
    def at_import_time(self, frame: Frame) -> Iterator[None]:
        """Run now what Python ran long ago, so that its work counts as finished."""
        saved = self.timeline, self.calls, self.iterations, self.guards, self.alive, self.closures
        running, self.networks_running = self.networks_running, 0
        self.timeline = Timeline(self.store, self.facts, tuple, finished=True)
        self.calls, self.iterations, self.guards, self.alive = (), (), (), True
        self.closures = Cell((), union)
        try:
            with self.store.without_undo(), self.recording_apart(), self.inside(frame):
                yield
        finally:
            self.timeline, self.calls, self.iterations, self.guards, self.alive, self.closures = (
                saved
            )
            self.networks_running = running

    def _roots(self) -> Iterator[Value]:
        yield from self.modules.values()
        for frame in self.frames:
            yield frame.scope
            if frame.result:
                yield Scope(frame.scope.file, variables={"": frame.result})
