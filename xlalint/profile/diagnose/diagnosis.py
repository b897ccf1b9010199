"""What is wrong at one line, before it becomes a finding."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xlalint.findings import Label, Span
from xlalint.models.runtime import Runtime
from xlalint.profile.places import CallStack
from xlalint.profile.steps import StepLoop, loop_of
from xlalint.profile.trace import RankMoment, RankTrace
from xlalint.rule import all_rules
from xlalint.verify.assess.case import Assessment
from xlalint.verify.assess.figures import Spread
from xlalint.verify.plan.installation import Installation


@dataclass
class Diagnosis:
    """If its assessment has no cost, only a corrected run can give one, by way of `probes`."""

    code: str
    span: Span
    message: str
    label: str
    help: str
    assessment: Assessment
    related: Sequence[Label] = ()
    probes: Mapping[str, Span] = field(default_factory=dict)
    moments: Sequence[RankMoment] = ()  # those whose rows in the table get its code
    only_confirms: bool = False  # it is evidence for a static finding, and too little for a new one


@dataclass
class ProfiledRank:
    """It is also the `Guesser` for the names in its code."""

    trace: RankTrace
    loops: Sequence[StepLoop]
    runtime: Runtime
    installation: Installation

    @property
    def advice(self) -> Mapping[str, str]:
        return self.installation.ADVICE

    def has_rule(self, code: str) -> bool:
        rule = all_rules().get(code)
        return rule is not None and self.runtime.launches in rule.launches

    def note(self, text: str, /) -> None:
        """A guess of the profiler's is explained in its table, if at all."""

    def set_cost(self, assessment: Assessment, seconds: Mapping[RankMoment, float]) -> str:
        """The mean for a warm step, or else the total. Returns words that say which."""
        loop = loop_of([*seconds], self.loops)
        warm = [s for m, s in seconds.items() if loop and loop.step_of.get(m, -1) >= loop.warm_up]
        if not (loop and warm):
            assessment.set_cost(sum(seconds.values()))
            return "in all"
        assessment.set_cost(sum(warm) / len(loop.steady))
        assessment.add_figure("step", "a step", Spread.of([step.seconds for step in loop.steady]))
        return "in each step"


def inside_library(stack: CallStack) -> str:
    return f", in {stack.library}" if stack.library else ""


def callers(stack: CallStack) -> list[Label]:
    """The call in the innermost loop that leads to a line in another function."""
    if not stack.loops or (depth := len(stack.loops[-1].calls)) == len(stack.frames) - 1:
        return []
    return [Label(stack.frames[depth].span, "called from here")]
