"""Give a verdict from the counts, and a cost from the times."""

from __future__ import annotations

from xlalint.verify.judge.barriers import judge_barrier
from xlalint.verify.judge.case import Case, Judgement
from xlalint.verify.judge.evidence import require_evidence
from xlalint.verify.judge.growth import judge_missing_barrier
from xlalint.verify.judge.losses import count_each_loss_once
from xlalint.verify.judge.reads import judge_read
from xlalint.verify.judge.timers import judge_timer

__all__ = ["Case", "Judgement", "count_each_loss_once", "judge"]


def judge(case: Case) -> Judgement | None:
    """None if the run as written gave no sample."""
    judges = {"XLA1": judge_timer, "XLA2": judge_read, "XLA3": judge_barrier}
    judgement = (judge_missing_barrier if case.code == "XLA304" else judges[case.code[:4]])(case)
    if judgement:
        require_evidence(judgement, case)
    return judgement
