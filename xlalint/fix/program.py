"""What the analysis saw of a whole program, arranged for the questions that fixes ask."""

from __future__ import annotations

import ast
import bisect
import functools
import re
import weakref
from typing import TypeVar

from xlalint.analysis.facts import Facts, Op
from xlalint.analysis.state.history import State, Visit
from xlalint.analysis.state.store import Cell
from xlalint.findings import Position
from xlalint.fix.document import Document, document_of, once_per_document
from xlalint.source.positions import statement_start

T = TypeVar("T")


class Program:
    """An entry file, and the project's files that it uses."""

    def __init__(self, facts: Facts) -> None:
        self.entry = facts.entry
        self.events = facts.events
        self.history = facts.history
        self.runtime = facts.runtime
        self.files = {file.source.path: file for file in facts.history.visits}
        self._visits: dict[Document, dict[Position | None, list[Visit]]] = {}
        self._mentions: dict[re.Pattern[str], bool] = {}

    def visits(self, document: Document, statement: ast.stmt) -> list[Visit]:
        if document not in self._visits:
            by_start = self._visits[document] = {}
            for visit in self.history.visits[self.files[document.source.path]]:
                by_start.setdefault(statement_start(visit.place.site), []).append(visit)
        return self._visits[document].get(document.start(statement), [])

    def held(self, cell: Cell[T], state: State) -> T:
        """What a cell held by then, on that path. Only for a runtime without barriers."""
        losses = self._losses.get(cell, [])
        next_loss = bisect.bisect_left(losses, state.writes)
        value: T = (
            self.history.journal[losses[next_loss]][1] if next_loss < len(losses) else cell.value
        )
        return value

    @functools.cached_property
    def _losses(self) -> dict[object, list[int]]:
        """Where each cell is in the journal."""
        found: dict[object, list[int]] = {}
        for position, (cell, _) in enumerate(self.history.journal):
            found.setdefault(cell, []).append(position)
        return found

    def documents_with(self, word: str) -> list[Document]:
        return [document_of(file) for file in self.files.values() if word in file.source.text]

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
    def has_several_ranks(self) -> bool:
        return self.mentions(self.runtime.calls.several_ranks)


@once_per_document
def _words(document: Document) -> set[str]:
    words: set[object] = set()
    for node in document.nodes:
        words.update(getattr(node, field, None) for field in ("id", "attr", "arg"))
        if isinstance(node, ast.Constant):
            words.add(node.value)
        elif isinstance(node, ast.alias):
            words.update(node.name.split("."))
    return {word for word in words if isinstance(word, str)}


_programs: weakref.WeakKeyDictionary[Facts, Program] = weakref.WeakKeyDictionary()


def program_of(facts: Facts) -> Program:
    if facts not in _programs:
        _programs[facts] = Program(facts)
    return _programs[facts]
