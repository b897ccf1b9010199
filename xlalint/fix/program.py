"""What the analysis saw of a whole program, arranged for the questions that fixes ask."""

from __future__ import annotations

import ast
import functools
import re
import weakref

from xlalint.analysis.facts import Facts, Op
from xlalint.analysis.state.history import History, Traced, Visit
from xlalint.findings import Position
from xlalint.fix.document import Document, document_of, once_per_document
from xlalint.models import spellings
from xlalint.source.positions import statement_start
from xlalint.source.tree import ParsedFile


class Program:
    """An entry file, and the project's files that it uses."""

    def __init__(self, entry: ParsedFile, history: History) -> None:
        self.entry = entry
        self.history = history
        self.files = {file.source.path: file for file in history.visits}
        self._visits: dict[Document, dict[Position | None, list[Visit]]] = {}
        self._mentions: dict[re.Pattern[str], bool] = {}

    def visits(self, document: Document, statement: ast.stmt) -> list[Visit]:
        if document not in self._visits:
            by_start = self._visits[document] = {}
            for visit in self.history.visits[self.files[document.source.path]]:
                by_start.setdefault(statement_start(visit.place.site), []).append(visit)
        return self._visits[document].get(document.start(statement), [])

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
    def has_several_ranks(self) -> bool:
        return self.mentions(spellings.SEVERAL_RANKS)

    @functools.cached_property
    def traced_at(self) -> dict[Op, int]:
        """The position of each op among the events."""
        events = enumerate(self.history.events)
        return {event.work: index for index, event in events if isinstance(event, Traced)}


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
        _programs[facts] = Program(facts.entry, facts.history)
    return _programs[facts]
