"""Assess a timer by what the device had done at its start and at its stop."""

from __future__ import annotations

import statistics
from dataclasses import replace

from xlalint.findings import Probe, Verdict
from xlalint.report.terminal import count
from xlalint.verify.assess.case import Assessment, Case, Excerpt, confirmed, refuted, undecided
from xlalint.verify.assess.figures import SHORTEST, Spread, duration, percent, times
from xlalint.verify.assess.passes import SAMPLES, Passes, choose, pick
from xlalint.verify.assess.recording import by_rank
from xlalint.verify.assess.warm_up import compiling_passes, later_passes, warm_passes, warm_spread
from xlalint.verify.probes.protocol import TimerSample

# Whether a small graph beats the clock is a race. That nothing waited for it is not, so it counts
# as in flight unless the device had long been idle, or the barrier plainly blocked for it.
_IDLE_SECONDS = 0.1
_BLOCKED_SECONDS = 0.05
_BACKLOG = 64  # more graphs than the host can be ahead by


def assess_timer(case: Case) -> Assessment | None:
    samples = case.written.of(case.number, TimerSample)
    if not samples:
        return None
    if case.probe is Probe.CLOCK_IN_TRACE:
        return _assess_traced_clock(samples)
    if not (case.written.device or case.environment.installation.CPU_DEVICE):
        return undecided(f"the program did not use the {case.device_noun}", passes=len(samples))
    if not any(sample.uses_device for sample in samples):
        reason = f"the region ran nothing on the {case.device_noun}: its tensors were on the host"
        return refuted(reason, passes=len(samples), traced=0, executions=0)
    corrected = case.corrected.of(case.number, TimerSample) if case.corrected else []
    passes = choose(samples, lambda sample: _shows(case, sample))
    if passes:
        samples, corrected = pick(samples, passes.calls), pick(corrected, passes.calls)
    if case.probe is Probe.EARLIER_WORK:
        assessment = _assess_earlier_work(case, samples, corrected)
    elif case.probe is Probe.TIMED_COMPILE:
        assessment = _assess_compile(case, samples, corrected)
    else:
        assessment = _assess_missed_work(case, samples, corrected)
    assessment.passes = passes or Passes()
    if assessment.verdict is Verdict.CONFIRMED and (how_many := compiling_passes(samples)):
        assessment.put_compiling_first(f"{how_many} pass", _compiling(samples))
    return assessment


def _assess_traced_clock(samples: list[TimerSample]) -> Assessment:
    traced = [sample for sample in samples if sample.is_traced]
    counts = {"passes": len(samples), "traced": len(traced)}
    if not traced:
        return refuted("the clock was read in an ordinary call, and not in a trace", **counts)
    seen = Spread.of([traced[0].seconds])
    assessment = confirmed(
        f"your timer saw {duration(seen.median)}, which is tracing: it ran while its function "
        "was being traced, and a later call of that trace does not run it",
        **counts,
    )
    _add_seen(assessment, seen, 0.0)
    assessment.is_final = True
    return assessment


def _shows(case: Case, sample: TimerSample) -> bool:
    if not sample.uses_device:
        return False
    if case.probe is Probe.EARLIER_WORK:
        return bool(sample.pending_at_start or sample.busy_at_start)
    never_launched = bool(sample.traced and not sample.launched)
    if case.probe is Probe.TIMED_COMPILE:
        # What launches nothing has no compile in it until that is corrected.
        return bool(sample.compiles or (never_launched and sample.unlaunched))
    if case.probe is Probe.DROPPED_RESULT:
        return bool(sample.never_run or never_launched)
    return bool(sample.unlaunched or sample.in_flight or _was_racing(sample, case))


def _showing(case: Case, samples: list[TimerSample]) -> list[int]:
    """The passes that had the pitfall, so that like is compared with like."""
    ranks = by_rank(samples)
    return sorted({i for rank in ranks for i, sample in enumerate(rank) if _shows(case, sample)})


def _compiling(samples: list[TimerSample]) -> float:
    return statistics.median(sample.compile_seconds for sample in warm_passes(samples))


def _assess_missed_work(
    case: Case, samples: list[TimerSample], corrected: list[TimerSample]
) -> Assessment:
    is_dropped = case.probe is Probe.DROPPED_RESULT
    assessment = _dropped(samples) if is_dropped else _unfinished(case, samples)
    if assessment.verdict is Verdict.CONFIRMED and (showing := _showing(case, samples)):
        samples, corrected = pick(samples, showing), pick(corrected, showing)
    _add_seen(assessment, warm_spread(samples, with_compiling=True), _compiling(samples))
    if assessment.verdict is Verdict.CONFIRMED:
        _add_true_time(assessment, case, samples, corrected)
    return assessment


