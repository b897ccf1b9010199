"""Medians and spreads, and how numbers are written."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_NOTICEABLE = 1.1  # a smaller ratio of two times may be noise
_PLAIN = 2.0  # a ratio that needs no more than that the ranges are apart
_CONFIDENCE = 2.3  # standard deviations, which chance exceeds once in fifty times
SHORTEST = 1e-6  # the least that a time counts as, which keeps ratios finite


@dataclass(frozen=True)
class Spread:
    """Times in seconds. `warm_up` is what was kept out of the others."""

    seconds: tuple[float, ...]
    warm_up: float = 0.0

    @classmethod
    def of(cls, seconds: Sequence[float], warm_up: float = 0.0) -> Spread:
        return cls(tuple(max(each, SHORTEST) for each in seconds), warm_up)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def least(self) -> float:
        return min(self.seconds)

    @property
    def most(self) -> float:
        return max(self.seconds)

    @property
    def samples(self) -> int:
        return len(self.seconds)

    def differs_from(self, other: Spread) -> bool:
        """Whether the samples tell the two times apart, by the Mann-Whitney test."""
        fast, slow = sorted((self, other), key=lambda spread: spread.median)
        ratio = slow.median / fast.median
        if ratio >= _PLAIN and fast.most < slow.least:
            return True
        pairs = fast.samples * slow.samples
        wins = sum(first < second for first in fast.seconds for second in slow.seconds)
        deviation = math.sqrt(pairs * (fast.samples + slow.samples + 1) / 12)
        # Two runs can differ by more than the samples within each do.
        return ratio >= _NOTICEABLE and wins - pairs / 2 >= _CONFIDENCE * deviation

    def as_json(self) -> dict[str, float]:
        return {
            "median_seconds": round(self.median, 9),
            "min_seconds": round(self.least, 9),
            "max_seconds": round(self.most, 9),
            "samples": self.samples,
            "warm_up_seconds": round(self.warm_up, 9),
        }


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{_rounded(seconds)} s"
    return f"{_rounded(seconds * 1e3)} ms"


def times(ratio: float) -> str:
    return f"{ratio:.1f}" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share < 0.995 else "over 99%"


def _rounded(number: float) -> str:
    decimals = 0 if number >= 9.95 else 1 if number >= 0.995 else 2 if number >= 0.01 else 3
    return f"{number:,.{decimals}f}"
