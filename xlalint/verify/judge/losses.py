"""Count a loss once, where several findings of one program have measured it."""

from __future__ import annotations

from collections.abc import Sequence

from xlalint.verify.figures import duration
from xlalint.verify.judge.case import Case, Judgement
from xlalint.verify.judge.passes import pick, steps_holding
from xlalint.verify.probes.protocol import DECORATOR, TIMER, Sample, StepSample

_EDGES = ("start", "stop", TIMER, DECORATOR)
_MISSED_WORK = ("XLA101", "XLA102", "XLA103", "XLA106")
# A cause takes the loss before its symptoms do.
_CAUSES = ("XLA304", "XLA106", "XLA105")

Judged = tuple[Case, Judgement]


def count_each_loss_once(judged: Sequence[Judged]) -> None:
    costly = [pair for pair in judged if pair[1].cost]
    costly.sort(key=lambda pair: (pair[0].code not in _CAUSES, -pair[1].cost))
    for index, (case, judgement) in enumerate(costly):
        alone, earlier = judgement.cost, costly[:index]
        claims = [(_overlap(other, (case, judgement)), other[0]) for other in earlier]
        claims += _beyond_the_step((case, judgement), earlier)
        shared, owner = max(claims, key=lambda claim: claim[0], default=(0.0, case))
        if shared <= 0:
            continue
        judgement.set_cost(alone - shared)
        judgement.measurements["cost_alone_seconds"] = alone
        judgement.measurements["counted_under"] = owner.title
        part = f"{duration(shared)} of this cost" if judgement.cost else "this cost"
        judgement.summary += f"; {part} is counted under {owner.title}"


def _overlap(first: Judged, second: Judged) -> float:
    """How much of the second's cost the first has claimed."""
    (case, judgement), (other, others) = first, second
    if case.code == "XLA304" and not other.code.startswith("XLA1"):
        return judgement.cost * _steps_paid_for(first, second)
    edges = [[each.target.places.get(role) for role in _EDGES] for each in (case, other)]
    if not any(edges[0]) or edges[0] != edges[1]:
        return 0.0
    if case.code in _MISSED_WORK and other.code in _MISSED_WORK:
        return others.cost
    return min(judgement.cost_of_compiling, others.cost_of_compiling)


def _steps_paid_for(growing: Judged, second: Judged) -> int:
    """A read or a barrier pays for a growing graph inside the loop, or as the first after it."""
    (case, _), (other, others) = growing, second
    calls = [s for s in other.written.of(other.number, Sample) if not isinstance(s, StepSample)]
    for call in pick(calls, others.passes.calls)[:1]:
        steps = [s for s in case.written.of(case.number, StepSample) if s.rank == call.rank]
        if steps_holding(steps, [call]):
            return 1
        before = [step for step in steps if step.is_last and step.ended <= call.began]
        if before and call.launched:
            following = case.written.finished_after(call.rank, before[-1].ended, 1)
            if following and following[0].queued >= call.began:
                return sum(step.entry == before[-1].entry for step in steps)
    return 0


def _beyond_the_step(judged: Judged, earlier: Sequence[Judged]) -> list[tuple[float, Case]]:
    """The findings in one loop cannot save more than a step takes."""
    case, judgement = judged
    loop, step = case.target.places.get("loop"), judgement.step_seconds
    sharing = [pair for pair in earlier if pair[0].target.places.get("loop") == loop]
    if loop is None or step is None or not sharing:
        return []
    return [(sum(other.cost for _, other in sharing) + judgement.cost - step, sharing[0][0])]
