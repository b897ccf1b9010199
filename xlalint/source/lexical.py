"""Find strings, comments and the ends of statements in text that may not be valid Python."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator

# A string that is never closed ends with its line, or with the text if it has three quotes.
# Nothing here can fail once it has begun, so the search is linear.
_STRING_OR_COMMENT = "|".join(
    [r"\#[^\n]*"]
    + [rf"{q}{q}{q}[^{q}\\]*(?:(?:\\.|{q}(?!{q}{q}))[^{q}\\]*)*(?:{q}{q}{q})?" for q in "'\""]
    + [rf"{q}[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*{q}?" for q in "'\""]
)
STRING_OR_COMMENT = re.compile(_STRING_OR_COMMENT, re.DOTALL)
_LINE_STRUCTURE = re.compile(rf"{_STRING_OR_COMMENT}|\\\n|[\n()\[\]{{}}]", re.DOTALL)
_PUNCTUATION = re.compile(rf"{_STRING_OR_COMMENT}|[=!<>:]=|[=;()\[\]{{}}]")
_SEPARATORS = string.punctuation.replace("_", "").encode()
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def words_in(text: str) -> list[str]:
    """What lies between spaces and ASCII punctuation. A pattern takes five times as long."""
    return text.encode(errors="replace").translate(_TO_SPACES).decode().split()


def outer_separators(line: str, start: int) -> Iterator[re.Match[str]]:
    """Each `=` and `;` of a line that is outside strings, comments and brackets."""
    depth = 0
    for match in _PUNCTUATION.finditer(line, start):
        token = match[0]
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth -= 1
        elif token in ("=", ";") and depth == 0:
            yield match


def logical_line_end(text: str, start: int) -> int:
    """The offset of the line end that ends the statement at `start`, or the text's length."""
    depth = 0
    for match in _LINE_STRUCTURE.finditer(text, start):
        token = match[0]
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth -= 1
        elif token == "\n" and depth <= 0:
            return match.start()
    return len(text)
