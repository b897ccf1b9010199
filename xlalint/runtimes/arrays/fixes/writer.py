"""Choose the results to name at a point, and write the wait for them."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import or_
from typing import ClassVar, NamedTuple

from xlalint.analysis.facts import Begin, Op, Weight
from xlalint.analysis.state.history import State
from xlalint.analysis.state.ops import indices
from xlalint.analysis.state.values import UNBOUND, Tensor, Value
from xlalint.findings import Edit, Fix
from xlalint.fix.edits import Code
from xlalint.fix.points import Moment, Point
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import Action, assessed
from xlalint.fix.spelling import LibraryModule, spell
from xlalint.fix.writer import CallWriter
from xlalint.models import guesses
from xlalint.runtimes.arrays.fixes import holders, trees

NOT_HELD = "no variable holds the result there"
_MAY_BE_UNBOUND = "`{}` may have no value there"


def bits(ops: Iterable[Op]) -> int:
    return functools.reduce(or_, (1 << op.index for op in ops), 0)


class Due(NamedTuple):
    """Work that should have finished by some event."""

    at: int
    work: Sequence[Op]
    spare: int = 0  # lesser ops, as bits, whose results are named too if they are at hand

    @property
    def main(self) -> Sequence[Op]:
        """What a fix has to finish. The rest is bookkeeping, or follows from this."""
        return [op for op in self.work if op.weight is Weight.HEAVY] or self.work


@dataclass(frozen=True)
class Result:
    """Something to wait for. The sets of ops are bits."""

    text: str
    arrays: Sequence[Tensor] = ()
    own: int = 0
    graph: int = 0
    weights_of: str = ""  # the network or the optimizer, if it is the state of one
    doubt: str = ""

    @property
    def variable(self) -> str:
        return self.weights_of or self.text

    @property
    def described(self) -> str:
        return f"`{self.text}`" if self.text else "the result"


class ResultWriter(CallWriter):
    module: ClassVar[LibraryModule]
    function: ClassVar[str]
    gives_back: ClassVar[bool]  # the wait's value is its argument

    def __init__(self, point: Point, dues: Sequence[Due] = ()) -> None:
        super().__init__(point)
        self.dues = dues
        self.needs: list[Edit] = []
        self.named: list[Result] = []

    @abstractmethod
    def unfinished(self, moment: Moment, results: Sequence[Result], work: Sequence[Op]) -> list[Op]:
        """The part of the work that a wait for these would leave."""

    @abstractmethod
    def without_needless(self, moment: Moment, results: list[Result]) -> list[Result]:
        """Without those that a wait for the others includes."""

    @abstractmethod
    def weights(self, moment: Moment, due: Due) -> Iterator[Result]:
        """The ways to name the state of networks and optimizers."""

    @abstractmethod
    def wait_for(self, texts: Sequence[str]) -> Code: ...

    def doubt_about(self, result: Result, value: Value, state: State, until: int) -> str:
        """Why a wait for it, by that event, may fail or do nothing."""
        return ""

    def ends_of_call(self, function: str) -> tuple[str, str]:
        """What goes around an expression, to wait for its value."""
        return f"{function}(", ")"

    def name(self, member: str = "") -> str:
        spelling = spell(self.point, self.module, member or self.function)
        self.needs += (edit for edit in spelling.needs if edit not in self.needs)
        self.doubts.append(spelling.doubt)
        return spelling.text

    def launch_and_wait(self) -> Code:
        chosen = (one for moment, due in self.moments_due() for one in self._chosen(moment, due))
        self.named = list({one.text: one for one in chosen}.values())
        if not self.named:
            raise NoFix(NOT_HELD)
        self.doubts += (one.doubt for one in self.named)
        self.doubts += self._doubts_at_other_moments(self.named)
        code = self.wait_for([one.text for one in self.named])
        if self.gives_back and self._may_end_a_cell():
            code = replace(code, statements=[f"_ = {one}" for one in code.statements])
        return code

    def launch_and_wait_in_string(self, *, sees_globals: bool) -> tuple[list[Edit], str]:
        raise NoFix(NOT_HELD)

    def is_written_in(self, text: str) -> bool:
        return False  # one that is there is for something else, or nothing would be unfinished

    def fix(self, message: str, edits: Iterable[Edit], action: Action | None = None) -> Fix:
        doubts = [*self.doubts, *self._doubts_about_other_timers()]
        return assessed(message, edits, self.point, action or self.action(), doubts)

    def action(self) -> Action:
        return Action.WAIT_IN_PLAIN_CODE

    def moments_due(self) -> Iterator[tuple[Moment, Due]]:
        """For each, the last time before it that the point is reached."""
        events = self.point.facts.events
        for due in self.dues:
            earlier = (one for one in self.point.moments if one.earliest.events <= due.at)
            moment = max(earlier, key=lambda one: one.earliest.writes, default=None)
            if moment and not events.of(Begin, moment.earliest.events, due.at):
                yield moment, due

    def ops(self, state: State, wanted: int) -> list[Op]:
        """The latest first."""
        found = (self.point.program.op_at(index, state.events) for index in indices(wanted))
        return sorted(filter(None, found), key=lambda op: -op.at)

    def result(self, text: str, value: Value, state: State, until: int) -> Result:
        program, unfinished = self.point.program, state.work.pending | state.work.in_flight
        arrays, own, graph = trees.arrays(program, state, value), 0, 0
        for lineage in (program.held(one.lineage, state) for one in arrays):
            latest = self.ops(state, 1 << next(indices(lineage.own), 0) & lineage.own & unfinished)
            if lineage.own & unfinished and not any(
                trees.gives_nothing(program, op) for op in latest
            ):
                own, graph = own | lineage.own, graph | lineage.graph | lineage.own
        result = Result(text, arrays, own & unfinished, graph & unfinished)
        if own and trees.may_hold_a_deque(program, state, value):
            return replace(result, doubt=f"{result.described} may hold a deque, which is no tree")
        return replace(result, doubt=self.doubt_about(result, value, state, until) if own else "")

    def is_relevant(self, moment: Moment, result: Result, due: Due) -> bool:
        return bool(result.graph & (bits(due.work) | due.spare))

    def on_every_path(self, moment: Moment, result: Result) -> bool:
        """Where paths have met, a variable has the work of each, though it holds only one's."""
        guards = set(moment.place.guards)
        return all(guards.issuperset(op.place.guards) for op in self.ops(moment.latest, result.own))

    def _chosen(self, moment: Moment, due: Due) -> list[Result]:
        state, point = moment.earliest, self.point
        wanted = bits(due.work) | due.spare
        held = (
            self.result(one.text, one.value, state, moment.latest.events)
            for one in holders.variables(point, moment)
            if self._may_hold(one.value, state, wanted)
        )
        candidates = [
            self._checked(one)
            for one in (*held, *self.weights(moment, due))
            if self.is_relevant(moment, one, due)
        ]
        for results in ([one for one in candidates if not one.doubt], candidates):
            if not self.unfinished(moment, results, due.main):
                return self.without_needless(moment, results)
        raise NoFix(NOT_HELD)

    def _may_hold(self, value: Value, state: State, wanted: int) -> bool:
        """A quick test, which a variable whose work is all older than the wanted ops fails."""
        program = self.point.program
        lineages = (program.held(one.lineage, state) for one in trees.arrays(program, state, value))
        return any((one.own | one.graph) >= wanted & -wanted for one in lineages)

    def _checked(self, result: Result) -> Result:
        if holders.has_a_value(self.point, result.variable):
            return result
        return replace(result, doubt=_MAY_BE_UNBOUND.format(result.variable))

    def _doubts_at_other_moments(self, results: Sequence[Result]) -> Iterator[str]:
        """Each time that the line runs, the names stand for something else."""
        for moment in self.point.moments:
            state, until = moment.earliest, moment.latest.events
            for name in (one.variable for one in results):
                if (value := holders.value_of(self.point, moment, name)) is not UNBOUND:
                    yield self.result(name, value, state, until).doubt
                elif "." in name:
                    yield _MAY_BE_UNBOUND.format(name)

    def _may_end_a_cell(self) -> bool:
        """A notebook would then show the value of the new call."""
        document, at = self.point.document, self.point.statement
        is_in_cell = document.span(at).cell is not None and document.parent(at) is document.tree
        return is_in_cell and self.point.is_after

    def _doubts_about_other_timers(self) -> Iterator[str]:
        facts = self.point.facts
        for timer in facts.timers:
            times = (moment.latest.events for moment in self.point.moments)
            if any(timer.began < at <= timer.ended for at in times) and guesses.times_the_host(
                facts.at(timer.stop.site), timer.words
            ):
                yield "the wait would fall inside a timer that is meant for the host"
