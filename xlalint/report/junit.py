"""JUnit XML: a suite for each file, and a case for each finding."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from xml.etree import ElementTree

from xlalint.findings import Finding
from xlalint.report.context import Context
from xlalint.report.terminal import printable
from xlalint.report.wording import details, headline
from xlalint.source.paths import display_path, display_place


def render(findings: Sequence[Finding], context: Context) -> str:
    root = ElementTree.Element("testsuites", _totals("xlalint", findings))
    for path, group in itertools.groupby(findings, key=lambda finding: finding.span.path):
        own, name = list(group), printable(display_path(path))
        suite = ElementTree.SubElement(root, "testsuite", _totals(name, own))
        for finding in own:
            title = f"{finding.code} at {printable(display_place(finding.span))}"
            case = ElementTree.SubElement(suite, "testcase", name=title, classname=name, file=name)
            # What does not fail the run must not fail the report either.
            kind = "failure" if finding.fails else "skipped"
            result = ElementTree.SubElement(case, kind, message=headline(finding))
            result.text = "\n".join(details(finding))
    if not findings:  # Jenkins fails a build whose report has no case at all
        suite = ElementTree.SubElement(root, "testsuite", _totals("xlalint", findings))
        ElementTree.SubElement(suite, "testcase", name="no findings", classname="xlalint")
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _totals(name: str, findings: Sequence[Finding]) -> dict[str, str]:
    failures = sum(finding.fails for finding in findings)
    return {
        "name": name,
        "tests": str(len(findings) or 1),
        "failures": str(failures),
        "skipped": str(len(findings) - failures),
        "errors": "0",
    }