def _add_seen(assessment: Assessment, seen: Spread, compiling: float) -> None:
    """What the user's timer printed."""
    assessment.add_figure("seen", "your timer saw", seen)
    if compiling:
        assessment.measurements["seen_compile_seconds"] = round(compiling, 9)


def _unfinished(case: Case, samples: list[TimerSample]) -> Assessment:
    pending = [sample for sample in samples if sample.unlaunched]
    in_flight = [s for s in samples if s.in_flight or _was_racing(s, case)]
    counts = {"passes": len(samples), "pending": len(pending), "in_flight": len(in_flight)}
    if pending and (case.probe is Probe.PENDING_AT_STOP or not in_flight):
        return confirmed("the work had not been launched at the stop", **counts)
    if any(sample.in_flight for sample in in_flight):
        return confirmed("the work was still running at the stop", **counts)
    if in_flight:
        aside = f" ({case.early_finish})" if case.early_finish else ""
        return confirmed(f"nothing waited for the work before the stop{aside}", **counts)
    if case.early_finish and any(sample.unawaited for sample in samples):
        reason = f"nothing waited for the work, which seemed long finished: {case.early_finish}"
        return undecided(reason, **counts)
    return refuted("the device had finished the region's work at the stop", **counts)


def _was_racing(sample: TimerSample, case: Case) -> bool:
    if not sample.unawaited:
        return False
    soon_after = case.written.finished_after(sample.rank, sample.began, sample.launched + _BACKLOG)
    graphs = [graph for graph in soon_after if sample.began < graph.queued < sample.ended]
    if not graphs:
        return True
    last = graphs[-1]
    blocked = last.finished <= sample.last_launch and last.finished - last.queued > _BLOCKED_SECONDS
    is_recent = sample.ended - last.finished < _IDLE_SECONDS
    return is_recent and (not blocked or case.early_finish is not None)


def _dropped(samples: list[TimerSample]) -> Assessment:
    worst = max(samples, key=lambda sample: sample.never_run)
    counts = {
        "passes": len(samples),
        "results": worst.results,
        "never_run": worst.never_run,
        "executions": worst.launched,
    }
    if worst.never_run:
        which = f"{worst.never_run} of {worst.results} results" if worst.results > 1 else "the work"
        return confirmed(f"{which} never ran", **counts)
    if any(sample.traced and not sample.launched for sample in samples):
        return confirmed("the work never ran", **counts)
    return refuted("every result was launched before it was thrown away", **counts)


def _add_true_time(
    assessment: Assessment, case: Case, samples: list[TimerSample], corrected: list[TimerSample]
) -> None:
    evidence, seen, first = assessment.summary, warm_spread(samples), samples[0]
    printed = warm_spread(samples, with_compiling=True)
    saw = f"your timer saw {duration(printed.median)}{' a call' if first.per_call else ''}"
    if compiling := _compiling(samples):
        saw += f": {duration(compiling)} of compiling, and {duration(seen.median)} for the work"
    elif first.compiles:
        saw += f" ({duration(first.seconds)} the first time, with compiling)"
    _add_excerpts(assessment, case, samples, corrected)
    if not corrected:
        reason = case.no_correction or "the corrected run did not come to these passes"
        assessment.summary = f"{saw}, and {evidence}; no true time: {reason}"
        return
    true = warm_spread(corrected)
    ratio = true.median / seen.median
    assessment.add_figure("true", "the device took", true)
    assessment.measurements["ratio"] = round(ratio, 3)
    assessment.summary = f"{saw}; the device took {duration(true.median)}"
    differ = assessment.tell_apart(seen, true)
    assessment.set_cost(true.median - seen.median if differ else 0.0)
    if differ:
        assessment.summary += f", {times(ratio)} times longer" if ratio > 1 else ", which is less"
    assessment.summary += f"{':' if differ else ', but'} {evidence}"
    if not assessment.cost and any(s.pending_at_start and s.launched for s in samples):
        assessment.summary += ", and the timer paid for earlier work in its place"
    if not compiling and (unseen := max(s.compile_seconds for s in warm_passes(corrected))):
        assessment.summary += f" (not counting {duration(unseen)} to compile)"


