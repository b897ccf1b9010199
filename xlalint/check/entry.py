"""Analyse one entry file, and put its facts to the rules. Importing this imports LibCST."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xlalint.analysis.facts import Facts
from xlalint.analysis.machine import Importer
from xlalint.analysis.python.limits import STEPS_AT_FULL_DEPTH
from xlalint.analysis.run import analyse
from xlalint.check.garbage import collect_recent
from xlalint.check.results import Candidate, EntryResult, RuleLine
from xlalint.coverage import Examined
from xlalint.findings import Finding, Fix, Label, Span
from xlalint.models.runtime import Runtime
from xlalint.options import AnalysisOptions
from xlalint.rule import Report, Rule, Tally, Veto, all_rules, tool_finding
from xlalint.runtimes import RUNTIMES
from xlalint.source.limits import MAX_FINDINGS, MAX_FIXES
from xlalint.source.positions import span_of, statement_row, statement_start
from xlalint.source.tree import ParsedFile, Site


def check_entry(
    entry: ParsedFile,
    runtimes: Mapping[Runtime, list[str]],
    importer: Importer,
    options: AnalysisOptions,
) -> EntryResult:
    """Each runtime comes with the names of the functions that may use it."""
    result = EntryResult()
    for runtime, functions in runtimes.items():
        collect_recent()
        facts = analyse(entry, runtime, importer, options, set(functions).__contains__)
        _add(result, facts)
        facts.discard()
        del facts
    return result


def _add(result: EntryResult, facts: Facts) -> None:
    result.uses_device |= facts.uses_device
    fixes = 0  # a finding that never has one must not use up the limit
    for rule, found in _results(facts):
        if isinstance(found, Veto):
            result.vetoed.add(_line(rule, found.site))
        elif isinstance(found, Tally):
            statement = Site(found.site.file, found.site.statement, found.site.statement)
            result.examined.append(Examined(_start_of(statement), found.judgement))
        elif len(result.candidates) < MAX_FINDINGS:
            with_fix = fixes < MAX_FIXES
            fixes += found.fix is not None
            finding = _finding(rule, found, facts.runtime, with_fix=with_fix)
            line, runtime = _line(rule, found.site), RUNTIMES.index(facts.runtime)
            result.candidates.append(Candidate(finding, line, rule.outranks, runtime))
        else:
            message = f"findings past the limit of {MAX_FINDINGS:,} for one file are left out"
            result.candidates.append(_past_a_limit(found.site, message))
            break
    if facts.ran_away:
        message = f"this call takes more than the limit of {STEPS_AT_FULL_DEPTH:,} steps to analyse"
        result.candidates.append(_past_a_limit(facts.ran_away, message))
    result.examined = list(dict.fromkeys(result.examined))
    result.notes += [Label(_start_of(site), text) for site, text in facts.notes]


def _start_of(site: Site) -> Span:
    """A statement's start is free, where the span of a node is not."""
    start = statement_start(site) if site.node is site.statement else None
    return site.file.source.span(start, start) if start else span_of(site)


def _results(facts: Facts) -> Iterator[tuple[Rule, Report | Veto | Tally]]:
    """A rule reports a node once, however many calls and passes reach it."""
    for rule in all_rules().values():
        reported = set()
        applies = facts.runtime.launches in rule.launches
        for result in rule.check(facts) if rule.check and applies else ():
            if not isinstance(result, Report):
                yield rule, result
            elif result.site.node not in reported:
                reported.add(result.site.node)
                yield rule, result


def _past_a_limit(site: Site, message: str) -> Candidate:
    finding = tool_finding("XLA003", message, span_of(site))
    return Candidate(finding, _line(all_rules()[finding.code], site))


def _line(rule: Rule, site: Site) -> RuleLine:
    return RuleLine(rule.code, site.file.source.path, statement_row(site))


def _finding(rule: Rule, report: Report, runtime: Runtime, *, with_fix: bool) -> Finding:
    span = span_of(report.site)
    related: dict[object, Label] = {}
    for site, text in report.related:
        if (other := span_of(site)) != span:
            related.setdefault(other, Label(other, text))
    repair = report.fix() if report.fix and with_fix else None
    return Finding(
        rule.code,
        rule.name,
        rule.level,
        report.message,
        span,
        report.label,
        report.help,
        tuple(related.values()),
        repair if isinstance(repair, Fix) else None,
        _probes={role: span_of(site) for role, site in report.probes.items()},
        _probe=rule.probe,
        _runtime=runtime.folder,
        no_fix_reason=repair if isinstance(repair, str) else "",
    )
