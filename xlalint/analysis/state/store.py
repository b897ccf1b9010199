"""Mutable state that can be forked and joined without being copied.

Every write is logged, so a branch is undone by replaying the log backwards, and a join looks only
at what the branches changed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Cell(Generic[T]):
    """One variable. `join` gives its value where two paths meet; None retires the cell."""

    __slots__ = ("join", "logged_in", "value")

    def __init__(self, value: T, join: Callable[[T, T], T] | None) -> None:
        self.value = value
        self.join = join
        self.logged_in = -1


class _Field(Cell[Any]):
    """An attribute of a value, seen as a cell."""

    __slots__ = ("_name", "_owner")

    def __init__(self, owner: object, name: str, join: Callable[[Any, Any], Any]) -> None:
        self._owner, self._name = owner, name
        super().__init__(getattr(owner, name), join)

    value = property(
        lambda self: getattr(self._owner, self._name),
        lambda self, value: setattr(self._owner, self._name, value),
    )


Changes = dict[Cell[Any], Any]


class WriteJournal(NamedTuple):
    """Each value that a cell lost, in order. Two lists take a fifth of the memory of pairs."""

    cells: list[Cell[Any]]
    values: list[Any]


class Store:
    def __init__(self) -> None:
        self._log: list[tuple[Cell[Any], Any]] = []
        self._epoch = 0  # between two marks, only a cell's first old value is needed
        self._fields: dict[tuple[object, str], _Field] = {}
        self.journal: WriteJournal | None = None

    def set(self, cell: Cell[T], value: T) -> None:
        if journal := self.journal:
            journal.cells.append(cell)
            journal.values.append(cell.value)
        if cell.logged_in != self._epoch:
            cell.logged_in = self._epoch
            self._log.append((cell, cell.value))
        cell.value = value

    def set_field(self, owner: object, name: str, value: T, join: Callable[[T, T], T]) -> None:
        """For an attribute that is read often and seldom changes, and so has no cell of its own."""
        if getattr(owner, name) != value:
            self.set(self._fields.setdefault((owner, name), _Field(owner, name, join)), value)

    def mark(self) -> int:
        self._epoch += 1
        return len(self._log)

    def changes_since(self, mark: int) -> Changes:
        return {cell: cell.value for cell, _ in self._log[mark:] if cell.join}

    def undo(self, mark: int) -> None:
        log = self._log
        while len(log) > mark:
            cell, old = log.pop()
            if journal := self.journal:
                journal.cells.append(cell)
                journal.values.append(cell.value)
            cell.value = old
        self._epoch += 1

    def merge(self, mark: int, paths: Sequence[Changes]) -> None:
        """Go back to the mark, then take the join of what each path did from there."""
        self.undo(mark)
        joined = dict(paths[0])
        for path in paths[1:]:
            for cell in {**joined, **path}:
                ours, theirs = joined.get(cell, cell.value), path.get(cell, cell.value)
                joined[cell] = ours if ours is theirs or not cell.join else cell.join(ours, theirs)
        for cell, value in joined.items():
            self.set(cell, value)

    @contextmanager
    def without_undo(self) -> Iterator[None]:
        """Writes that no branch undoes: a module is imported once, whichever path asks first."""
        log, self._log = self._log, []
        self._epoch += 1
        try:
            yield
        finally:
            self._log = log
            self._epoch += 1


def union(a: tuple[T, ...], b: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(a + b))


def either(a: bool, b: bool) -> bool:
    return a or b


def both(a: bool, b: bool) -> bool:
    return a and b
