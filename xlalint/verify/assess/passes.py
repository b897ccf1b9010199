"""Choose the passes that a verdict rests on. Every run is then assessed on the same ones."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xlalint.verify.assess.recording import by_rank
from xlalint.verify.probes.protocol import Sample, StepSample

S = TypeVar("S", bound=Sample)

SAMPLES = 12


@dataclass(frozen=True)
class Passes:
    """Each is an index among one rank's samples."""

    calls: Sequence[int] = ()
    steps: Sequence[int] = ()


def choose(
    samples: Sequence[S],
    shows: Callable[[S], bool],
    steps: Sequence[StepSample] = (),
) -> Passes | None:
    """The first call that shows the pitfall, the next on the device, and the steps that have one.

    A program may come to a line many times before its device does, or before the pitfall is there.
    """
    for rank in by_rank(samples):
        if showing := [index for index, sample in enumerate(rank) if shows(sample)]:
            calls = [index for index in range(showing[0], len(rank)) if rank[index].uses_device]
            own_steps = [step for step in steps if step.rank == rank[0].rank]
            holding = steps_holding(own_steps, (rank[index] for index in showing))
            return Passes(calls[:SAMPLES], holding[:SAMPLES])
    return None


def steps_holding(steps: Sequence[StepSample], samples: Iterable[Sample]) -> list[int]:
    found: dict[int, None] = {}
    for sample in samples:
        index = bisect.bisect(steps, sample.began, key=lambda step: step.began) - 1
        if index >= 0 and sample.ended <= steps[index].ended:
            found[index] = None
    return list(found)


def pick(samples: Sequence[S], indexes: Sequence[int]) -> list[S]:
    ranks = ranks_on_device(samples) or by_rank(samples)
    return [rank[index] for rank in ranks for index in indexes if index < len(rank)]


def ranks_on_device(samples: Sequence[S]) -> list[list[S]]:
    """A sweep may run the same line on the host, in a process of its own."""
    return [rank for rank in by_rank(samples) if any(sample.uses_device for sample in rank)]
