"""Wait where work is made, for a result that is dropped or that the timer cannot name."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xlalint.analysis.facts import Call, Facts, Inside, Op, Place, builds_on
from xlalint.analysis.state.values import Value, device_tensors
from xlalint.findings import Callers, Edit, Fix
from xlalint.fix.document import find
from xlalint.fix.edits import is_displayed, surround
from xlalint.fix.footprint import standing_for
from xlalint.fix.nodes import COMPREHENSIONS, Node, magic_marker
from xlalint.fix.points import Moment, Point, Side
from xlalint.fix.program import program_of
from xlalint.fix.refusal import NoFix, best_of
from xlalint.fix.timers import rate_doubts
from xlalint.runtimes.arrays.fixes import trees
from xlalint.runtimes.arrays.fixes.writer import NOT_HELD, Due, Result, ResultWriter, bits
from xlalint.source.tree import Site

MAX_PLACES = 4  # with more, a person should decide what the timer is for


class WorkSource(NamedTuple):
    """An expression that makes an op, itself or by way of the calls."""

    op: Op
    site: Site
    calls: Sequence[Call]


def wait_at_sources(
    message: str, facts: Facts, kind: type[ResultWriter], dues: Sequence[Due], timer: Place
) -> Fix:
    """Each wait is as near to the timer's own code as its result gets."""
    fixes: dict[tuple[Edit, ...], Fix] = {}
    for due in dues:
        main = set(due.main)
        left = [op for op in due.work if builds_on([op], main)]
        while main.intersection(left):
            op = left.pop()
            waits = [
                _Wait(message, facts, kind, one, left, timer) for one in _sources(facts, op, timer)
            ]
            try:
                fix = best_of(*(each for one in waits for each in one.ways()), _give_up)
            except NoFix:
                if op in main:
                    raise
                continue
            fixes[fix.edits] = fix
            left = next(one.left[fix.edits] for one in waits if fix.edits in one.left)
            if len(fixes) > MAX_PLACES:
                raise NoFix("the results are dropped in many places")
    return _together(list(fixes.values()))


def _give_up() -> Fix:
    raise NoFix(NOT_HELD)


def _sources(facts: Facts, op: Op, timer: Place) -> Iterator[WorkSource]:
    """From the function that it shares with the timer, inwards."""
    place = op.place
    for depth in range(place.shared_depth(timer), len(place.calls)):
        call = place.calls[depth]
        if not call.implicit and not call.is_synthetic:
            yield WorkSource(op, call.site, place.calls[depth:])
            # A function that returns the result is not at fault, and has other callers.
            if call.of_network or _returns(facts, call, op):
                return
    if not place.implicit:
        yield WorkSource(op, place.site, ())


def _returns(facts: Facts, call: Call, op: Op) -> bool:
    arrays = device_tensors(facts.history.returned.get(call, Value()))
    return any(one.lineage.value.own >> op.index & 1 for one in arrays) and not trees.gives_nothing(
        program_of(facts), op
    )


def result_of(writer: ResultWriter, moment: Moment, op: Op, calls: Sequence[Call]) -> Result:
    """What the outermost of the calls gave. With none, the op's own result."""
    program, bit = writer.point.program, 1 << op.index
    if all(call.decorates for call in calls):
        return Result("") if trees.gives_nothing(program, op) else Result("", (), bit, bit)
    returned = program.history.returned
    value = next((returned[call] for call in calls if call in returned), Value())
    return writer.result("", value, moment.latest, op.at + 1)


