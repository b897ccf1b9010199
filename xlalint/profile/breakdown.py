"""Add a rank's time up by line and cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xlalint.findings import Span
from xlalint.profile.diagnose.rank import RankReport
from xlalint.profile.findings import line_of
from xlalint.profile.steps import StepLoop
from xlalint.profile.trace import RankMoment
from xlalint.verify.probes.profiler import records

COMPILING, READING, ON_HOST, WAITING, TRACING = (
    "compiling",
    "in reads",
    "in ops that run on the host",
    "launching and waiting for the device",
    "in Python and tracing",
)
_SHARES = {records.READ: READING, records.FALLBACK: ON_HOST}
_OF_COMPILES = ("XLA304", "XLA401", "XLA402", "XLA404", "XLA205")


@dataclass
class CostRow:
    span: Span | None  # None if no code of the user's led there
    library: str
    cause: str
    detail: str = ""  # for a compile, what differed
    code: str = ""
    count: int = 0
    seconds: float = 0.0


@dataclass
class LoopBreakdown:
    """Of its steps after the warm-up. The rows and shares are totals over those."""

    loop: StepLoop
    rows: list[CostRow]
    shares: dict[str, float]
    device_seconds: float

    @property
    def steps(self) -> int:
        return len(self.loop.steady)

    @property
    def seconds(self) -> float:
        return sum(self.shares.values())


@dataclass
class Breakdown:
    loops: list[LoopBreakdown]  # the dearest first
    outside: list[CostRow]  # set-up, warm-up, and all else that is in no warm step


def break_down(report: RankReport) -> Breakdown:
    loops, rest = [], dict.fromkeys(report.rank.trace.moments)
    for loop in report.rank.loops:
        moments = [moment for step in loop.steady for moment in step.moments]
        device = sum(step.device_seconds for step in loop.steady)
        loops.append(LoopBreakdown(loop, _rows(moments, report), _shares(loop), device))
        for moment in moments:
            rest.pop(moment, None)
    return Breakdown(sorted(loops, key=lambda loop: -loop.seconds), _rows(rest, report))


def _shares(loop: StepLoop) -> dict[str, float]:
    seconds: dict[str, float] = dict.fromkeys((COMPILING, READING, ON_HOST, WAITING), 0.0)
    for moment in (moment for step in loop.steady for moment in step.moments):
        seconds[COMPILING] += moment.activity.compile_seconds
        if moment.activity.how == "wait":
            seconds[WAITING] += moment.stall
        elif moment.launches or moment.kind != records.CALL:  # such a call only traces
            seconds[_SHARES.get(moment.kind, WAITING)] += moment.stall
    host = sum(step.host_seconds for step in loop.steady)
    seconds[TRACING] = max(host - sum(seconds.values()), 0.0)
    # The host has run ahead, and would have to wait for this much.
    seconds[WAITING] += max(sum(step.seconds for step in loop.steady) - host, 0.0)
    return seconds


def _rows(moments: Iterable[RankMoment], report: RankReport) -> list[CostRow]:
    own_codes = {
        moment: found.code
        for found in report.diagnoses
        for moment in found.moments
        if found.code.startswith("XLA2") or found.code == "XLA403"
    }
    compile_codes = {
        line_of(found.span): found.code for found in report.diagnoses if found.code in _OF_COMPILES
    }
    rows: dict[object, CostRow] = {}
    libraries: dict[object, Counter[str]] = {}
    for moment in moments:
        for part in _parts(moment, report):
            line = part.span and line_of(part.span)
            if part.detail and line:
                part.code = compile_codes.get(line, "")
            elif not part.cause.startswith("compile"):
                part.code = own_codes.get(moment, "")
            key = line or part.library, part.cause
            libraries.setdefault(key, Counter())[part.library] += round(part.seconds * 1e6) + 1
            if (row := rows.setdefault(key, part)) is not part:
                row.count, row.seconds = row.count + part.count, row.seconds + part.seconds
                row.detail, row.code = part.detail, row.code or part.code
    for row, seconds in zip(rows.values(), libraries.values(), strict=True):
        ((row.library, _),) = seconds.most_common(1)
    return sorted(rows.values(), key=lambda row: -row.seconds)


def _parts(moment: RankMoment, report: RankReport) -> Iterator[CostRow]:
    activity, line, library = moment.activity, moment.stack.line, moment.stack.library
    span = line.span if line else None
    if activity.compiles:
        row = CostRow(span, library, "compile")
        if cause := report.causes.get(moment):
            row = CostRow(
                cause.span, cause.library, "compile" + " again" * cause.is_repeated, cause.text
            )
        row.count, row.seconds = activity.compiles, activity.compile_seconds
        yield row
    if moment.kind in (records.BARRIER, records.LAUNCH, records.CALL):
        if moment.launches:
            yield CostRow(
                span, library, "execution", "", "", activity.launched, moment.device_seconds
            )
    elif cause_of_stall := _stall(moment):
        yield CostRow(span, library, cause_of_stall, count=1, seconds=moment.stall)


def _stall(moment: RankMoment) -> str:
    if moment.kind == records.READ:
        if moment.activity.how == "wait":
            return "wait"
        if moment.activity.how == "shape":
            return "read to learn a shape"
        return "read that runs a graph" if moment.launches else "read"
    if moment.kind == records.FALLBACK:
        first = ", and first runs a graph for its inputs" * moment.launches
        return f"`{moment.activity.op}` runs on the host{first}"
    if moment.kind == records.UNPLACED:
        return "hidden read or fallback, before this line"
    return "wait" if moment.kind == records.WAIT else ""
