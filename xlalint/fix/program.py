"""What the analysis saw of a whole program, arranged for the questions that fixes ask."""

from __future__ import annotations

import ast
import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from xlalint.analysis.facts import Barrier, Event, Facts, Loop, Op, Read, Timer
from xlalint.analysis.state.history import State, Visit
from xlalint.analysis.state.store import Cell
from xlalint.findings import Position
from xlalint.fix.document import Document, document_of
from xlalint.source.answers import once_per_file
from xlalint.source.positions import statement_start
from xlalint.source.tree import Site

T = TypeVar("T")
Key = TypeVar("Key")


class Program:
    """An entry file, and the project's files that it uses."""

    def __init__(self, facts: Facts) -> None:
        self.entry = facts.entry
        self.events = facts.events
        self.history = facts.history
        self.runtime = facts.runtime
        self.files = {file.source.path: file for file in facts.history.visits}
        self.paths = frozenset(self.files)
        self._visits: dict[Document, dict[Position | None, list[Visit]]] = {}
        self._mentions: dict[re.Pattern[str], bool] = {}
        self._documents: dict[str, list[Document]] = {}
        self._timers, self._reads = facts.timers, facts.reads

    def visits(self, document: Document, statement: ast.stmt) -> list[Visit]:
        if document not in self._visits:
            by_start = self._visits[document] = {}
            for visit in self.history.visits[self.files[document.source.path]]:
                by_start.setdefault(statement_start(visit.place.site), []).append(visit)
        return self._visits[document].get(document.start(statement), [])

    def end_of(self, visit: Visit) -> int:
        """The count of events after a statement that no path gets past, such as a `return`."""
        end, statement = visit.before.events, visit.place.site.statement
        while end < len(self.events) and statement in _statements(self.events[end]):
            end += 1
        return end

    @functools.cached_property
    def events_by_statement(self) -> dict[object, list[int]]:
        """Those that each statement's own code makes, itself or through a call."""
        return _grouped((each, event.at) for event in self.events for each in _statements(event))

    @functools.cached_property
    def timers_by_start(self) -> dict[Site, list[Timer]]:
        return _grouped((one.start.site, one) for one in self._timers)

    @functools.cached_property
    def timers_by_stop(self) -> dict[Site, list[Timer]]:
        return _grouped((one.stop.site, one) for one in self._timers)

    @functools.cached_property
    def timers_by_drop(self) -> dict[Site, list[Timer]]:
        return _grouped((drop.place.site, one) for one in self._timers for drop in one.dropped)

    @functools.cached_property
    def rates(self) -> dict[Loop, list[Timer]]:
        """The timers that give each loop's throughput."""
        return _grouped((loop, one) for one in self._timers if one.is_rate for loop in one.loops)

    @functools.cached_property
    def reads_by_site(self) -> dict[Site, list[Read]]:
        return _grouped((one.place.site, one) for one in self._reads)

    @functools.cached_property
    def barriers_by_site(self) -> dict[Site, list[Barrier]]:
        return _grouped((one.place.site, one) for one in self.events.of(Barrier))

    @functools.cached_property
    def loops_by_site(self) -> dict[Site, list[Loop]]:
        return _grouped((one.site, one) for one in self.events.of(Loop))

    def held(self, cell: Cell[T], state: State) -> T:
        """What a cell held by then, on that path. Only for a runtime without barriers."""
        losses = self._losses.get(cell, [])
        next_loss = bisect.bisect_left(losses, state.writes)
        lost = self.history.journal.values
        value: T = lost[losses[next_loss]] if next_loss < len(losses) else cell.value
        return value

    @functools.cached_property
    def _losses(self) -> dict[object, list[int]]:
        """Where each cell is in the journal."""
        found: dict[object, list[int]] = {}
        for position, cell in enumerate(self.history.journal.cells):
            found.setdefault(cell, []).append(position)
        return found

    def documents_with(self, word: str) -> list[Document]:
        if word not in self._documents:
            files = (file for file in self.files.values() if word in file.source.text)
            self._documents[word] = [document_of(file) for file in files]
        return self._documents[word]

    def functions_named(self, name: str) -> list[ast.stmt]:
        documents = self.documents_with(f"def {name}")
        return [one for document in documents for one in document.functions.get(name, ())]

    def op_at(self, index: int, events: int) -> Op | None:
        """By its bit, which a function that nothing calls takes over from the one before."""
        ops = self._ops_by_index.get(index, [])
        made = bisect.bisect_left(ops, events, key=lambda op: op.at)
        return ops[made - 1] if made else None

    @functools.cached_property
    def _ops_by_index(self) -> dict[int, list[Op]]:
        return _grouped((op.index, op) for op in self.events.of(Op))

    def mentions(self, words: re.Pattern[str]) -> bool:
        """Whether a name or a whole string in the code matches, on any path."""
        if words not in self._mentions:
            files = (file for file in self.files.values() if words.search(file.source.text))
            found = (word for file in files for word in _words(document_of(file)))
            self._mentions[words] = any(map(words.fullmatch, found))
        return self._mentions[words]

    @functools.cached_property
    def trains(self) -> bool:
        return any(op.trains for op in self.events.of(Op))

    @functools.cached_property
    def loops_around_steps(self) -> set[Loop]:
        return {outer for one in self.events.of(Loop) if one.takes_steps for outer in one.outer}

    @functools.cached_property
    def has_collectives(self) -> bool:
        return any(op.op in self.runtime.calls.collectives for op in self.events.of(Op))

    @functools.cached_property
    def has_several_ranks(self) -> bool:
        return self.mentions(self.runtime.calls.several_ranks)


def _grouped(pairs: Iterable[tuple[Key, T]]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _statements(event: object) -> set[object]:
    if not isinstance(event, Event):
        return set()
    return {event.place.site.statement, *(call.site.statement for call in event.place.calls)}


@once_per_file
def _words(document: Document) -> set[str]:
    words: set[object] = set()
    for node in document.nodes:
        words.update(getattr(node, field, None) for field in ("id", "attr", "arg"))
        if isinstance(node, ast.Constant):
            words.add(node.value)
        elif isinstance(node, ast.alias):
            words.update(node.name.split("."))
    return {word for word in words if isinstance(word, str)}


def program_of(facts: Facts) -> Program:
    # It refers back to the facts, so a weak table would keep both for ever.
    if not isinstance(facts._program, Program):
        facts._program = Program(facts)
    return facts._program
