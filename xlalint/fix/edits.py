"""Insert and remove statements in the original text, and leave the rest of it as it is."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xlalint.findings import Edit, Position, Span
from xlalint.fix.document import Document
from xlalint.fix.nodes import Node, callee_name, magic_marker
from xlalint.fix.refusal import NoFix
from xlalint.source.answers import once_per_file
from xlalint.source.prompts import prompt_width

_NO_ROOM = "no statement can go there"


@dataclass(frozen=True)
class Code:
    """Simple statements, to be run only if `guard` is true. `needs` are edits that import."""

    statements: Sequence[str]
    guard: str | None = None
    needs: Sequence[Edit] = ()
    local_imports: Sequence[str] = ()
    before: Sequence[str] = ()  # statements that come first, and run on every device
    barriers: frozenset[str] = frozenset()  # the runtime's, which give a cell no value to show

    def lines(self, indent: str, unit: str) -> list[str]:
        body = [*self.local_imports, *self.statements]
        if self.guard is not None:
            body = [f"if {self.guard}:", *(unit + line for line in body)]
        return [indent + line for line in (*self.before, *body)]

    def expressions(self) -> str:
        """The calls as items of a tuple, for a place where no statement can go."""
        if self.local_imports:
            raise NoFix("it needs an import, which cannot go inside an expression")
        calls = ", ".join(self.statements)
        return calls if self.guard is None else f"{self.guard} and ({calls})"

    def on_one_line(self) -> str:
        if self.guard is None and not self.local_imports:
            return "; ".join((*self.before, *self.statements))
        return "; ".join((*self.before, self.expressions()))


def replace_node(document: Document, node: Node, text: str) -> Edit:
    _check_f_strings(document, node, text)
    return Edit(document.span(node), text)


def replace_with_name(document: Document, node: ast.expr, name: str) -> Edit:
    """`(a + b).item()` becomes `name.item()`."""
    edit = replace_node(document, node, name)
    span, parent = edit.span, document.parent(node)
    if isinstance(parent, ast.Attribute):
        before, after = _text_before(document, span), _text_after(document, span)
        if before.endswith("(") and after.startswith(")") and not before[-2:-1].isalnum():
            start = replace(span.start, column=span.start.column - 1)
            end = replace(span.end, column=span.end.column + 1)
            return Edit(replace(span, start=start, end=end), name)
    return edit


def surround(document: Document, node: Node, before: str, after: str) -> list[Edit]:
    """The node's own text stays where it is, with its comments and line breaks."""
    _check_f_strings(document, node, before + after)
    span = document.span(node)
    ends = ((span.start, before), (span.end, after))
    return [Edit(_at(span, position), text) for position, text in ends if text]


def _check_f_strings(document: Document, node: Node, added: str) -> None:
    """`f"{x=}"` prints its own source, and a nested string may need Python 3.12."""
    for outer in document.ancestors(node):
        if isinstance(outer, ast.FormattedValue):
            literal = document.parent(outer)
            assert isinstance(literal, ast.JoinedStr)
            rest = document.between(document.end(outer.value), document.end(literal))
            if rest.lstrip(") \t\n").startswith("=") or document.text(literal)[-1] in added:
                raise NoFix("the edit would change or break an f-string")


def insert_before(document: Document, statement: ast.stmt, code: Code) -> list[Edit]:
    span = document.span(statement)
    if document.text(statement).startswith("elif") or getattr(statement, "decorator_list", None):
        raise NoFix(_NO_ROOM)
    if not _begins_a_line(document, span):
        return [*code.needs, Edit(_at(span, span.start), f"{code.on_one_line()}; ")]
    return insert_above(document, span, code)


def insert_above(document: Document, span: Span, code: Code) -> list[Edit]:
    """Above a line, and above the comment that introduces it."""
    lines, row = document.source.lines(span.cell), span.start.row
    if document.source.is_cell_magic(span.cell, row):
        raise NoFix("nothing can go above a cell magic")
    if span.cell and prompt_width(lines[row - 1]):
        raise NoFix("the line starts with a prompt")
    indent = _indentation(lines[row - 1])
    text = "".join(f"{line}\n" for line in code.lines(indent, indent_unit(document)))
    return [*code.needs, Edit(_at(span, Position(_top_of_comment(lines, row), 1)), text)]


