"""Make findings of what the profiler saw, and merge them with the static ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from xlalint.check.run import Linter, Results
from xlalint.findings import Finding, Probe, Span, Verification
from xlalint.models.runtime import Runtime
from xlalint.profile.diagnose.diagnosis import Diagnosis
from xlalint.rule import all_rules
from xlalint.source.discovery import Discovery
from xlalint.verify.assess.case import Assessment

_UNUSED_SUPPRESSION = "XLA004"


def as_findings(
    diagnoses: Iterable[Diagnosis],
    static: Results,
    runtime: Runtime,
    verification: Callable[[Assessment], Verification],
) -> list[Finding]:
    """The dearest for each code and line, if the code's rule is for this runtime."""
    known = {(finding.code, *line_of(finding.span)) for finding in static.findings}
    found: dict[tuple[object, ...], Finding] = {}
    for one in sorted(diagnoses, key=lambda one: -one.assessment.cost):
        rule, key = all_rules().get(one.code), (one.code, *line_of(one.span))
        if rule and runtime.launches in rule.launches and (key in known or not one.only_confirms):
            finding = Finding(
                rule.code,
                rule.name,
                rule.level,
                one.message,
                one.span,
                one.label,
                one.help,
                tuple(label for label in one.related if label.span != one.span),
                _probes=one.probes,
                verification=verification(one.assessment),
                _probe=rule.probe,
                _runtime=runtime.folder,
            )
            found.setdefault(key, finding)
    return list(found.values())


def merge(static: Results, seen: Sequence[Finding], linter: Linter) -> Results:
    """Under the settings and suppressions. A file with a finding is linted as if it were named."""
    by_file: dict[Path, list[Finding]] = defaultdict(list)
    for finding in seen:
        by_file[finding.span.path].append(finding)
    others = [
        path
        for path in sorted(by_file.keys() - {*static.files})
        if not linter.settings.for_file(path).excludes_with_folders(path)
    ]
    files, findings = [*static.files, *others], [*static.findings]
    findings += linter.check(Discovery(others)).findings
    for path in by_file.keys() & {*files}:
        kept = linter.reported(path, by_file[path])
        # A comment is unused only if it suppresses neither kind of finding.
        findings = [
            finding
            for finding in findings
            if finding.code != _UNUSED_SUPPRESSION or finding.span.path != path or finding in kept
        ]
        for finding in kept:
            if finding.code != _UNUSED_SUPPRESSION:
                _add(finding, findings)
    outranked = {
        (code, *line_of(finding.span))
        for finding in findings
        if finding.code in all_rules()
        for code in all_rules()[finding.code].outranks
    }
    findings = [each for each in findings if (each.code, *line_of(each.span)) not in outranked]
    findings.sort(key=lambda f: (str(f.span.path), f.span.cell or 0, f.span.start, f.code))
    return replace(static, files=files, findings=findings)


def line_of(span: Span) -> tuple[Path, int | None, int]:
    return span.path, span.cell, span.start.row


def _add(seen: Finding, findings: list[Finding]) -> None:
    """A static finding keeps its words and its fix, and gets the verdict."""
    # A slice that moves and grows is either rule's, and the run bears both out.
    recompiles = (each.code for each in findings if each._probe is seen._probe is Probe.RECOMPILE)
    codes = {seen.code, *recompiles}
    same_code = [at for at, each in enumerate(findings) if each.code in codes]
    on_line = [at for at in same_code if line_of(findings[at].span) == line_of(seen.span)]
    # A rule may report the line that builds a layer, and name the call as its evidence.
    near = [
        at
        for at in same_code
        if seen.code.startswith("XLA4") and not findings[at].verification
        if line_of(seen.span) in (line_of(label.span) for label in findings[at].related)
    ]
    for at in (on_line or near)[:1]:
        findings[at] = replace(findings[at], verification=seen.verification)
        return
    findings.append(seen)
