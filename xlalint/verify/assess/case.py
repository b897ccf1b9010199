"""A finding under test, and what is made of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xlalint.findings import Probe, Verdict
from xlalint.verify.assess.figures import Spread, duration
from xlalint.verify.assess.passes import Passes
from xlalint.verify.assess.recording import Recording
from xlalint.verify.plan.environment import RuntimeEnvironment
from xlalint.verify.plan.kinds import KINDS, ProbeKind
from xlalint.verify.probes.protocol import Sample, Target


@dataclass
class Case:
    """All that the replays have shown of one finding."""

    number: int
    probe: Probe
    target: Target
    title: str  # its code and place
    environment: RuntimeEnvironment
    accelerator_check: tuple[str, str] | None = None  # on the CPU, which one it asks for, and where
    calls: dict[str, str] = field(default_factory=dict)  # the place of each that leads to it
    written: Recording = field(default_factory=Recording)
    corrected: Recording | None = None
    flushed: Recording | None = None  # a loop as written, with its piled-up graph run at the end
    lone_ranks: list[Recording] = field(default_factory=list)  # each rank, run with no other
    no_correction: str = ""  # why `corrected` is missing, or has no samples

    @property
    def kind(self) -> ProbeKind:
        return KINDS[self.probe]

    @property
    def subject(self) -> str:
        return self.target.watch.subject

    @property
    def device_noun(self) -> str:
        return self.environment.installation.DEVICE_NOUN

    @property
    def barrier_noun(self) -> str:
        return self.environment.installation.BARRIER_NOUN

    @property
    def early_finish(self) -> str | None:
        """Why it proves nothing that work had finished with no wait."""
        device = self.written.device.name if self.written.device else self.environment.device
        return self.environment.installation.explain_early_finish(device)


@dataclass(frozen=True)
class Excerpt:
    """A few samples in a row from one rank, to draw on a timeline."""

    title: str
    recording: Recording
    samples: Sequence[Sample]
    label: str  # what each sample is


@dataclass
class Assessment:
    verdict: Verdict
    summary: str
    measurements: dict[str, object] = field(default_factory=dict)
    bars: list[tuple[str, Spread]] = field(default_factory=list)
    excerpts: list[Excerpt] = field(default_factory=list)
    passes: Passes = field(default_factory=Passes)  # those that a confirmation rests on
    is_final: bool = False  # no later pass could overturn the verdict
    cost: float = 0.0
    cost_of_compiling: float = 0.0  # the part of the cost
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


def confirmed(summary: str, **counts: object) -> Assessment:
    return Assessment(Verdict.CONFIRMED, summary, {"counts": counts})


def refuted(summary: str, **counts: object) -> Assessment:
    return Assessment(Verdict.REFUTED, summary, {"counts": counts})


def undecided(summary: str, **counts: object) -> Assessment:
    return Assessment(Verdict.NOT_REACHED, summary, {"counts": counts})
