"""Each entry file judges a fix for its own calls. It is safe only if all of its callers agree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from xlalint.findings import Finding, Fix
from xlalint.fix.footprint import standing_for

Users = Callable[[Path, str], set[Path]]  # the other files that use a name from a file


def with_agreed_fix(findings: Sequence[Finding], users: Users) -> Finding:
    """The first of several entries' reports of one finding, with a fix that suits them all."""
    first = findings[0]
    if refused := next((one for one in findings if one.no_fix_reason), None):
        return replace(first, fix=None, no_fix_reason=refused.no_fix_reason)
    fixes = [one.fix for one in findings if one.fix]
    if not fixes:
        return first
    # A function that was walked with unknown arguments is better judged by its real callers.
    called = {each for fix in fixes for each in fix._callers.called}
    fixes = [
        fix for fix in fixes if fix._callers.from_top_level or not fix._callers.uncalled <= called
    ] or fixes
    fix = next((fix for fix in fixes if not fix.safe), fixes[0])
    if fix.safe and (reason := _objection(fixes, users)):
        fix = replace(fix, safe=False, reason=reason)
    return replace(first, fix=standing_for(fix, (one.fix for one in findings if one.fix)))


def _objection(fixes: Sequence[Fix], users: Users) -> str:
    if any(fix.edits != fixes[0].edits for fix in fixes):
        return "its callers in different files need different edits"
    if any(fix._callers.examined is None for fix in fixes):
        return ""
    examined = {path for fix in fixes for path in fix._callers.examined or ()}
    ways_in = {each for fix in fixes for each in fix._callers.called | fix._callers.uncalled}
    for path, dotted_name in sorted(ways_in):
        name = dotted_name.partition(".")[0]
        if others := users(path, name) - examined:
            return f"`{name}` is also used in {min(others).name}, where it was not shown to be safe"
    return ""
