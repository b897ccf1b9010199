"""Work out the edits that repair a finding. Each runtime's own are in its folder.

Rules import this module on every run, so the rest of the package loads only for a finding.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from xlalint.fix.footprint import resting_on
from xlalint.fix.refusal import unless_impossible

if TYPE_CHECKING:
    from xlalint.analysis.facts import Barrier, Drop, Facts, Loop, Read, Timer
    from xlalint.findings import Fix
    from xlalint.fix.writer import RuntimeFixes
    from xlalint.models.runtime import ApiStyle
    from xlalint.source.tree import Site


def _fixes(facts: Facts) -> RuntimeFixes:
    from xlalint.fix.writer import fixes_of

    return fixes_of(facts)


def api_style(facts: Facts, site: Site) -> ApiStyle:
    """That of the site's file, or else that of the entry."""
    from xlalint.fix.document import document_of

    styles = (_fixes(facts).style(document_of(file)) for file in (site.file, facts.entry))
    return next(filter(None, styles), facts.runtime.style)


@unless_impossible
def wait_at_stop(facts: Facts, timer: Timer) -> Fix:
    from xlalint.fix import stretches, timers

    fix = _fixes(facts).wait_at_stop(facts, timer) or timers.wait_at_stop(facts, timer)
    return resting_on(fix, stretches.of_stop(facts, timer))


@unless_impossible
def wait_at_start(facts: Facts, timer: Timer) -> Fix:
    from xlalint.fix import stretches, timers

    fix = _fixes(facts).wait_at_start(facts, timer) or timers.wait_at_start(facts, timer)
    return resting_on(fix, stretches.of_start(facts, timer))


@unless_impossible
def keep_result(facts: Facts, timer: Timer, drop: Drop) -> Fix:
    from xlalint.fix import stretches

    return resting_on(_fixes(facts).keep_result(facts, timer, drop), stretches.of_drop(facts, drop))


@unless_impossible
def defer_read(facts: Facts, read: Read) -> Fix:
    from xlalint.fix import stretches

    return resting_on(_fixes(facts).defer_read(facts, read), stretches.of_read(facts, read))


@unless_impossible
def remove_barrier(
    facts: Facts, barrier: Barrier, *, previous: Barrier | None = None, doubt: str = ""
) -> Fix:
    """`previous` is the barrier that makes it needless, if that comes before it."""
    from xlalint.fix import stretches

    fix = _fixes(facts).remove_barrier(facts, barrier, previous, doubt)
    return resting_on(fix, stretches.of_barrier(facts, barrier))


@unless_impossible
def add_barrier(facts: Facts, loop: Loop) -> Fix:
    from xlalint.fix import stretches

    return resting_on(_fixes(facts).add_barrier(facts, loop), stretches.of_loop(facts, loop))
