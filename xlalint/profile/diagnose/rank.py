"""All that is made of one rank's trace."""

from __future__ import annotations

from dataclasses import dataclass

from xlalint.profile.diagnose.compiles import CompileCause, RepeatedCompiles
from xlalint.profile.diagnose.diagnosis import Diagnosis, ProfiledRank
from xlalint.profile.diagnose.growth import diagnose_growth, diagnose_pile_up
from xlalint.profile.diagnose.reads import diagnose_reads
from xlalint.profile.diagnose.regions import find_timers
from xlalint.profile.diagnose.timers import TimerReport, judge_open_timers, judge_timer, waits_of
from xlalint.profile.trace import RankMoment


@dataclass
class RankReport:
    rank: ProfiledRank
    diagnoses: list[Diagnosis]
    timers: list[TimerReport]
    causes: dict[RankMoment, CompileCause]


def diagnose(rank: ProfiledRank) -> RankReport:
    timers, compiles = find_timers(rank.trace), RepeatedCompiles(rank)
    reports = [judge_timer(rank, timer, timers) for timer in timers]
    reports += judge_open_timers(rank)
    has_barriers = rank.runtime.has_barriers
    growth = [*(diagnose_growth if has_barriers else diagnose_pile_up)(rank)]
    for found in growth:
        for moment in found.moments[1:] or found.moments:
            size = moment.activity.graph_size
            text = "no barrier, so the graph has grown" + f" to {size:,} nodes" * bool(size)
            compiles.causes[moment] = CompileCause(found.span, "", text, len(found.moments) > 1)
    reads = [*diagnose_reads(rank, waits_of(timers))] if has_barriers else []
    of_timers = (found for report in reports for found in report.diagnoses)
    diagnoses = [*growth, *compiles.diagnoses(reads), *reads, *of_timers]
    return RankReport(rank, diagnoses, reports, compiles.causes)