@dataclass
class _Wait:
    """The ways to wait for one source. `left` is the work that each leaves, by its edits."""

    _message: str
    _facts: Facts
    _kind: type[ResultWriter]
    _source: WorkSource
    _others: list[Op]
    _timer: Place
    left: dict[tuple[Edit, ...], list[Op]] = field(default_factory=dict)

    def ways(self) -> list[Callable[[], Fix]]:
        if self._kind.gives_back:
            return [self._around_statement, self._around_expression, self._after_statement]
        return [self._around_statement, self._after_statement, self._through_a_variable]

    @functools.cached_property
    def _node(self) -> Node:
        return find(self._source.site)[1]

    def _start(self, side: Side) -> tuple[ResultWriter, Moment]:
        op, document = self._source.op, find(self._source.site)[0]
        point = Point(self._facts, document, document.statement(self._node), side)
        earlier = (one for one in point.moments if one.visit.before.events <= op.at)
        moment = max(earlier, key=lambda one: one.visit.before.writes, default=None)
        if moment is None:
            raise NoFix(NOT_HELD)
        if Inside.NETWORK in moment.place.inside:
            raise NoFix("the result is dropped inside a network")
        before, after = moment.visit.before, moment.visit.after
        if not after or after.events <= op.at:  # it returns, or it makes a lambda that runs later
            if point.is_after:
                raise NoFix(NOT_HELD)
            work = before.work.adding(1 << op.index, "pending", "in_flight")
            after = before._replace(events=op.at + 1, work=work, last_expression=Value())
            moment = moment._replace(latest=after)
        made = self._facts.events.of(Op, before.events, after.events)
        due = Due(after.events, [op], bits(made))
        writer = self._kind(point, [due])
        writer.doubts += rate_doubts(self._facts, moment.place)
        on_the_way = (self._timer.site, *(call.site for call in self._timer.calls))
        if all(site.file is not self._source.site.file for site in on_the_way):
            writer.doubts.append("the wait would go into another file, for all who use it")
        return writer, moment

    def _finish(
        self, writer: ResultWriter, moment: Moment, results: Sequence[Result], edits: list[Edit]
    ) -> Fix:
        if writer.unfinished(moment, results, [self._source.op]):
            raise NoFix(NOT_HELD)
        writer.doubts += (one.doubt for one in results)
        fix = writer.fix(self._message, dict.fromkeys([*writer.needs, *edits]))
        left = set(writer.unfinished(moment, results, self._others))
        # A wait in a branch does nothing for the runs that take the other.
        guards = set(self._source.op.place.guards) - set(self._timer.guards)
        self.left[fix.edits] = [
            op for op in self._others if op in left or not guards.issubset(op.place.guards)
        ]
        return fix

    def _around_statement(self) -> Fix:
        writer, moment = self._start(Side.WITHIN)
        document, statement = writer.point.document, writer.point.statement
        if not isinstance(statement, ast.Expr) or magic_marker(statement):
            raise NoFix(NOT_HELD)
        if is_displayed(document, statement) and not writer.gives_back:
            raise NoFix("it would hide the cell's value")
        state = moment.latest
        result = writer.result("", state.last_expression, state, state.events)
        return self._finish(writer, moment, [result], _wrapped(writer, statement.value))

    def _expression(self) -> tuple[ResultWriter, Moment, Result, ast.expr]:
        writer, moment = self._start(Side.WITHIN)
        node, (op, _, calls) = self._node, self._source
        if not isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp | ast.Compare):
            raise NoFix(NOT_HELD)
        return writer, moment, result_of(writer, moment, op, calls), node

    def _around_expression(self) -> Fix:
        writer, moment, result, node = self._expression()
        return self._finish(writer, moment, [result], _wrapped(writer, node))

    def _after_statement(self) -> Fix:
        writer, moment = self._start(Side.AFTER)
        point = writer.point
        if _is_around_a_magic(point):
            raise NoFix(NOT_HELD)
        edits = point.insert(writer.launch_and_wait())
        return self._finish(writer, moment, writer.named, edits)

    def _through_a_variable(self) -> Fix:
        """For a wait that gives nothing back, where no statement can go."""
        writer, moment, result, node = self._expression()
        document = writer.point.document
        if isinstance(document.scope(node), ast.ClassDef) or any(
            isinstance(outer, COMPREHENSIONS) for outer in document.enclosing_parts(node)
        ):
            raise NoFix(NOT_HELD)
        if isinstance(document.scope(node), ast.Lambda):
            writer.doubts.append("the lambda may also be compiled, which allows no evaluation")
        name = writer.new_variable("result")
        call = writer.wait_for([name]).expressions()
        edits = surround(document, node, f"({name} := ", f", {call})[0]")
        return self._finish(writer, moment, [result], edits)


def _wrapped(writer: ResultWriter, node: ast.expr) -> list[Edit]:
    document = writer.point.document
    before, after = writer.ends_of_call(writer.name())
    if isinstance(node, ast.Tuple) and writer.gives_back:
        before, after = f"{before}(", f"){after}"
    return surround(document, node, before, after)


def _is_around_a_magic(point: Point) -> bool:
    """As `y = %time f(x)` is, which must stay one expression."""
    document, statement = point.document, point.statement
    marker = document.neighbour(statement, -1)
    return bool(
        marker
        and magic_marker(marker)
        and document.span(statement).start < document.span(marker).start
    )


def _together(fixes: Sequence[Fix]) -> Fix:
    if not fixes:
        raise NoFix(NOT_HELD)
    edits = tuple(dict.fromkeys(edit for fix in fixes for edit in fix.edits))
    if len({edit.span for edit in edits}) < len(edits):
        raise NoFix("its callers leave different results unfinished")
    ways = [fix._callers for fix in fixes]
    callers = Callers(
        frozenset().union(*(one.called for one in ways)),
        frozenset().union(*(one.uncalled for one in ways)),
        any(one.from_top_level for one in ways),
        next((one.examined for one in ways if one.examined is not None), None),
    )
    worst = next((fix for fix in fixes if not fix.safe), fixes[0])
    return standing_for(replace(worst, edits=edits, _callers=callers), fixes)
