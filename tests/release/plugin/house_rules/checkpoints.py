"""A checkpoint is taken of a pending tensor."""

from collections.abc import Iterator

from xlalint.analysis.facts import Facts, ReadKind
from xlalint.findings import Level
from xlalint.rule import Report, rule


@rule("XLA901", "checkpoint-of-pending-tensor", Level.WARNING)
def check(facts: Facts) -> Iterator[Report]:
    for read in facts.reads:
        if read.kind is ReadKind.CHECKPOINT and read.pending:
            yield Report(read.place.site, "what really happens", "a label", "what to do")
