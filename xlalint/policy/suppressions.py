"""Suppression comments: `# noqa`, `# xlalint: ignore` and their whole-file forms."""

from __future__ import annotations

import contextlib
import io
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from xlalint.errors import did_you_mean
from xlalint.findings import Finding, Position, Span
from xlalint.policy.settings.selection import NOT_CHECKED
from xlalint.rule import all_rules, tool_finding
from xlalint.source.model import Source

CellRow = tuple[int | None, int]  # a cell, and a row in it

_DIRECTIVE = re.compile(
    r"""\#\s*(?:
        (?P<tool>(?:xlalint|ruff|flake8)\s*:\s*)?noqa(?![\w-])
            (?P<colon>\s*:\s*(?P<noqa_codes>[A-Z]+[0-9]+(?:[,\s]*[A-Z]+[0-9]+)*|XLA\b)?)?
      | xlalint\s*:\s*ignore(?P<file>-file)?(?![\w-])
            (?P<list>\s*\[(?:(?P<codes>[^\]\#]*)\])? | [\s:=(]+(?=XLA[0-9]))?
      | (?P<as_in_pylint>xlalint\s*:\s*disable)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_NOQA_CODE = re.compile(r"[A-Z]+[0-9]*", re.IGNORECASE)
_LISTED_CODE = re.compile(r"[^\s,]+")
_UNUSED_SUPPRESSION = "XLA004"

_NOQA = re.compile(r"noqa", re.IGNORECASE)
_XLA = re.compile(r"[xX][lL][aA]")  # several times quicker than with IGNORECASE
_OURS = re.compile(r"#[^#\n]*?(?:xlalint\s*:|noqa\s*:[^#\n]*xla)", re.IGNORECASE)


@dataclass(frozen=True)
class Suppression:
    """One directive. A code may be a prefix, and `codes` is None where all are meant."""

    span: Span
    codes: tuple[str, ...] | None
    whole_file: bool
    is_noqa: bool  # other linters read it too, so it may name codes that are not ours
    codes_end: Position | None  # where one more code would go

    def covers(self, code: str) -> bool:
        return self.codes is None or code.startswith(self.codes)


@dataclass
class Suppressions:
    """All the directives of one file."""

    whole_file: list[Suppression] = field(default_factory=list)
    by_line: dict[CellRow, list[Suppression]] = field(default_factory=dict)
    # Lines that end inside a string or in a backslash, and the row that takes their comment.
    continued: dict[CellRow, int] = field(default_factory=dict)

    def comment_row(self, span: Span) -> int:
        """The row on which a comment suppresses a finding at this span."""
        return self.continued.get((span.cell, span.start.row), span.start.row)

    def at(self, span: Span) -> list[Suppression]:
        return self.by_line.get((span.cell, self.comment_row(span)), []) + self.whole_file

    def __iter__(self) -> Iterator[Suppression]:
        yield from self.whole_file
        for suppressions in self.by_line.values():
            yield from suppressions


def read_suppressions(source: Source) -> Suppressions:
    """In a file that cannot be tokenised, the comments before the fault still count."""
    found = Suppressions()
    first_row = 1
    with contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
        for token in tokenize.generate_tokens(io.StringIO(source.text).readline):
            if token.type == tokenize.COMMENT:
                _read_comment(source, token, found)
            elif token.type in (tokenize.NL, tokenize.NEWLINE):
                last_row = token.start[0]
                for row in range(first_row, last_row):
                    found.continued[_line(source, row)] = _line(source, last_row)[1]
                first_row = last_row + 1
    return found


def _line(source: Source, row: int) -> CellRow:
    span = source.span(Position(row, 1), Position(row, 1))
    return span.cell, span.start.row


def _read_comment(source: Source, comment: tokenize.TokenInfo, found: Suppressions) -> None:
    row, column = comment.start
    stands_alone = not comment.line[:column].strip()
    for match in _DIRECTIVE.finditer(comment.string):
        is_noqa = "noqa" in match[0].lower() and match["list"] is None
        group = "noqa_codes" if is_noqa else "codes"
        codes: tuple[str, ...] | None = None
        if match["colon"] or match["list"] or match["as_in_pylint"]:
            # A list that is empty or not in brackets suppresses nothing, rather than everything.
            pattern = _NOQA_CODE if is_noqa else _LISTED_CODE
            codes = tuple(code.upper() for code in pattern.findall(match[group] or ""))
        tool = (match["tool"] or "").lower()
        if tool and not stands_alone:
            continue
        if tool and codes is None and not tool.startswith("xlalint"):
            continue  # turning another linter off for a file says nothing about XLA

        start = Position(row, column + match.start() + 1)
        span = source.span(start, Position(row, column + match.end() + 1))
        codes_end = None
        if codes:
            codes_end = source.span(start, Position(row, column + match.end(group) + 1)).end
        suppression = Suppression(span, codes, bool(tool or match["file"]), is_noqa, codes_end)
        if suppression.whole_file:
            found.whole_file.append(suppression)
            continue
        target = span.start.row
        if stands_alone and source.is_cell_magic(span.cell, target - 1):
            target -= 1
        found.by_line.setdefault((span.cell, target), []).append(suppression)


def suppress(
    source: Source, findings: Sequence[Finding], is_enabled: Callable[[str], bool]
) -> list[Finding]:
    """`findings` is all that the analysis found, whether its rule is enabled or not."""
    has_ours = _XLA.search(source.text) and _OURS.search(source.text)
    if not (has_ours or (findings and _NOQA.search(source.text))):
        return list(findings)  # tokenising is slow, and most files have no need of it
    suppressions = read_suppressions(source)
    used: dict[Suppression, set[str]] = {suppression: set() for suppression in suppressions}
    kept = []
    for finding in findings:
        covering = [each for each in suppressions.at(finding.span) if each.covers(finding.code)]
        for suppression in covering:
            used[suppression].add(finding.code)
        if not covering:
            kept.append(finding)
    if any(finding.code in NOT_CHECKED for finding in findings):
        return kept  # what a comment would have suppressed is not known

    for suppression, codes in used.items():
        around = suppressions.at(suppression.span)
        if any(
            each.covers(_UNUSED_SUPPRESSION) and (each.codes or each is not suppression)
            for each in around
        ):
            continue
        kept += (
            tool_finding(_UNUSED_SUPPRESSION, message, suppression.span, advice)
            for message, advice in _unused(suppression, codes, is_enabled)
        )
    return kept


def _unused(
    suppression: Suppression, used: set[str], is_enabled: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    place = "in this file" if suppression.whole_file else "on this line"
    if not suppression.codes:
        # A bare comment may be there for another linter.
        if not used and not suppression.is_noqa:
            advice = "remove it, or write it like `# xlalint: ignore[XLA101]`"
            yield f"this comment suppresses nothing {place}", advice
        return
    for code in suppression.codes:
        if any(each.startswith(code) for each in used):
            continue
        rules = [each for each in all_rules() if each.startswith(code)]
        if any(map(is_enabled, rules)):
            yield f"there is no {code} to suppress {place}", f"remove `{code}` from the comment"
        elif not rules and (code.startswith("XLA") or not suppression.is_noqa):
            message = f"`{code}` is not a rule{did_you_mean(code, all_rules())}"
            yield message, "`xlalint --list-rules` shows the codes"
