"""Judge each timer by the state of the device at its two ends: XLA101 to XLA107."""

from __future__ import annotations

import itertools
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from xlalint.findings import Label, Span
from xlalint.models import guesses
from xlalint.profile.diagnose.diagnosis import Diagnosis, ProfiledRank
from xlalint.profile.diagnose.regions import SeenTimer, TimedPass, find_open_timers
from xlalint.profile.places import CallStack
from xlalint.profile.trace import Freed, RankMoment
from xlalint.report.terminal import count
from xlalint.rule import Role
from xlalint.verify.assess.case import Assessment, confirmed
from xlalint.verify.assess.figures import SHORTEST, Spread, duration, percent
from xlalint.verify.probes.profiler import records

_MOSTLY = 0.8
_LONG_LOOP = 320  # steps, of which a host that launches at once can be ahead by a tenth


class TimerReport(NamedTuple):
    """One line of the table."""

    span: Span
    seconds: float  # of its median pass, or of the first if the fault is that this compiles
    compile_share: float
    diagnoses: Sequence[Diagnosis]
    remark: str  # the verdict, if it has no fault
    is_judged: bool

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(one.code for one in self.diagnoses if not one.only_confirms))


def waits_of(timers: Sequence[SeenTimer]) -> set[RankMoment]:
    """The reads that end a timed region, as its wait."""
    found = set()
    for timed in (timed for timer in timers for timed in timer.passes):
        if timed.traced.computed and not (timed.is_pending or timed.is_lap) and timed.steps < 2:
            for moment in reversed(timed.inside):
                if moment.kind == records.READ:
                    found.add(moment)
                elif moment.kind != records.CLOCK:
                    break
    return found


