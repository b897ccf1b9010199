"""The closing lines of the text formats."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from xlalint.findings import Finding, Level, Verdict
from xlalint.report.terminal import BOLD, GREEN, Painter, count


def summarise(
    findings: Sequence[Finding], paint: Painter, *, files: int, baselined: int, fixed: str | None
) -> str:
    """`fixed` says what was fixed, if fixes were asked for."""
    lines = [fixed] if fixed else []
    asides = [f"{baselined} in the baseline"] if baselined else []
    verdicts = Counter(each.verification.verdict for each in findings if each.verification)
    asides += (f"{verdicts[each]} {each.value}" for each in Verdict if verdicts[each])
    aside = f" ({', '.join(asides)})" if asides else ""
    if findings:
        levels = Counter(finding.level for finding in findings)
        found = ", ".join(count(levels[level], level.value) for level in Level if levels[level])
        lines.append(paint(f"Found {found} in {count(files, 'file')}{aside}.", BOLD))
    else:
        lines.append(paint(f"No findings in {count(files, 'file')}{aside}.", GREEN))

    safety = Counter(finding.fix.safe for finding in findings if finding.fix)
    offers = [f"{safety[True]} with `--fix`"] if safety[True] and fixed is None else []
    if safety[False]:
        offers.append(f"{safety[False]}{' more' if offers else ''} with `--fix --unsafe-fixes`")
    if offers:
        lines.append(f"Fixable: {', '.join(offers)}.")
    return "".join(f"{line}\n" for line in lines)
