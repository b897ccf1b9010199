"""Wait for the result of the code that `timeit` or a notebook's magic runs."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from xlalint.analysis.facts import Facts, Timer
from xlalint.findings import Edit, Fix
from xlalint.fix.document import find
from xlalint.fix.library_timers import TimedCode, magic_at, timed_code
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix
from xlalint.fix.spelling import spell_in_string
from xlalint.runtimes.arrays.fixes.sources import result_of
from xlalint.runtimes.arrays.fixes.writer import NOT_HELD, Due, ResultWriter


def wait_at_end_of_magic(
    message: str, facts: Facts, kind: type[ResultWriter], timer: Timer, dues: Sequence[Due]
) -> Fix:
    document, marker = find(timer.stop.site)
    magic = magic_at(document, document.statement(marker))
    # In `%time y = f(x)`, a wait that gives its argument back reads best around the call.
    is_one_line = document.span(magic.last).start.row == document.span(marker).start.row
    if magic.is_assigned or (is_one_line and kind.gives_back):
        raise NoFix(NOT_HELD)
    point = Point(facts, document, magic.last, Side.BEFORE if magic.is_shown else Side.AFTER)
    writer = kind(point, dues)
    return writer.fix(message, point.insert(writer.launch_and_wait()))


def wait_in_timed_callable(
    message: str, facts: Facts, kind: type[ResultWriter], timer: Timer, dues: Sequence[Due]
) -> Fix:
    document, call = find(timer.stop.site)
    writer = kind(Point(facts, document, document.statement(call), Side.WITHIN), dues)
    timed = timed_code(writer, call)
    for moment, due in writer.moments_due():
        results = []
        for op in due.work:
            # The calls of the library's own code come first.
            calls = op.place.calls[len(moment.place.calls) :]
            theirs = [one for one in calls if not _is_in_a_library(one.function)]
            results.append(result_of(writer, moment, op, theirs))
        if writer.unfinished(moment, results, due.main):
            raise NoFix("the timed code does not return its result")
        writer.doubts += (one.doubt for one in results)
    if timed.is_string:
        return writer.fix(message, _in_string(writer, timed))
    edits = timed.called_between(*writer.ends_of_call(writer.name()))
    return writer.fix(message, [*writer.needs, *edits])


def _is_in_a_library(function: object) -> bool:
    scope = getattr(function, "scope", None)
    return bool(scope and scope.file.is_sketch)


def _in_string(writer: ResultWriter, timed: TimedCode) -> list[Edit]:
    spelling, preamble = spell_in_string(
        writer.point, writer.module, writer.function, sees_globals=timed.sees_globals
    )
    writer.doubts.append(spelling.doubt)
    before, last, text = timed.last_statement()
    if isinstance(last, ast.Assign) and len(last.targets) == 1:
        before, text = f"{before}{text}; ", ast.unparse(last.targets[0])
    elif not (isinstance(last, ast.Expr) and isinstance(last.value, ast.Call | ast.BinOp)):
        raise NoFix("the timed code does not end with its result")
    opening, closing = writer.ends_of_call(spelling.text)
    return [*spelling.needs, timed.rewritten(f"{before}{preamble}{opening}{text}{closing}")]