def is_displayed(document: Document, statement: ast.stmt) -> bool:
    """Whether it ends a notebook's cell, which then shows its value."""
    block = document.block(statement)
    markers = map(magic_marker, block[document.index(statement) + 1 :])
    return next((each for each in markers if each != "stop_time"), "") == "display"


def insert_after(document: Document, statement: ast.stmt, code: Code) -> list[Edit]:
    if is_displayed(document, statement) and callee_name(statement) not in code.barriers:
        raise NoFix("it would hide the cell's value")
    span = document.span(statement)
    rest = _text_after(document, span).strip()
    if not _begins_a_line(document, span) or (rest.rstrip(";") and not rest.startswith("#")):
        if hasattr(statement, "body"):
            raise NoFix(_NO_ROOM)
        return [*code.needs, Edit(_at(span, span.end), f"; {code.on_one_line()}")]
    lines = code.lines(_text_before(document, span), indent_unit(document))
    end = Position(span.end.row, span.end.column + len(_text_after(document, span)))
    return [*code.needs, Edit(_at(span, end), "".join(f"\n{line}" for line in lines))]


def comment_above(document: Document, statement: ast.stmt) -> str:
    span = document.span(statement)
    lines, row = document.source.lines(span.cell), span.start.row
    return "\n".join(lines[_top_of_comment(lines, row) - 1 : row - 1])


def remove_statement(document: Document, statement: ast.stmt) -> Edit:
    """Its comments stay, on lines of their own. It must hold no string with a `#`."""
    span = document.span(statement)
    before, after = _text_before(document, span), _text_after(document, span)
    is_alone = len(document.block(statement)) == 1
    uncovers = isinstance(document.neighbour(statement, -1), ast.Expr)
    if is_alone or (uncovers and is_displayed(document, statement)):
        return Edit(span, "pass")
    if after.lstrip().startswith(";") and after.lstrip("; \t")[:1] not in ("", "#"):
        width = len(after) - len(after.lstrip("; \t"))
        return Edit(replace(span, end=Position(span.end.row, span.end.column + width)), "")
    if before.rstrip().endswith(";"):
        column = len(before.rstrip().removesuffix(";").rstrip()) + 1
        return Edit(replace(span, start=Position(span.start.row, column)), "")
    if not _begins_a_line(document, span):
        return Edit(span, "pass")
    lines = document.source.lines(span.cell)[span.start.row - 1 : span.end.row]
    comments = "".join(f"{before}{line[line.index('#') :]}\n" for line in lines if "#" in line)
    return Edit(
        replace(span, start=Position(span.start.row, 1), end=Position(span.end.row + 1, 1)),
        comments,
    )


@once_per_file
def indent_unit(document: Document) -> str:
    for node in document.tree.body:
        if isinstance(body := getattr(node, "body", None), list) and body[0].lineno > node.lineno:
            first = document.start(body[0])
            return _indentation(document.between(Position(first.row, 1), first)) or "    "
    return "    "


def _top_of_comment(lines: Sequence[str], row: int) -> int:
    """The first row of the comment that introduces a line, or else the line's own."""
    indent = _indentation(lines[row - 1])
    while row > 2 and _is_comment(lines, row - 1, indent):
        row -= 1
    return row


def _is_comment(lines: Sequence[str], row: int, indent: str) -> bool:
    """The last line of a string can look like one."""
    line = lines[row - 1]
    in_string = '"""' in line or "'''" in line or _is_continuation(lines, row)
    return line.startswith(indent + "#") and not in_string


def _is_continuation(lines: Sequence[str], row: int) -> bool:
    above = lines[row - 2] if row > 1 else ""
    return above.endswith("\\") and "#" not in above


def _begins_a_line(document: Document, span: Span) -> bool:
    continues = _is_continuation(document.source.lines(span.cell), span.start.row)
    return not continues and not _text_before(document, span).strip()


def _at(span: Span, position: Position) -> Span:
    return replace(span, start=position, end=position)


def _text_before(document: Document, span: Span) -> str:
    return document.source.lines(span.cell)[span.start.row - 1][: span.start.column - 1]


def _text_after(document: Document, span: Span) -> str:
    return document.source.lines(span.cell)[span.end.row - 1][span.end.column - 1 :]


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
