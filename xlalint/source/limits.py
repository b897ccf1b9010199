"""How large and how deep a file may be. docs/limits.md lists the same figures.

LibCST's parser recurses on the C stack, where running out ends the process. So nesting is
measured first, by a scan that needs no valid syntax and does not recurse.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from xlalint.findings import Position
from xlalint.source.lexical import STRING_OR_COMMENT
from xlalint.source.model import SourceError

MEGABYTE = 1_000_000
MAX_CODE_BYTES = 4 * MEGABYTE
MAX_NOTEBOOK_BYTES = 100 * MEGABYTE  # most of a notebook is its saved output
MAX_JSON_BRACKETS = 5_000_000
MAX_CELLS = 10_000
MAX_TOKENS = 500_000
MAX_ANALYSED_TOKENS = 150_000
MAX_FINDINGS = 2_000
MAX_FIXES = 100  # at a time: each takes a look at the whole file
MAX_SEARCH_STEPS = 30_000_000  # for live tensors, in all
MAX_BRACKETS = 50
MAX_OPERATORS = 1_000
MAX_ELIFS = 500

_TOKEN = re.compile(r"\w+|[^\w \t\f]")
_FORMAT_PREFIX = re.compile(r"(?<!\w)(?:[ft]r?|r[ft])\Z", re.IGNORECASE)
_STRUCTURE = re.compile(
    r"""\\\n | \*\* | // | << | >> | [\n()\[\]{},;+*/%@&|^~."-]
      | \b(?:and|or|not|if|for|lambda|await)\b""",
    re.VERBOSE,
)
_BRANCH = re.compile(r"^([ \t]*)(el)?if\b", re.MULTILINE)


def check_size(size: int, limit: int, what: str = "the file") -> None:
    """Raises SourceError."""
    if size > limit:
        raise SourceError("XLA003", f"{what} is larger than the limit of {limit // MEGABYTE} MB")


def check_count(count: int, limit: int, things: str) -> None:
    """Raises SourceError."""
    if count > limit:
        raise SourceError("XLA003", f"the file has more than the limit of {limit:,} {things}")


def check_token_count(text: str) -> None:
    """A tree takes about a kilobyte for each token. Raises SourceError."""
    if len(text) > MAX_TOKENS:
        _check_tokens(_skeleton(text), MAX_TOKENS)


def count_tokens(text: str) -> int:
    """As the limits count them: words, strings, punctuation marks and line ends."""
    return len(_TOKEN.findall(_skeleton(text)))


def check_fit_for_libcst(text: str) -> None:
    """Raises SourceError."""
    code = _skeleton(text)
    _check_tokens(code, MAX_ANALYSED_TOKENS)
    _check_nesting(code, MAX_BRACKETS, MAX_OPERATORS)
    chains: dict[str, int] = {}
    for branch in _BRANCH.finditer(code) if code.count("elif") > MAX_ELIFS else ():
        indent = branch[1]
        chains[indent] = chains.get(indent, 0) + 1 if branch[2] else 0
        if chains[indent] > MAX_ELIFS:
            raise _past(f"an `if` has more than the limit of {MAX_ELIFS} `elif`s", code, branch)


def check_fit_for_ast(text: str) -> None:
    """Stand in for the guards of a Python that lacks them. Raises SourceError."""
    _check_nesting(_skeleton(text), 200, 5 * MAX_OPERATORS)


def _check_tokens(code: str, limit: int) -> None:
    if len(code) > limit:
        check_count(_TOKEN.subn("", code, limit + 1)[1], limit, "tokens")


def _check_nesting(code: str, max_brackets: int, max_operators: int) -> None:
    """Counting characters clears nearly every statement, so few are scanned token by token."""
    start = end = opened = closed = 0
    rounded = code.replace("[", "(").replace("{", "(").replace("]", ")").replace("}", ")")
    for line in rounded.split("\n"):
        end += len(line) + 1
        opened += line.count("(")
        closed += line.count(")")
        if end > len(code) or (opened <= closed and not line.endswith("\\")):
            if opened > max_brackets or end - start > max_operators:
                _check_statement(code, start, end, max_brackets, max_operators)
            start, opened, closed = end, 0, 0


def _check_statement(
    code: str, start: int, end: int, max_brackets: int, max_operators: int
) -> None:
    outer: list[tuple[int, int]] = []
    chain = deepest = 0  # of the current expression, and of any in the current brackets
    for match in _STRUCTURE.finditer(code, start, end):
        token = match[0]
        if token in "([{":
            outer.append((chain, deepest))
            chain = deepest = 0
            if len(outer) > max_brackets:
                raise _past(f"brackets nest deeper than the limit of {max_brackets}", code, match)
        elif token in ")]}":
            inner = max(chain, deepest)
            chain, deepest = outer.pop() if outer else (0, 0)
            chain = max(chain, inner) + 1
        elif token in ",;" or (token == "\n" and not outer):
            chain, deepest = 0, max(chain, deepest)
        elif token[-1] != "\n":
            chain += 1
        if chain > max_operators:
            message = f"an expression chains more than the limit of {max_operators:,} operations"
            raise _past(message, code, match)


def _skeleton(text: str) -> str:
    """The code, row for row, with no comments, and with `"` for each string."""

    def reduce(match: re.Match[str]) -> str:
        literal, start = match[0], match.start()
        if literal[0] == "#":
            return ""
        fields = ""
        if len(literal) > MAX_BRACKETS and _FORMAT_PREFIX.search(text[max(start - 3, 0) : start]):
            fields = f"({','.join(_fields(literal))})"
        return '"' + fields + "\\\n" * literal.count("\n")

    return STRING_OR_COMMENT.sub(reduce, text)


def _fields(literal: str) -> Iterator[str]:
    """The expressions in an f-string, each on one line and with its brackets closed."""
    depth = start = 0
    for brace in re.finditer(r"[{}]", literal.replace("{{", "  ")):
        if brace[0] == "{":
            start = start if depth else brace.end()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                field = STRING_OR_COMMENT.sub("", literal[start : brace.start()]).replace("\n", " ")
                yield field + ")" * (sum(map(field.count, "([{")) - sum(map(field.count, ")]}")))


def _past(message: str, code: str, match: re.Match[str]) -> SourceError:
    return SourceError("XLA003", message, Position(code.count("\n", 0, match.start()) + 1, 1))
