"""What a runtime brings, so that its findings get fixes."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterable

from xlalint.analysis.facts import Barrier, Drop, Facts, Loop, Read, Timer
from xlalint.findings import Edit, Fix
from xlalint.fix.document import Document
from xlalint.fix.edits import Code
from xlalint.fix.points import Point
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import Action, assessed
from xlalint.models.runtime import ApiStyle


class CallWriter(ABC):
    """Writes a runtime's calls for one point. `doubts` says what could not be shown about them."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.doubts: list[str] = []

    @abstractmethod
    def launch_and_wait(self) -> Code:
        """The calls that leave the device idle, with the imports and the guard that they need."""

    @abstractmethod
    def launch_and_wait_in_string(self, *, sees_globals: bool) -> tuple[list[Edit], str]:
        """The same on one line, for a string of code, with the edits that it needs elsewhere."""

    @abstractmethod
    def is_written_in(self, text: str) -> bool:
        """Whether an earlier fix has put those calls into this expression."""

    def new_variable(self, stem: str) -> str:
        document = self.point.document
        name = document.fresh_name(stem)
        if document.star_imports and document.scope(self.point.statement) is document.tree:
            self.doubts.append(f"`{name}` may hide a name from `import *`")
        return name

    def fix(self, message: str, edits: Iterable[Edit], action: Action = Action.ADD_BARRIER) -> Fix:
        return assessed(message, edits, self.point, action, self.doubts)


class RuntimeFixes:
    """A runtime overrides those that it has. Each raises NoFix where no edit is sound."""

    def style(self, document: Document) -> ApiStyle | None:
        """None if the file shows none of its own."""
        return None

    def writer(self, point: Point) -> CallWriter:
        raise NoFix

    def wait_at_stop(self, facts: Facts, timer: Timer) -> Fix | None:
        """None if the writer's calls do, wherever the result is."""
        return None

    def wait_at_start(self, facts: Facts, timer: Timer) -> Fix | None:
        return None

    def complete_wait(self, message: str, point: Point, doubts: list[str]) -> Fix | None:
        """Add what is missing to a barrier or a wait at the point. None if there is neither."""
        return None

    def keep_result(self, facts: Facts, timer: Timer, drop: Drop) -> Fix:
        raise NoFix

    def defer_read(self, facts: Facts, read: Read) -> Fix:
        raise NoFix

    def remove_barrier(
        self, facts: Facts, barrier: Barrier, previous: Barrier | None, doubt: str
    ) -> Fix:
        raise NoFix

    def add_barrier(self, facts: Facts, loop: Loop) -> Fix:
        raise NoFix


def fixes_of(facts: Facts) -> RuntimeFixes:
    module = facts.runtime.fixes
    fixes: RuntimeFixes = importlib.import_module(module).FIXES if module else RuntimeFixes()
    return fixes


def writer_at(point: Point) -> CallWriter:
    return fixes_of(point.facts).writer(point)
