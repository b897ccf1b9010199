"""Fix timers that a library runs: `timeit`, its wrappers, and a notebook's magics.

Their clocks are out of reach, so the launch and the wait go at the end of the timed code.
"""

from __future__ import annotations

import ast

from xlalint.analysis.facts import Facts
from xlalint.analysis.state.history import Traced
from xlalint.findings import Edit, Fix
from xlalint.fix.document import Document
from xlalint.fix.edits import insert_after, insert_before, is_displayed, surround
from xlalint.fix.imports import xla_imports
from xlalint.fix.nodes import FUNCTIONS, Node, callee_name, magic_marker
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix
from xlalint.fix.spelling import Speller
from xlalint.models import spellings

_OUT_OF_REACH = "the timed code is not written out in a form that can be extended"


def wait_in_magic(message: str, facts: Facts, document: Document, marker: ast.stmt) -> Fix:
    block = document.block(marker)
    later = block[block.index(marker) :]
    stop = next(each for each in later if magic_marker(each).startswith("stop_"))
    last = block[block.index(stop) - 1]
    if magic_marker(last):
        raise NoFix("the magic times another magic")
    is_shown = is_displayed(document, last)
    has_result = isinstance(last, ast.Expr) and callee_name(last) not in spellings.CALLS_FOR_EFFECT
    # In `y = %time f(x)`, the target is outside the magic, which must stay one expression.
    is_assigned = document.span(last).start < document.span(marker).start
    if is_shown and not _traces(Point(facts, document, last, Side.WITHIN)):
        speller = Speller(Point(facts, document, last, Side.BEFORE))
        return speller.fix(message, insert_before(document, last, speller.launch_and_wait()))
    if magic_marker(stop) == "stop_time" and (is_shown or has_result or is_assigned):
        assert isinstance(last, ast.Expr | ast.Assign)
        speller = Speller(Point(facts, document, last, Side.WITHIN))
        code = speller.launch_and_wait()
        opening, closing = ("((", ")") if isinstance(last.value, ast.Tuple) else ("(", "")
        edits = surround(document, last.value, opening, f"{closing}, {code.expressions()})[0]")
        return speller.fix(message, [*code.needs, *edits])
    speller = Speller(Point(facts, document, last, Side.AFTER))
    edits = insert_after(document, last, speller.launch_and_wait())
    if has_result:  # `%timeit` runs its code in a function, so this name is its own
        edits += surround(document, last, "_ = ", "")
    return speller.fix(message, edits)


def _traces(point: Point) -> bool:
    events = point.program.history.events
    return any(
        isinstance(event, Traced)
        for moment in point.moments
        for event in events[moment.earliest.events : moment.latest.events]
    )


def wait_in_timed_callable(message: str, facts: Facts, document: Document, call: Node) -> Fix:
    constructor = _constructor(document, call)
    speller = Speller(Point(facts, document, document.statement(call), Side.WITHIN))
    if document.statement(constructor) is not document.statement(call):
        name = getattr(getattr(getattr(call, "func", None), "value", None), "id", None)
        if sum(getattr(node, "id", None) == name for node in document.nodes) > 2:
            speller.doubts.append(f"`{name}` is used in other places too")
    return speller.fix(message, _waiting(speller, constructor))


def _waiting(speller: Speller, constructor: ast.Call) -> list[Edit]:
    """In a tuple, the result stays alive while the calls after it launch it."""
    document = speller.point.document
    keywords = {keyword.arg: keyword.value for keyword in constructor.keywords}
    timed = keywords.get("stmt") or next(iter(constructor.args), None)
    if timed is None or spellings.LAUNCH_AND_WAIT.search(document.text(timed)):
        raise NoFix(_OUT_OF_REACH)
    code = speller.launch_and_wait()
    calls = code.expressions()
    if isinstance(timed, ast.Lambda):
        return [*code.needs, *surround(document, timed.body, "(", f", {calls})")]
    if isinstance(timed, ast.Constant) and isinstance(timed.value, str):
        if code.guard:
            raise NoFix("a string of code cannot test which device it runs on")
        # Only with `globals()` does it see the file's imports, and only those of the top level.
        sees_imports = callee_name(keywords.get("globals")) == "globals" and all(
            document.scope(each.statement) is document.tree for each in xla_imports(document)
        )
        if sees_imports:
            ending = code.on_one_line()
            return [*code.needs, Edit(document.span(timed), _extended(document, timed, ending))]
        ending = speller.self_contained_launch_and_wait()
        return [Edit(document.span(timed), _extended(document, timed, ending))]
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
