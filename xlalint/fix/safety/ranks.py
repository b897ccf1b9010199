"""Keep barriers the same on every rank: with a collective pending, a difference can hang a job."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from xlalint.analysis.facts import Place
from xlalint.fix import flow
from xlalint.fix.document import Document, find_statement
from xlalint.fix.nodes import FUNCTIONS, LOOPS, Node
from xlalint.fix.points import Point, call_sites
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety.callers import WaysIn
from xlalint.fix.safety.deciders import catcher, deciders
from xlalint.fix.safety.uniform import Uniformity
from xlalint.models import guesses


def doubts(point: Point, ways_in: WaysIn) -> Iterator[str]:
    """Raises NoFix under a test that may differ by rank. A loop's length is only doubted."""
    if not point.program.has_several_ranks:
        return
    _refuse_departures(point)
    for place in _one_for_each_way(point):
        uniformity = Uniformity(point, place)
        for document, node in call_sites(place):
            if not uniformity.picks_alike(document, node):
                where = document.describe(node, point.document)
                raise NoFix(f"what is called on {where} may differ from rank to rank")
        nodes: list[tuple[Document, Node]] = [(point.document, point.statement)]
        for document, node in (*nodes, *call_sites(place), *ways_in.mentions):
            _refuse_rank_decorators(point, document, node)
            inclusive = point.is_after and node is point.statement
            for decider in deciders(document, node, inclusive=inclusive):
                if not uniformity.decides_alike(document, decider):
                    where = document.describe(decider, point.document)
                    if not isinstance(decider, LOOPS):
                        raise NoFix(f"the test on {where} may differ from rank to rank")
                    yield f"the ranks may not go through the loop on {where} equally often"
            if block := catcher(document, node):
                where = document.describe(block, point.document)
                yield f"an error that is caught on {where} may skip it on some ranks"


def _one_for_each_way(point: Point) -> list[Place]:
    places = (moment.place for moment in point.moments)
    return list({tuple(call.site for call in place.calls): place for place in places}.values())


def _refuse_departures(point: Point) -> None:
    """Some ranks may leave from inside another function, by an exit or an error that is caught."""
    ways = (each for moment in point.moments for each in call_sites(moment.place))
    is_caught = any(
        isinstance(outer, ast.Try) and not all(flow.gives_up(each.body) for each in outer.handlers)
        for document, node in ((point.document, point.statement), *ways)
        for outer in document.ancestors(node)
    )
    last = max(moment.latest.events for moment in point.moments)
    for visit in (one for visits in point.program.history.visits.values() for one in visits):
        if visit.after is None and visit.place.on_some_ranks and visit.before.events <= last:
            document, statement = find_statement(visit.place.site)
            if flow.is_exit(statement) or (is_caught and isinstance(statement, ast.Raise)):
                raise NoFix(f"some ranks leave on {document.describe(statement, point.document)}")


def _refuse_rank_decorators(point: Point, document: Document, node: ast.AST) -> None:
    for outer in document.ancestors(node):
        for decorator in outer.decorator_list if isinstance(outer, FUNCTIONS) else ():
            if guesses.is_rank(point, text := document.text(decorator)):
                raise NoFix(f"`@{text}` may run it on some ranks alone")
