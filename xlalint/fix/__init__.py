"""Work out the edits that repair a finding.

Rules import this module on every run, so the rest of the package loads only for a finding.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from xlalint.models.dialects import MODERN, Dialect

if TYPE_CHECKING:
    from xlalint.analysis.facts import Barrier, Drop, Facts, Read, Timer
    from xlalint.analysis.places import Loop
    from xlalint.rule import Repair
    from xlalint.source.tree import Site


def dialect(facts: Facts, site: Site) -> Dialect:
    """That of the site's file, or else that of the entry."""
    from xlalint.fix.document import document_of
    from xlalint.fix.imports import own_dialect

    return own_dialect(document_of(site.file)) or own_dialect(document_of(facts.entry)) or MODERN


def wait_at_stop(facts: Facts, timer: Timer) -> Repair:
    from xlalint.fix import timers

    return timers.wait_at_stop(facts, timer)


def wait_at_start(facts: Facts, timer: Timer) -> Repair:
    from xlalint.fix import timers

    return timers.wait_at_start(facts, timer)


def keep_result(facts: Facts, timer: Timer, drop: Drop) -> Repair:
    from xlalint.fix import results

    return results.keep_result(facts, timer, drop)


def defer_read(facts: Facts, read: Read) -> Repair:
    from xlalint.fix import reads

    return reads.defer_read(facts, read)


def remove_barrier(facts: Facts, barrier: Barrier, *, doubt: str = "") -> Repair:
    from xlalint.fix import barriers

    return barriers.remove_barrier(facts, barrier, doubt)


def add_barrier(facts: Facts, loop: Loop) -> Repair:
    from xlalint.fix import barriers

    return barriers.add_barrier(facts, loop)
