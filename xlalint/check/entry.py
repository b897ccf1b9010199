"""Analyse one entry file, and put its facts to the rules. Importing this imports LibCST."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xlalint.analysis.facts import Facts
from xlalint.analysis.machine import Importer
from xlalint.analysis.python.limits import STEPS_AT_FULL_DEPTH
from xlalint.analysis.run import analyse
from xlalint.check.results import Candidate, EntryResult, RuleLine
from xlalint.findings import Finding, Fix, Label
from xlalint.options import AnalysisOptions
from xlalint.rule import Report, Rule, Veto, all_rules, tool_finding
from xlalint.source.limits import MAX_FINDINGS, MAX_FIXES
from xlalint.source.positions import span_of, statement_row
from xlalint.source.tree import ParsedFile, Site


def check_entry(
    entry: ParsedFile,
    importer: Importer,
    options: AnalysisOptions,
    may_use_xla: Callable[[str], bool],
) -> EntryResult:
    facts = analyse(entry, importer, options, may_use_xla)
    result = EntryResult(uses_xla=facts.uses_xla)
    for rule, found in _results(facts):
        if isinstance(found, Veto):
            result.vetoed.add(_line(rule, found.site))
        elif len(result.candidates) < MAX_FINDINGS:
            finding = _finding(rule, found, with_fix=len(result.candidates) < MAX_FIXES)
            result.candidates.append(Candidate(finding, _line(rule, found.site), rule.outranks))
        else:
            message = f"findings past the limit of {MAX_FINDINGS:,} for one file are left out"
            result.candidates.append(_past_a_limit(found.site, message))
            break
    if facts.ran_away:
        message = f"this call takes more than the limit of {STEPS_AT_FULL_DEPTH:,} steps to analyse"
        result.candidates.append(_past_a_limit(facts.ran_away, message))
    silences = dict(facts.silences)
    result.silences = [Label(span_of(site), reason) for site, reason in silences.items()]
    return result


def _results(facts: Facts) -> Iterator[tuple[Rule, Report | Veto]]:
    """A rule reports a node once, however many calls and passes reach it."""
    for rule in all_rules().values():
        reported = set()
        for result in rule.check(facts) if rule.check else ():
            if isinstance(result, Veto):
                yield rule, result
            elif result.site.node not in reported:
                reported.add(result.site.node)
                yield rule, result


def _past_a_limit(site: Site, message: str) -> Candidate:
    finding = tool_finding("XLA003", message, span_of(site))
    return Candidate(finding, _line(all_rules()[finding.code], site))


def _line(rule: Rule, site: Site) -> RuleLine:
    return RuleLine(rule.code, site.file.source.path, statement_row(site))


def _finding(rule: Rule, report: Report, *, with_fix: bool) -> Finding:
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
        no_fix_reason=repair if isinstance(repair, str) else "",
    )
