"""A loop has no barrier."""

from collections.abc import Iterator

from xlalint.analysis.facts import Facts
from xlalint.findings import Level
from xlalint.rule import Report, rule


@rule("XLA904", "bare-loop", Level.WARNING)
def check(facts: Facts) -> Iterator[Report]:
    for loop in facts.loops:
        if not loop.has_barrier:
            yield Report(loop.site, f"{loop.trips} passes with no barrier", "here", "add one")
