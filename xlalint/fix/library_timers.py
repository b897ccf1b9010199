"""Fix timers that a library runs: `timeit`, its wrappers, and a notebook's magics.

Their clocks are out of reach, so the launch and the wait go at the end of the timed code.
"""

from __future__ import annotations

import ast

from xlalint.analysis.facts import Facts, Op
from xlalint.findings import Edit, Fix
from xlalint.fix.document import Document
from xlalint.fix.edits import insert_after, insert_before, is_displayed, surround
from xlalint.fix.nodes import FUNCTIONS, Node, callee_name, magic_marker
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix
from xlalint.fix.writer import CallWriter, writer_at

_OUT_OF_REACH = "the timed code is not written out in a form that can be extended"


def wait_in_magic(message: str, facts: Facts, document: Document, marker: ast.stmt) -> Fix:
    block = document.block(marker)
    later = block[block.index(marker) :]
    stop = next(each for each in later if magic_marker(each).startswith("stop_"))
    last = block[block.index(stop) - 1]
    if magic_marker(last):
        raise NoFix("the magic times another magic")
    is_shown = is_displayed(document, last)
    has_result = (
        isinstance(last, ast.Expr) and callee_name(last) not in facts.runtime.calls.for_effect
    )
    # In `y = %time f(x)`, the target is outside the magic, which must stay one expression.
    is_assigned = document.span(last).start < document.span(marker).start
    if is_shown and not _traces(Point(facts, document, last, Side.WITHIN)):
        writer = writer_at(Point(facts, document, last, Side.BEFORE))
        return writer.fix(message, insert_before(document, last, writer.launch_and_wait()))
    if magic_marker(stop) == "stop_time" and (is_shown or has_result or is_assigned):
        assert isinstance(last, ast.Expr | ast.Assign)
        writer = writer_at(Point(facts, document, last, Side.WITHIN))
        code = writer.launch_and_wait()
        opening, closing = ("((", ")") if isinstance(last.value, ast.Tuple) else ("(", "")
        edits = surround(document, last.value, opening, f"{closing}, {code.expressions()})[0]")
        return writer.fix(message, [*code.needs, *edits])
    writer = writer_at(Point(facts, document, last, Side.AFTER))
    edits = insert_after(document, last, writer.launch_and_wait())
    if has_result:  # `%timeit` runs its code in a function, so this name is its own
        edits += surround(document, last, "_ = ", "")
    return writer.fix(message, edits)


def _traces(point: Point) -> bool:
    events = point.facts.events
    return any(events.of(Op, one.earliest.events, one.latest.events) for one in point.moments)


def wait_in_timed_callable(message: str, facts: Facts, document: Document, call: Node) -> Fix:
    constructor = _constructor(document, call)
    writer = writer_at(Point(facts, document, document.statement(call), Side.WITHIN))
    if document.statement(constructor) is not document.statement(call):
        name = getattr(getattr(getattr(call, "func", None), "value", None), "id", None)
        if sum(getattr(node, "id", None) == name for node in document.nodes) > 2:
            writer.doubts.append(f"`{name}` is used in other places too")
    return writer.fix(message, _waiting(writer, constructor))


def _waiting(writer: CallWriter, constructor: ast.Call) -> list[Edit]:
    """In a tuple, the result stays alive while the calls after it launch it."""
    document = writer.point.document
    keywords = {keyword.arg: keyword.value for keyword in constructor.keywords}
    timed = keywords.get("stmt") or next(iter(constructor.args), None)
    if timed is None or writer.is_written_in(document.text(timed)):
        raise NoFix(_OUT_OF_REACH)
    code = writer.launch_and_wait()
    calls = code.expressions()
    if isinstance(timed, ast.Lambda):
        return [*code.needs, *surround(document, timed.body, "(", f", {calls})")]
    if isinstance(timed, ast.Constant) and isinstance(timed.value, str):
        if code.guard:
            raise NoFix("a string of code cannot test which device it runs on")
        sees_globals = callee_name(keywords.get("globals")) == "globals"
        needs, ending = writer.launch_and_wait_in_string(sees_globals=sees_globals)
        return [*needs, Edit(document.span(timed), _extended(document, timed, ending))]
    # A string of code is of no use without names, and a callable needs none.
    gives_names = len(constructor.args) > 1 or bool({"setup", "globals"} & keywords.keys())
    if _is_a_function(document, timed) or not (gives_names or _may_be_text(document, timed)):
        if isinstance(timed, ast.Call):  # it would be made anew in each repeat
            return [*code.needs, *surround(document, timed, "lambda f=", f": (f(), {calls})")]
        return [*code.needs, *surround(document, timed, "lambda: (", f"(), {calls})")]
    raise NoFix("the timed code may be a string, which cannot be called")


def _constructor(document: Document, call: Node) -> ast.Call:
    """The call that is given the code to time: `timeit(f)`, or the `Timer(f)` of `.timeit()`."""
    if not isinstance(call, ast.Call):
        raise NoFix(_OUT_OF_REACH)
    owner = getattr(call.func, "value", None)
    if isinstance(owner, ast.Name):
        binders = document.binders(owner.id, call)
        if len(binders) == 1 and isinstance(assignment := document.parent(binders[0]), ast.Assign):
            owner = assignment.value
    return owner if isinstance(owner, ast.Call) else call


def _is_a_function(document: Document, node: ast.expr) -> bool:
    if not isinstance(node, ast.Name):
        return callee_name(node) == "partial"
    binders = document.binders(node.id, node)
    return bool(binders) and all(
        isinstance(binder, FUNCTIONS) or isinstance(_bound_value(document, binder), ast.Lambda)
        for binder in binders
    )


def _may_be_text(document: Document, node: ast.expr) -> bool:
    if not isinstance(node, ast.Name):
        return not isinstance(node, ast.Attribute)
    values = (_bound_value(document, binder) for binder in document.binders(node.id, node))
    return any(isinstance(value, ast.Constant | ast.JoinedStr) for value in values)


def _bound_value(document: Document, binder: ast.AST) -> ast.expr | None:
    return getattr(document.parent(binder), "value", None)


def _extended(document: Document, literal: ast.Constant, ending: str) -> str:
    source, text = str(literal.value), document.text(literal)
    try:
        *_, last = ast.parse(source).body
    except (SyntaxError, ValueError):
        raise NoFix(_OUT_OF_REACH) from None
    if text != f"{text[0]}{source}{text[0]}" or "#" in source or hasattr(last, "body"):
        raise NoFix(_OUT_OF_REACH)
    before = source.encode()[: last.col_offset].decode()
    after = source.removeprefix(before).rstrip("; ")
    kept = "_ = " if isinstance(last, ast.Expr) else ""
    return f"{text[0]}{before}{kept}{after}; {ending}{text[0]}"
