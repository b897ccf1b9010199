"""What a judge is given, and what it returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xlalint.findings import Verdict
from xlalint.verify.figures import Spread, duration
from xlalint.verify.judge.passes import Passes
from xlalint.verify.probes.protocol import Sample, Target
from xlalint.verify.recording import Recording


@dataclass
class Case:
    """All that the replays have shown of one finding."""

    number: int
    target: Target
    title: str  # its code and place
    device: str
    test_for_tpu: str | None = None  # where the program asks whether it has one
    calls: dict[str, str] = field(default_factory=dict)  # the place of each that leads to it
    written: Recording = field(default_factory=Recording)
    corrected: Recording | None = None
    paid_up: Recording | None = None  # XLA304 as written, with its piled-up graph run at the end
    no_correction: str = ""  # why `corrected` is missing, or has no samples

    @property
    def code(self) -> str:
        return self.target.code


@dataclass(frozen=True)
class Scene:
    """A few samples in a row from one rank, to draw on a timeline."""

    title: str
    recording: Recording
    samples: Sequence[Sample]
    label: str  # what each sample is


@dataclass
class Judgement:
    verdict: Verdict
    summary: str
    measurements: dict[str, object] = field(default_factory=dict)
    bars: list[tuple[str, Spread]] = field(default_factory=list)
    scenes: list[Scene] = field(default_factory=list)
    passes: Passes = field(default_factory=Passes)  # those that a confirmation rests on
    is_final: bool = False  # no later pass could overturn a refutation
    cost: float = 0.0
    cost_of_compiling: float = 0.0  # the part of a timer's cost
    step_seconds: float | None = None

    def add_figure(self, key: str, label: str, spread: Spread) -> None:
        self.measurements[key] = spread.as_json()
        self.bars.append((label, spread))

    def set_cost(self, seconds: float) -> None:
        self.measurements["cost_seconds"] = self.cost = round(max(seconds, 0.0), 9)

    def tell_apart(self, first: Spread, second: Spread) -> bool:
        """Say so if the samples cannot, after a summary that ends with both times."""
        differ = self.measurements["told_apart"] = first.differs_from(second)
        if not differ:
            self.summary += ": the samples cannot tell the two apart"
        return differ

    def put_compiling_first(self, passes: str, seconds: float) -> None:
        """It hides every other cost. `passes` is such as "every step"."""
        self.measurements["always_compiles"] = True
        if not self.summary.startswith("every step compiles"):
            self.summary = f"{passes} compiles, for {duration(seconds)}; {self.summary}"


def confirmed(summary: str, **counts: object) -> Judgement:
    return Judgement(Verdict.CONFIRMED, summary, {"counts": counts})


def refuted(summary: str, **counts: object) -> Judgement:
    return Judgement(Verdict.REFUTED, summary, {"counts": counts})


def undecided(summary: str, **counts: object) -> Judgement:
    return Judgement(Verdict.NOT_REACHED, summary, {"counts": counts})
