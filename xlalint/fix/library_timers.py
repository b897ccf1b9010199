"""Fix timers that a library runs: `timeit`, its wrappers, and a notebook's magics.

Their clocks are out of reach, so the launch and the wait go at the end of the timed code.
"""

from __future__ import annotations

import ast
from typing import NamedTuple

from xlalint.analysis.facts import Facts, Op
from xlalint.findings import Edit, Fix
from xlalint.fix.document import Document
from xlalint.fix.edits import insert_after, insert_before, is_displayed, surround
from xlalint.fix.nodes import FUNCTIONS, Node, callee_name, magic_marker
from xlalint.fix.points import Point, Side
from xlalint.fix.refusal import NoFix
from xlalint.fix.writer import CallWriter, writer_at

_OUT_OF_REACH = "the timed code is not written out in a form that can be extended"


class Magic(NamedTuple):
    """The end of the code that a magic times."""

    last: ast.stmt
    stop: ast.stmt
    is_shown: bool
    is_assigned: bool  # in `y = %time f(x)`, the magic must stay one expression


def magic_at(document: Document, marker: ast.stmt) -> Magic:
    block = document.block(marker)
    later = block[block.index(marker) :]
    stop = next(each for each in later if magic_marker(each).startswith("stop_"))
    last = block[block.index(stop) - 1]
    if magic_marker(last):
        raise NoFix("the magic times another magic")
    is_assigned = document.span(last).start < document.span(marker).start
    return Magic(last, stop, is_displayed(document, last), is_assigned)


def wait_in_magic(message: str, facts: Facts, document: Document, marker: ast.stmt) -> Fix:
    last, stop, is_shown, is_assigned = magic_at(document, marker)
    has_result = (
        isinstance(last, ast.Expr) and callee_name(last) not in facts.runtime.calls.for_effect
    )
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
    if has_result and facts.runtime.has_barriers:
        # `%timeit` runs its code in a function, so this name is its own.
        edits += surround(document, last, "_ = ", "")
    return writer.fix(message, edits)


def _traces(point: Point) -> bool:
    events = point.facts.events
    return any(events.of(Op, one.earliest.events, one.latest.events) for one in point.moments)


def wait_in_timed_callable(message: str, facts: Facts, document: Document, call: Node) -> Fix:
    writer = writer_at(Point(facts, document, document.statement(call), Side.WITHIN))
    return writer.fix(message, _waiting(writer, timed_code(writer, call)))


class TimedCode(NamedTuple):
    """What `timeit` is given."""

    document: Document
    constructor: ast.Call
    node: ast.expr

    @property
    def is_string(self) -> bool:
        return isinstance(self.node, ast.Constant) and isinstance(self.node.value, str)

    @property
    def sees_globals(self) -> bool:
        return callee_name(_keywords(self.constructor).get("globals")) == "globals"

    def called_between(self, before: str, after: str) -> list[Edit]:
        """The edits that make a callable give an expression around its result."""
        document, constructor, timed = self
        if isinstance(timed, ast.Lambda):
            return surround(document, timed.body, before, after)
        # A string of code is of no use without names, and a callable needs none.
        given = _keywords(constructor).keys()
        gives_names = len(constructor.args) > 1 or bool({"setup", "globals"} & given)
        if not _is_a_function(document, timed) and (gives_names or _may_be_text(document, timed)):
            raise NoFix("the timed code may be a string, which cannot be called")
        if isinstance(timed, ast.Call):  # it would be made anew in each repeat
            return surround(document, timed, "lambda f=", f": {before}f(){after}")
        return surround(document, timed, f"lambda: {before}", f"(){after}")

    def last_statement(self) -> tuple[str, ast.stmt, str]:
        """Of a string: the code before it, and it as a node and as text."""
        source, text = str(getattr(self.node, "value", "")), self.document.text(self.node)
        try:
            *_, last = ast.parse(source).body
        except (SyntaxError, ValueError):
            raise NoFix(_OUT_OF_REACH) from None
        if text != f"{text[0]}{source}{text[0]}" or "#" in source or hasattr(last, "body"):
            raise NoFix(_OUT_OF_REACH)
        before = source.encode()[: last.col_offset].decode()
        return before, last, source.removeprefix(before).rstrip("; ")

    def rewritten(self, source: str) -> Edit:
        quote = self.document.text(self.node)[0]
        return Edit(self.document.span(self.node), f"{quote}{source}{quote}")


def timed_code(writer: CallWriter, call: Node) -> TimedCode:
    document = writer.point.document
    constructor = _constructor(document, call)
    if document.statement(constructor) is not document.statement(call):
        name = getattr(getattr(getattr(call, "func", None), "value", None), "id", None)
        if len(document.names.get(name or "", ())) > 2:
            writer.doubts.append(f"`{name}` is used in other places too")
    timed = _keywords(constructor).get("stmt") or next(iter(constructor.args), None)
    if timed is None or writer.is_written_in(document.text(timed)):
        raise NoFix(_OUT_OF_REACH)
    return TimedCode(document, constructor, timed)


def _keywords(call: ast.Call) -> dict[str | None, ast.expr]:
    return {keyword.arg: keyword.value for keyword in call.keywords}


def _waiting(writer: CallWriter, timed: TimedCode) -> list[Edit]:
    """In a tuple, the result stays alive while the calls after it launch it."""
    code = writer.launch_and_wait()
    calls = code.expressions()
    if not timed.is_string:
        return [*code.needs, *timed.called_between("(", f", {calls})")]
    needs, ending = writer.launch_and_wait_in_string(sees_globals=timed.sees_globals)
    before, last, text = timed.last_statement()
    kept = "_ = " if isinstance(last, ast.Expr) and writer.point.runtime.has_barriers else ""
    return [*needs, timed.rewritten(f"{before}{kept}{text}; {ending}")]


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
