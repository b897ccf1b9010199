"""A barrier launches nothing for any of its callers."""

from collections.abc import Iterator

from xlalint.analysis.facts import BarrierKind, Facts
from xlalint.findings import Level
from xlalint.rule import Acquittal, Report, rule


@rule("XLA903", "idle-barrier", Level.NOTE)
def check(facts: Facts) -> Iterator[Report | Acquittal]:
    for barrier in facts.barriers:
        if barrier.launches:
            yield Acquittal(barrier.place.site)
        elif barrier.kind is BarrierKind.EXPLICIT:
            yield Report(barrier.place.site, "it launches nothing", "idle", "remove it")
