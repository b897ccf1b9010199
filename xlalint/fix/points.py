"""A point in the code where a fix adds or removes calls, and each time that it is reached."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from xlalint.analysis.facts import Call, Facts, Place
from xlalint.analysis.state.history import State, Visit
from xlalint.analysis.state.values import Function
from xlalint.findings import Edit
from xlalint.fix import flow
from xlalint.fix.document import Document, find, find_statement
from xlalint.fix.edits import Code, insert_after, insert_before
from xlalint.fix.nodes import FUNCTIONS, Node
from xlalint.fix.program import Program, program_of
from xlalint.fix.refusal import NoFix
from xlalint.models.runtime import Runtime

StandIns = Callable[[Document, ast.stmt], list[ast.stmt]]


class Side(Enum):
    BEFORE = auto()
    AFTER = auto()
    WITHIN = auto()  # in one of the statement's expressions


class Moment(NamedTuple):
    """The new calls run somewhere between two states, which differ only within a statement."""

    visit: Visit
    earliest: State
    latest: State

    @property
    def place(self) -> Place:
        return self.visit.place


@dataclass(frozen=True)
class Point:
    facts: Facts
    document: Document
    statement: ast.stmt
    side: Side

    @property
    def program(self) -> Program:
        return program_of(self.facts)

    @property
    def runtime(self) -> Runtime:
        return self.facts.runtime

    def note(self, text: str) -> None:
        """Of a guess that a fix here rests on."""
        for visit in self.program.visits(self.document, self.statement)[:1]:
            self.facts.at(visit.place.site).note(text)

    @property
    def is_after(self) -> bool:
        return self.side is Side.AFTER

    @functools.cached_property
    def moments(self) -> list[Moment]:
        """Raises NoFix if there are none."""
        visits = self.program.visits(self.document, self.statement)
        called = {function_of(call) for one in visits for call in _real_calls(one.place)}
        moments = []
        for visit in visits:
            calls = visit.place.calls
            if calls and calls[0].is_synthetic and function_of(calls[0]) in called - {None}:
                continue  # real callers have shown what that function is given
            earliest = visit.after if self.is_after else visit.before
            latest = visit.before if self.side is Side.BEFORE else visit.after
            if earliest:
                moments.append(Moment(visit, earliest, latest or earliest))
        if not moments:
            raise NoFix("the place for the edit was not reached")
        return moments

    def follows(self, statement: ast.stmt, moment: Moment) -> bool:
        """Whether a statement of the same file, in a scope around the point, has run by then."""
        document = self.document
        if document.scope(statement) is not document.tree:
            at: ast.stmt | None = self.statement
            while at and document.scope(at) is not document.scope(statement):
                at = flow.enclosing_function(document, at)
            return bool(at) and _precedes(document, statement, at or statement)
        calls = moment.place.calls
        caller, at = find_statement(calls[0].site if calls else moment.place.site)
        if caller is document and not (calls and calls[0].is_synthetic):
            # A rank that is spawned imports the file again, and does not run its main block.
            is_in_child = self.program.has_several_ranks and any(call.implicit for call in calls)
            return _precedes(document, statement, at) and (
                not is_in_child or flow.always_runs(document, statement)
            )
        return flow.always_runs(document, statement)

    def insert(self, code: Code) -> list[Edit]:
        place = insert_after if self.is_after else insert_before
        return place(self.document, self.statement, code)

    def is_preceded_by(
        self, place: Place, moment: Moment, stand_ins: StandIns = lambda _, one: [one]
    ) -> bool:
        """Whether a statement has run by then in every run, on whatever device.

        `stand_ins` gives a statement, and those around it that may count in its place.
        """
        depth = place.shared_depth(moment.place)
        theirs, ours = (
            [call for call in each.calls[depth:] if not call.decorates]
            for each in (place, moment.place)
        )
        # A library decides whether, and in which process, it calls a function.
        if any(call.implicit or not _is_sure(self.program, call) for call in theirs):
            return False
        (home, first), *inner = map(find_statement, (*(one.site for one in theirs), place.site))

        def always_runs(document: Document, statement: ast.stmt) -> bool:
            return any(flow.always_runs(document, one) for one in stand_ins(document, statement))

        if not all(always_runs(*each) for each in inner):
            return False
        if theirs and theirs[0].is_synthetic:
            return True  # the constructor, before a method that nothing calls
        document, at = find_statement(ours[0].site if ours else moment.place.site)
        is_uncalled = bool(ours) and ours[0].is_synthetic
        if home is document and not is_uncalled:
            return (first is self.statement and self.is_after and not ours) or any(
                flow.dominates(home, one, at) and (one is first or not home.is_within(at, one))
                for one in stand_ins(home, first)
            )
        # It is at a module's top level, which has run unless it is still importing the other.
        is_importing = home.source is self.program.entry.source and not is_uncalled
        return not depth and not is_importing and always_runs(home, first)


def _precedes(document: Document, statement: ast.stmt, at: ast.stmt) -> bool:
    return flow.dominates(document, statement, at) and not document.is_within(at, statement)


def function_of(call: Call) -> object:
    """The node of the function that a call runs."""
    return call.function.node if isinstance(call.function, Function) else None


def _real_calls(place: Place) -> list[Call]:
    return [call for call in place.calls if not call.is_synthetic]


def call_sites(place: Place) -> list[tuple[Document, Node]]:
    """The calls in the user's code that lead to a place, outermost first."""
    sites = dict.fromkeys(call.site for call in _real_calls(place) if not call.decorates)
    return [find(site) for site in sites]


def _is_sure(program: Program, call: Call) -> bool:
    """Whether its statement always makes it, and always to the same function."""
    if call.is_synthetic:
        return True
    document, node = find(call.site)
    if not isinstance(node, ast.Call) or flow.is_conditional(document, node):
        return False
    callee = node.func.value if isinstance(node.func, ast.Attribute) else node.func
    if not isinstance(callee, ast.Name):
        return False
    binders = document.binders(callee.id, node)
    is_fixed = len(binders) == 1 and isinstance(binders[0], (ast.alias, ast.ClassDef, *FUNCTIONS))
    # Another branch, or a subclass, may define it anew.
    name = call.name.rpartition(".")[2]
    definitions = program.functions_named(name)
    return (is_fixed or callee.id == "self") and (len(definitions) == 1 or name == "__init__")