def _assess_earlier_work(
    case: Case, samples: list[TimerSample], corrected: list[TimerSample]
) -> Assessment:
    with_earlier_work = [
        sample for sample in samples if sample.pending_at_start or sample.busy_at_start
    ]
    counts = {
        "passes": len(samples),
        "pending_at_start": sum(sample.pending_at_start > 0 for sample in samples),
        "in_flight_at_start": sum(sample.busy_at_start for sample in samples),
    }
    if not with_earlier_work and any(sample.spared for sample in samples):
        return refuted("the region ran none of the work that was pending at the start", **counts)
    if not with_earlier_work:
        return refuted("nothing was pending or in flight at the start", **counts)
    state = "pending" if counts["pending_at_start"] else "in flight"
    assessment = confirmed(f"earlier work was {state} at the start", **counts)
    # Only the first pass may have earlier work, so like is compared with like.
    showing = _showing(case, samples) or [0]
    showing = [index for index in showing if index] or showing
    written, clean = (_without_compiles(pick(each, showing)) for each in (samples, corrected))
    _add_excerpts(assessment, case, with_earlier_work, clean)
    seen = Spread.of([sample.seconds for sample in written])
    compiling = statistics.median(sample.compile_seconds for sample in written)
    _add_seen(assessment, seen, compiling)
    saw = f"your timer saw {duration(seen.median)}"
    saw += f", {duration(compiling)} of it compiling" if compiling else ""
    if not clean:
        reason = case.no_correction or "the corrected run did not come to these passes"
        assessment.summary += f"; {saw}, and its share is not known: {reason}"
        return assessment
    true = Spread.of([sample.seconds for sample in clean])
    assessment.add_figure("true", "without the earlier work", true)
    assessment.summary += f"; {saw}, and started clean it sees {duration(true.median)}"
    differ = assessment.tell_apart(seen, true)
    assessment.set_cost(seen.median - true.median if differ else 0.0)
    share = assessment.cost / seen.median
    assessment.measurements["share"] = round(share, 4)
    if assessment.cost:
        still_compiling = statistics.median(sample.compile_seconds for sample in clean)
        assessment.cost_of_compiling = min(max(compiling - still_compiling, 0.0), assessment.cost)
        assessment.summary = (
            f"{saw}; {percent(share)} of the whole is earlier work that was {state} at the start, "
            f"and the region alone takes {duration(true.median)}"
        )
    return assessment


def _without_compiles(samples: list[TimerSample]) -> list[TimerSample]:
    return [sample for sample in samples if not sample.compiles] or samples


def _assess_compile(
    case: Case, samples: list[TimerSample], corrected: list[TimerSample]
) -> Assessment:
    # A timer that launches nothing has no compile in it until that is corrected.
    needs_wait = not any(s.compiles for s in samples) and any(_shows(case, s) for s in samples)
    shown = corrected if needs_wait else samples
    cold = [sample for sample in shown if sample.compiles]
    counts = {"passes": len(samples), "compiles": max((s.compiles for s in shown), default=0)}
    if not cold and len(shown) < len(samples):
        reason = case.no_correction or "it was cut short"
        summary = f"the region launches nothing, so only a corrected run can compile it: {reason}"
        return undecided(summary, **counts)
    if not cold and needs_wait and len(by_rank(samples)[0]) == SAMPLES:
        return undecided(f"only {SAMPLES} passes were corrected, and none compiled", **counts)
    if not cold:
        return refuted("the region compiled nothing: its graphs had run before", **counts)
    first = cold[0]
    warm = [sample for sample in later_passes(shown) if not sample.compiles]
    true = replace(warm_spread(warm or [first]), warm_up=first.compile_seconds)
    share = min(first.compile_seconds / max(first.seconds, SHORTEST), 1.0)
    printed = samples[min(shown.index(first), len(samples) - 1)]
    saw = f"your timer saw {duration(printed.seconds)}"
    if needs_wait:
        saw += f", and once it waits for the device it sees {duration(first.seconds)}"
    cause = count(first.compiles, case.environment.installation.COMPILE_NOUN)
    if first.cache_loads == first.compiles:
        cause = f"loading {count(first.compiles, 'graph')} from the persistent compile cache"
    rest = "a warm pass takes" if warm else "the rest is"
    assessment = confirmed(
        f"{saw}; {percent(share)} of that is {cause}, and {rest} {duration(true.median)}",
        **counts,
        cache_loads=first.cache_loads,
    )
    _add_seen(assessment, Spread.of([printed.seconds]), printed.compile_seconds)
    if needs_wait:
        assessment.add_figure("waited", "once it waits", Spread.of([first.seconds]))
    assessment.add_figure("true", "without compiling", true)
    assessment.measurements["share"] = round(share, 4)
    assessment.set_cost(first.compile_seconds)
    assessment.cost_of_compiling = assessment.cost
    recording = case.corrected if needs_wait and case.corrected else case.written
    assessment.excerpts.append(Excerpt("first pass", recording, [first], "timed"))
    if warm:
        assessment.excerpts.append(Excerpt("a later pass", recording, [warm[-1]], "timed"))
    return assessment


def _add_excerpts(
    assessment: Assessment, case: Case, samples: list[TimerSample], corrected: list[TimerSample]
) -> None:
    for title, recording, passes in (
        ("as written", case.written, samples),
        ("corrected", case.corrected, corrected),
    ):
        if recording and passes:
            ordered = sorted(warm_passes(passes), key=lambda sample: sample.seconds)
            assessment.excerpts.append(
                Excerpt(title, recording, [ordered[len(ordered) // 2]], "timed")
            )