def judge_timer(rank: ProfiledRank, timer: SeenTimer, others: Sequence[SeenTimer]) -> TimerReport:
    judge = _TimerJudge(rank, timer, others)
    found = [one for one in judge.diagnoses() if rank.has_rule(one.code)]
    exemption = judge.exemption()
    is_doubtful = bool(found or judge.is_unfinished)
    remark = "right: its steps keep the host near the device" if is_doubtful else "right"
    if exemption and is_doubtful:
        found, remark = [], f"not judged: {exemption}"
    by_time = sorted(timer.passes, key=lambda timed: timed.seconds)
    is_cold = any(one.code == "XLA105" for one in found)
    shown = timer.passes[0] if is_cold else by_time[(len(by_time) - 1) // 2]
    return TimerReport(
        timer.stop,
        shown.seconds,
        min(shown.compile_seconds / max(shown.seconds, SHORTEST), 1.0),
        found,
        remark,
        is_judged=not (exemption and is_doubtful),
    )


def judge_open_timers(rank: ProfiledRank) -> Iterator[TimerReport]:
    """What its number is for cannot be told before it stops, so it gets no finding of its own."""
    for timed in find_open_timers(rank.trace):
        span, found = timed.start.stack.frames[-1].span, []
        seconds = max(timed.stop.activity.ended - timed.start.activity.ended, SHORTEST)
        share = min(timed.compile_seconds / seconds, 1.0)
        if timed.compiles:
            assessment = confirmed(
                f"your timer had run for {duration(seconds)} when the program was stopped, "
                f"and {percent(share)} of that is {count(timed.compiles, 'compile')}",
                compiles=timed.compiles,
            )
            assessment.measurements["share"] = round(share, 4)
            assessment.set_cost(timed.compile_seconds)
            found.append(Diagnosis("XLA105", span, "", "", "", assessment, only_confirms=True))
        remark = "not judged: it starts here, and had not stopped"
        yield TimerReport(span, seconds, share, found, remark, is_judged=False)


class _TimerJudge:
    def __init__(self, rank: ProfiledRank, timer: SeenTimer, others: Sequence[SeenTimer]) -> None:
        self._rank, self._timer, self._others = rank, timer, others
        self._purpose, self._style = timer.purpose, rank.runtime.style
        # Only these have whole counts.
        self._passes = [
            each for each in timer.passes if each.start.activity.watched
        ] or timer.passes
        self._first = timer.passes[0]

    def _says(self, guess: Callable[[guesses.Guesser, Sequence[str]], bool]) -> bool:
        return guess(self._rank, self._purpose.words)

    def _most(self, shows: Callable[[TimedPass], object]) -> list[TimedPass]:
        showing = [timed for timed in self._passes if shows(timed)]
        return showing if len(showing) * 2 >= len(self._passes) else []

    @property
    def is_unfinished(self) -> bool:
        return bool(self._most(lambda timed: timed.is_pending or timed.in_flight))

    def exemption(self) -> str:
        """Why it makes no claim about the device, if it makes none."""
        if self._purpose.is_limit:
            return "it is only compared with a limit"
        return "its name says that it is for the host" * self._says(guesses.times_the_host)

    def _has_paced_laps(self) -> bool:
        """What one lap leaves in flight, a later one waits for."""
        laps = [timed for timed in self._timer.passes if timed.is_lap]
        waits = any(moment.blocks for timed in laps for moment in timed.inside)
        return waits and all(timed.launches for timed in laps)

    def diagnoses(self) -> Iterator[Diagnosis]:
        if all(timed.is_traced for timed in self._timer.passes):
            yield self._traced()
            return
        at_stop = self._pending() or self._in_flight()
        yield from filter(None, (at_stop, self._earlier_work(bool(at_stop)), self._compiling()))
        if self._rank.has_rule("XLA106") and not self._most(lambda timed: timed.is_pending):
            yield from self._dropped()

    def _assessment(self, showing: Sequence[TimedPass], evidence: str) -> Assessment:
        warm = [timed for timed in showing if not timed.compiles] or showing
        seen = Spread.of([timed.seconds for timed in warm])
        summary = f"your timer saw {duration(seen.median)}, and {evidence}"
        assessment = confirmed(summary, passes=len(self._timer.passes))
        assessment.add_figure("seen", "your timer saw", seen)
        if compiling := statistics.median(timed.compile_seconds for timed in warm):
            assessment.measurements["seen_compile_seconds"] = round(compiling, 9)
        return assessment

    def _work(self) -> Span:
        # The first pass may begin with something rare, such as an evaluation.
        uses = [timed.first_use for timed in self._passes if timed.first_use]
        frames = uses[-1].stack.frames if uses else ()
        return frames[min(self._timer.depth, len(frames) - 1)].span if frames else self._timer.stop

    def _probes(self) -> dict[str, Span]:
        timer, first = self._timer, self._first
        return {
            Role.START: timer.start,
            Role.STOP: timer.stop,
            Role.START_CLOCK: first.start.stack.frames[-1].span,
            Role.STOP_CLOCK: first.stop.stack.frames[-1].span,
            Role.WORK: self._work(),
        }

    def _traced(self) -> Diagnosis:
        evidence = "it ran only while its function was being traced"
        assessment = self._assessment(self._timer.passes, evidence)
        assessment.set_cost(0.0)
        return Diagnosis(
            "XLA107",
            self._first.stop.stack.frames[-1].span,
            "this timer is in a function that is traced once, so it measures the trace",
            "the clock is read only while tracing",
            self._rank.advice["traced clock"],
            assessment,
            [Label(self._timer.start, "the timer starts")],
        )

    def _pending(self) -> Diagnosis | None:
        showing = self._most(
            lambda timed: (
                timed.is_pending and (timed.stop.since_launch.heavy or not _is_paced(timed))
            )
        )
        if not showing:
            return None
        assessment = self._assessment(showing, "the work had not been launched at the stop")
        if later := [*filter(None, map(self._later_launch, showing))]:
            assessment.set_cost(statistics.median(launch.device_seconds for launch in later))
            assessment.summary += f"; it ran afterwards, for {duration(assessment.cost)}"
        return Diagnosis(
            "XLA101",
            self._timer.stop,
            "this timer measures tracing: the device has not been told to run the work",
            "the timer stops with the work still pending",
            f"call {self._style.settle} before the clock is read",
            assessment,
            [Label(self._timer.start, "the timer starts"), Label(self._work(), "traced here")],
            self._probes(),
        )

    def _later_launch(self, timed: TimedPass) -> RankMoment | None:
        """The one that ran its work, if that ran little else. It spares a corrected run."""
        later = self._rank.trace.moments[timed.stop.index :]
        launch = next((moment for moment in later if moment.ends_tracing), None)
        if launch is None or launch.finished is None:
            return None
        own = min(timed.traced.tensors, timed.stop.since_launch.tensors)
        # A read may leave most of the work pending. Where all steps compile, that is no matter.
        is_whole = launch.kind == records.BARRIER or timed.compiles
        return launch if is_whole and own >= launch.since_launch.tensors * _MOSTLY else None

    def _in_flight(self) -> Diagnosis | None:
        passes = self._timer.passes  # this needs no count of ops
        showing = [timed for timed in passes if timed.in_flight and not _is_paced(timed)]
        if len(showing) * 2 < len(passes) or self._has_paced_laps():
            return None
        if (
            not (self._first.has_barriers or self._first.traced.heavy)
            and self._is_logged_each_step()
        ):
            return None  # a batch is being prepared
        launch = showing[-1].in_flight
        assert launch
        assessment = self._assessment(showing, "nothing waited for the work before the stop")
        ends = ((timed.in_flight and timed.in_flight.finished, timed.stop) for timed in showing)
        if missed := [finish - stop.activity.began for finish, stop in ends if finish]:
            assessment.set_cost(statistics.median(missed))
            if assessment.cost or self._first.has_barriers:
                assessment.summary += f"; the device ran for {duration(assessment.cost)} more"
            else:
                assessment.summary += "; it happened to be done, as a small or inline call is"
        since = self._rank.trace.moments[launch.index : showing[-1].stop.index]
        code, message = "XLA102", "this timer measures the launch: the device is still at work"
        if any(moment.activity.waits_for_dispatch for moment in since):
            code, message = "XLA103", "this timer waits for the dispatch, and not for the device"
        related = [Label(self._timer.start, "the timer starts")]
        related += (Label(line.span, "launched here") for line in launch.stack.frames[-1:])
        return Diagnosis(
            code,
            self._timer.stop,
            message,
            "the timer stops with the work in flight",
            f"call {self._style.wait} before the clock is read",
            assessment,
            related,
            self._probes(),
        )

    def _is_benchmark(self) -> bool:
        """Not a time that is logged in every step, nor the total of a whole run."""
        first, purpose = self._first, self._purpose
        if any(moment.activity.placed for moment in first.inside) or self._is_logged_each_step():
            return False
        if purpose.is_rate:
            return True
        if self._says(guesses.times_a_self_check):
            return False
        if first.steps < 2:
            return True
        kinds = {moment.kind for moment in first.inside}
        over_data = any(
            m.activity.how == "upload" or "loader" in m.stack.roles for m in first.inside
        )
        return not (records.UPDATE in kinds or over_data or self._says(guesses.times_a_whole_run))

    def _is_logged_each_step(self) -> bool:
        timer, purpose = self._timer, self._purpose
        if purpose.is_collected or not self._first.stop.stack.loops:
            # A library's loop calls the user's code in each step, from one place.
            return not purpose.is_collected and len({p.stop.stack for p in timer.passes}) < len(
                timer.passes
            )
        trains = any(moment.kind == records.UPDATE for moment in self._first.inside)
        return trains or not all(timed.compiles for timed in timer.passes)

    def _earlier_work(self, stops_early: bool) -> Diagnosis | None:
        showing, purpose = self._most(lambda timed: timed.pays_for_earlier_work), self._purpose
        # What a lap inherits from the pass before, it leaves to the next: its stop is wrong.
        if not showing or not self._is_benchmark() or (stops_early and len(self._passes) > 1):
            return None
        first = showing[0]
        if any("checkpoint" in moment.stack.roles for moment in first.inside):
            return None
        has_work = first.traced.computed or any(m.kind == records.READ for m in first.inside)
        is_meant = first.stop.stack.loops or purpose.is_rate or self._says(guesses.times_execution)
        if is_meant and not has_work:  # to trace first and time only the run is a way to benchmark
            return None
        state = "pending" if first.pending_at_start else "in flight"
        assessment = self._assessment(showing, f"earlier work was {state} at the start")
        running = first.start.unawaited
        if not first.pending_at_start and running and running.finished:
            assessment.set_cost(running.finished - first.start.activity.ended)
            assessment.summary += f", for {duration(assessment.cost)} more"
        return Diagnosis(
            "XLA104",
            self._timer.start,
            "this timer pays for work from before its start",
            "the timer starts with earlier work unfinished",
            f"call {self._style.settle} before the timer starts",
            assessment,
            [Label(self._timer.stop, "the timer stops")],
            self._probes(),
        )

    def _compiling(self) -> Diagnosis | None:
        timer, first, purpose = self._timer, self._first, self._purpose
        if not first.compiles or not self._is_benchmark() or self._says(guesses.times_a_first_run):
            return None
        if not first.traced.computed and not any(m.kind == records.LAUNCH for m in first.inside):
            return None  # what it compiles was traced before it
        again = (timed for one in self._others if one.start == timer.start for timed in one.passes)
        is_averaged = purpose.is_collected and not purpose.ignores_first
        if not is_averaged and not all(timed.compiles for timed in again):
            return None
        share = min(first.compile_seconds / max(first.seconds, SHORTEST), 1.0)
        noun = self._rank.installation.COMPILE_NOUN
        evidence = f"{percent(share)} of that is {count(first.compiles, noun)}"
        assessment = self._assessment([first], evidence)
        assessment.measurements["share"] = round(share, 4)
        assessment.set_cost(first.compile_seconds)
        return Diagnosis(
            "XLA105",
            timer.start,
            "this timer includes compilation: its work has not run before",
            "the timer starts with no warm-up of this work",
            self._rank.advice.get("warm-up")
            or "run the same work, with the same shapes and lengths, twice before the timer. Keep "
            f"its result, and call {self._style.settle} each time",
            assessment,
            [
                Label(self._work(), "compiled on this first run"),
                Label(timer.stop, "the timer stops"),
            ],
            self._probes(),
        )

    def _dropped(self) -> Iterator[Diagnosis]:
        timed, timer = self._first, self._timer
        by_line: dict[CallStack, list[Freed]] = defaultdict(list)
        for freed in self._rank.trace.freed:
            is_timed = freed.reading >= timed.start.activity.reading
            if is_timed and freed.before <= timed.stop.index and freed.stack.frames:
                by_line[freed.stack].append(freed)
        for stack, freed_here in by_line.items():
            if stack.library or not _is_what_is_timed(timed, freed_here):
                continue
            span = stack.frames[-1].statement_span
            results = count(len(freed_here), "result")
            launcher = "a barrier launches" if timed.has_barriers else "anything evaluates"
            yield Diagnosis(
                "XLA106",
                span,
                f"this timed work never runs: its result is gone before {launcher} it",
                "the result is dropped here",
                self._rank.advice.get("dropped")
                or f"keep the result in a variable until `{self._style.barrier}()` has launched "
                "it, in each repeat",
                self._assessment([timed], f"{results} never ran"),
                [Label(timer.start, "the timer starts"), Label(timer.stop, "the timer stops")],
                {**self._probes(), Role.DROP: span},
            )


def _is_paced(timed: TimedPass) -> bool:
    """Over steps that wait now and then, or come from a loader, the host cannot be far ahead."""
    from_loader = any("loader" in moment.stack.roles for moment in timed.inside)
    if not timed.has_barriers and timed.stop.stack.loops and _reads_after_work(timed):
        return True  # what one step leaves behind its read, the next one's read waits for
    if timed.steps < 2:
        return from_loader and bool(timed.stop.stack.loops)
    if not timed.has_barriers and len(timed.launches) >= timed.steps >= _LONG_LOOP:
        return True
    first = timed.launches[0].index if timed.launches else timed.stop.index
    return any(moment.blocks for moment in timed.inside if moment.index > first)


def _reads_after_work(timed: TimedPass) -> bool:
    after = itertools.dropwhile(lambda moment: not moment.activity.heavy, timed.inside)
    return any(moment.kind == records.READ and moment.activity.how != "wait" for moment in after)


def _is_what_is_timed(timed: TimedPass, freed: Sequence[Freed]) -> bool:
    """As opposed to a by-product that nobody wants, such as a network's unused output."""
    stack, traced = freed[0].stack, timed.traced
    heavy = sum(each.heavy for each in freed)
    if not timed.launches or (traced.heavy and heavy >= traced.heavy):
        return True
    in_own_loop = any(loop not in timed.stop.stack.loops for loop in stack.loops)
    is_in_network = any(line.function == "forward" for line in stack.frames)
    is_telling = (heavy or not traced.heavy) and in_own_loop and not is_in_network
    return bool(is_telling) and len(freed) > len(timed.launches)
