"""A timer stops early, in the house's own words."""

from collections.abc import Iterator

from xlalint.analysis.facts import Facts
from xlalint.findings import Level
from xlalint.rule import Report, Role, rule


@rule("XLA902", "early-stop", Level.ERROR, outranks=("XLA101",))
def check(facts: Facts) -> Iterator[Report]:
    for timer in facts.timers:
        if timer.pending or timer.in_flight:
            yield Report(
                timer.stop.site,
                f"{len(timer.pending)} of {len(timer.work)} ops are pending",
                "stops here",
                "wait first",
                related=[(timer.start.site, "starts here"), (timer.work[0].place.site, "traced")],
                probes={Role.STOP_CLOCK: timer.stop.clock.site},
            )
