"""Results as plain data, for the cache."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from xlalint.check.results import Candidate, EntryResult, RuleLine
from xlalint.findings import Callers, Edit, Finding, Fix, Label, Level, Position, Probe, Span
from xlalint.project.imports import Module


def dump_module(module: Module | None) -> Any:
    return module and [module.name, str(module.file or ""), str(module.folder or "")]


def load_module(data: Any) -> Module:
    name, file, folder = data
    return Module(name, Path(file) if file else None, Path(folder) if folder else None)


def dump_result(result: EntryResult) -> Any:
    return [
        [[_dump_finding(one.finding), one.line.row, one.outranks] for one in result.candidates],
        sorted([code, str(path), row] for code, path, row in result.vetoed),
        [_dump_label(label) for label in result.silences],
        result.uses_xla,
    ]


def load_result(data: Any) -> EntryResult:
    candidates, vetoed, silences, uses_xla = data
    return EntryResult(
        [_load_candidate(*candidate) for candidate in candidates],
        {RuleLine(code, Path(path), row) for code, path, row in vetoed},
        [_load_label(label) for label in silences],
        uses_xla,
    )


def _load_candidate(data: Any, row: int, outranks: list[str]) -> Candidate:
    finding = _load_finding(data)
    return Candidate(finding, RuleLine(finding.code, finding.span.path, row), tuple(outranks))


def _dump_span(span: Span) -> Any:
    start, end = span.start, span.end
    return [str(span.path), start.row, start.column, end.row, end.column, span.cell]


def _load_span(data: Any) -> Span:
    return Span(Path(data[0]), Position(*data[1:3]), Position(*data[3:5]), data[5])


def _dump_label(label: Label) -> Any:
    return [_dump_span(label.span), label.text]


def _load_label(data: Any) -> Label:
    return Label(_load_span(data[0]), data[1])


def _dump_finding(finding: Finding) -> Any:
    return [
        [finding.code, finding.name, finding.level.value, finding.message],
        [_dump_span(finding.span), finding.label, finding.help, finding.no_fix_reason],
        [_dump_label(label) for label in finding.related],
        finding.fix and _dump_fix(finding.fix),
        {role: _dump_span(span) for role, span in finding._probes.items()},
        finding._probe and finding._probe.value,
    ]


def _load_finding(data: Any) -> Finding:
    (code, name, level, message), (span, label, advice, no_fix), related, fix, probes, kind = data
    return Finding(
        code,
        name,
        Level(level),
        message,
        _load_span(span),
        label,
        advice,
        tuple(map(_load_label, related)),
        fix and _load_fix(fix),
        _probes={role: _load_span(where) for role, where in probes.items()},
        no_fix_reason=no_fix,
        _probe=kind and Probe(kind),
    )


def _dump_fix(fix: Fix) -> Any:
    callers = fix._callers
    return [
        [fix.message, fix.safe, fix.reason],
        [[_dump_span(one.span), one.content] for one in fix.edits],
        [
            sorted([str(path), name] for path, name in one)
            for one in (callers.called, callers.uncalled)
        ],
        callers.from_top_level,
        callers.examined and sorted(map(str, callers.examined)),
    ]


def _load_fix(data: Any) -> Fix:
    (message, safe, reason), edits, functions, from_top_level, examined = data
    called, uncalled = (frozenset((Path(path), name) for path, name in one) for one in functions)
    return Fix(
        message,
        safe,
        tuple(Edit(_load_span(where), content) for where, content in edits),
        reason,
        Callers(called, uncalled, from_top_level, examined and frozenset(map(Path, examined))),
    )
