"""The report as one self-contained HTML page. Every piece of text in it is escaped."""

from __future__ import annotations

import difflib
import html
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from xlalint._version import VERSION
from xlalint.apply.splice import CannotEdit, splice
from xlalint.atomic import write_file
from xlalint.findings import Finding, Fix, Label, Span
from xlalint.report.terminal import printable
from xlalint.source.paths import display_path, display_place
from xlalint.source.text import SourceError
from xlalint.verify.assess.case import Assessment
from xlalint.verify.errors import CannotVerify
from xlalint.verify.plan.sources import Sources
from xlalint.verify.render import charts, table

_FORMAT_VERSION = 1
_CONTEXT_LINES = 2
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Origin(NamedTuple):
    """How the report came about."""

    command: str
    date: str
    notes: Sequence[str]


def check_destination(path: Path) -> None:
    """Before the replays, so that their time is not lost."""
    if path.is_dir():
        raise CannotVerify(f"--report {path}: it is a folder")
    if path.suffix.lower() not in (".html", ".htm"):  # `--report bench.py` would overwrite it
        raise CannotVerify(f"--report {path}: the name must end in .html")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise CannotVerify(f"--report {path}: cannot write to the folder {path.parent}")


def write(
    path: Path, assessed: Sequence[tuple[Finding, Assessment]], origin: Origin, sources: Sources
) -> None:
    """Raises OSError, and leaves an earlier report as it was."""
    write_file(path, render(assessed, origin, sources).encode())


def render(assessed: Sequence[tuple[Finding, Assessment]], origin: Origin, sources: Sources) -> str:
    ordered = sorted(assessed, key=lambda pair: table.cost_order(pair[0]))
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f'<meta name="generator" content="xlalint {VERSION}">',
        f'<meta name="xlalint-report-version" content="{_FORMAT_VERSION}">',
        f"<title>xlalint verification</title><style>\n{style}</style></head><body>",
        "<h1>xlalint verification</h1>",
        f'<p class="muted"><code>{_text(origin.command)}</code> at {origin.date}</p>',
        *_overview([finding for finding, _ in ordered]),
        *(f'<p class="muted">{_text(_capitalised(note))}</p>' for note in origin.notes),
    ]
    for number, (finding, assessment) in enumerate(ordered, 1):
        parts += _section(number, finding, assessment, sources)
    return "\n".join([*parts, "</body></html>\n"])


def _text(text: str) -> str:
    return html.escape(printable(text))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _badge(verdict: str) -> str:
    return f'<span class="verdict {verdict}">{verdict}</span>'


def _overview(findings: list[Finding]) -> Iterator[str]:
    verifications = [finding.verification for finding in findings if finding.verification]
    if not verifications:
        yield "<p>There were no findings to verify.</p>"
        return
    yield f"<p>{table.tally(verifications)}, on {_text(table.describe_machine(findings))}.</p>"
    for line in table.compile_warning(findings):
        yield f'<p class="result">{_text(line)}</p>'
    yield from (f'<p class="muted">{_text(run)}.</p>' for run in table.describe_runs(verifications))
    for caveat in table.cpu_caveats(findings):
        yield f'<p class="muted">{_text(caveat)}</p>'
    yield '<section class="scroll"><table>'
    yield f"<tr>{''.join(f'<th>{heading}</th>' for heading in table.HEADINGS)}</tr>"
    for number, finding in enumerate(findings, 1):
        cells = [_text(cell) for cell in table.cells(finding)]
        cells[1], cells[3] = _badge(cells[1]), f'<a href="#finding-{number}">{cells[3]}</a>'
        yield f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
    yield "</table></section>"


def _section(
    number: int, finding: Finding, assessment: Assessment, sources: Sources
) -> Iterator[str]:
    title = f"{finding.code} {finding.name} at {display_place(finding.span)}"
    yield f'<section id="finding-{number}">'
    yield f"<h2>{_text(title)} {_badge(assessment.verdict.value)}</h2>"
    yield f'<p class="muted">{_text(finding.message)}</p>'
    yield f'<p class="result">{_text(_capitalised(assessment.summary))}.</p>'
    yield from _code(finding, sources)
    if traceback := assessment.measurements.get("traceback"):
        yield "<h3>The end of its output</h3>"
        yield _listing([("", _text(line)) for line in str(traceback).split("\n")])
    if assessment.bars:
        yield f"<h3>Time</h3>{charts.bars(assessment.bars)}"
    if assessment.excerpts:
        yield f"<h3>Timeline</h3>{charts.timeline(assessment.excerpts)}"
    if finding.fix:
        how = "xlalint --fix" + ("" if finding.fix.safe else " --unsafe-fixes")
        yield f"<h3>Fix</h3><p>{_text(finding.fix.message)}: <code>{how}</code></p>"
        yield from _diff(finding.fix, sources)
    elif finding.help:
        yield f"<h3>Fix</h3><p>{_text(finding.help)}</p>"
    yield "</section>"


def _lines(span: Span, sources: Sources) -> list[str]:
    try:
        return sources.source(span.path).lines(span.cell)
    except SourceError:
        return []


def _caption(span: Span) -> str:
    cell = "" if span.cell is None else f", cell {span.cell}"
    return f'<p class="muted">{_text(display_path(span.path))}{cell}</p>'


def _listing(lines: Sequence[tuple[str, str]]) -> str:
    spans = (f'<span class="{style}">{markup or " "}</span>' for style, markup in lines)
    return f"<pre>{''.join(spans)}</pre>"


def _code(finding: Finding, sources: Sources) -> Iterator[str]:
    files: dict[tuple[Path, int | None], list[Label]] = {}
    for label in (Label(finding.span, finding.label), *finding.related):
        files.setdefault((label.span.path, label.span.cell), []).append(label)
    yield "<h3>Code</h3>"
    for labels in files.values():
        lines, listing, previous = _lines(labels[0].span, sources), [], 0
        near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        rows = {label.span.start.row + offset for label in labels for offset in near}
        for row in sorted(row for row in rows if 0 < row <= len(lines)):
            if previous and row > previous + 1:
                listing.append(("muted", "<i>⋮</i>"))
            here = [label for label in labels if label.span.start.row == row]
            notes = "".join(f"<em>← {_text(label.text)}</em>" for label in here if label.text)
            style = "flagged" if any(label.span == finding.span for label in here) else ""
            listing.append((style, f"<i>{row}</i>{_text(lines[row - 1])}{notes}"))
            previous = row
        yield (_caption(labels[0].span) if len(files) > 1 else "") + _listing(listing)


def _diff(fix: Fix, sources: Sources) -> Iterator[str]:
    for key in dict.fromkeys((edit.span.path, edit.span.cell) for edit in fix.edits):
        edits = [edit for edit in fix.edits if (edit.span.path, edit.span.cell) == key]
        before = _lines(edits[0].span, sources)
        try:
            after = splice("\n".join(before), edits).split("\n")
        except CannotEdit:
            continue
        styles = {"+": "added", "-": "removed", "@": "muted"}
        changes = list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:]
        listing = [
            (styles.get(line[:1], ""), "⋮" if line.startswith("@") else _text(line))
            for line in changes
        ]
        yield _caption(edits[0].span) + _listing(listing)
