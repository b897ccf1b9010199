"""The sentences and cells that the table and the page share."""

from __future__ import annotations

from collections.abc import Sequence

from xlalint.findings import Span
from xlalint.profile.breakdown import CostRow, LoopBreakdown
from xlalint.profile.diagnose.timers import TimerReport
from xlalint.report.terminal import count
from xlalint.source.paths import display_place
from xlalint.verify.assess.figures import SHORTEST, duration, percent

STEP_HEADINGS = ("in each step", "count", "line", "code", "cause")
TOTAL_HEADINGS = ("in all", *STEP_HEADINGS[1:])
TIMER_HEADINGS = ("it saw", "compiling", "timer", "code", "verdict")
NOTHING_RAN = "The program ran nothing on the device."
_NOTICEABLE = 0.005
_FAULTS = {
    "XLA101": "work is pending at its stop",
    "XLA102": "work is in flight at its stop",
    "XLA103": "work is in flight at its stop",
    "XLA104": "earlier work is unfinished at its start",
    "XLA105": "its work compiles",
    "XLA106": "its work never runs",
    "XLA107": "it runs only while its function is traced",
}


def line_name(span: Span | None) -> str:
    return display_place(span).rpartition(":")[0] if span else "-"


def where_time_goes(loop: LoopBreakdown) -> str:
    total = max(loop.seconds, SHORTEST)
    parts = [
        f"{percent(seconds / total)} {name}"
        for name, seconds in sorted(loop.shares.items(), key=lambda share: -share[1])
        if seconds / total >= _NOTICEABLE
    ]
    listed = ", ".join(parts[:-1]) + f", and {parts[-1]}" if parts[1:] else "".join(parts)
    step, busy = duration(total / loop.steps), _share(min(loop.device_seconds / total, 1.0))
    return f"A step takes {step} ({listed}), and the device is busy for {busy} of it."


def _share(share: float) -> str:
    return percent(share) if share >= _NOTICEABLE else "under 1%"


def describe_loop(loop: LoopBreakdown) -> str:
    repetition, warm_up = loop.loop.repetition, loop.loop.steps[: loop.loop.warm_up]
    at = f" at {line_name(repetition.span)}" if repetition.span else ""
    site = repetition.site
    for caller in (site.calls if site.node else site.calls[:-1])[-1:]:
        at += f" (called from {line_name(caller.span)})"
    compiles = sum(step.compiles for step in warm_up)
    return (
        f"{count(loop.steps, 'step')}{at}, told by {repetition.marked_by}, after "
        f"{len(warm_up)} of warm-up with {count(compiles, 'compile')}."
    )


def cells(row: CostRow, steps: int | None = None) -> tuple[str, ...]:
    """Under STEP_HEADINGS, or with no `steps` under TOTAL_HEADINGS."""
    cause = row.cause + (f": {row.detail}" if row.detail else "")
    cause += f" (in {row.library})" if row.library else ""
    rate = row.count / (steps or 1)
    times = f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
    # Nothing was being timed when it happened.
    seconds = duration(row.seconds / (steps or 1)) if row.seconds >= SHORTEST else "-"
    return seconds, times, line_name(row.span), row.code, cause


def timer_cells(timer: TimerReport) -> tuple[str, ...]:
    codes = timer.faults
    return (
        duration(timer.seconds),
        percent(timer.compile_share) if timer.compile_share else "-",
        line_name(timer.span),
        " ".join(codes),
        "; ".join(_FAULTS[code] for code in codes) or timer.remark,
    )


def describe_timers(timers: Sequence[TimerReport]) -> str:
    judged = [timer for timer in timers if timer.is_judged]
    right = sum(not timer.faults for timer in judged)
    if not judged:
        return "No timer around device work could be judged."
    if right < len(judged):
        return f"Timers around device work: {right} of {len(judged)} seen to be right."
    which = "The timer around device work was" if right == 1 else f"All {right} timers were"
    return f"{which} seen to be right."
