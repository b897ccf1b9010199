"""Gather the timed regions of a trace into timers, and say what the device did in each."""

from __future__ import annotations

import ast
import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from xlalint.findings import Span
from xlalint.profile.diagnose.purpose import TimerPurpose, read_purpose
from xlalint.profile.places import CallStack, CodeLine
from xlalint.profile.trace import FEW_TRACED, RankMoment, RankTrace, Traced
from xlalint.verify.probes.profiler import records

_MAX_PASSES = 200
# Whether a small graph beats the clock is a race, so it counts unless it had long been done.
_IDLE_SECONDS = 0.1
# Light ops from before a timer matter only if they run on for this long, and this much of it.
_LIGHT_OPS_SECONDS, _LIGHT_OPS_SHARE = 0.005, 0.1


@dataclass(eq=False)
class TimedPass:
    start: RankMoment
    stop: RankMoment
    inside: Sequence[RankMoment]  # the stop too, which counts what was traced last
    has_barriers: bool

    @property
    def is_traced(self) -> bool:
        return self.start.activity.is_traced and self.stop.activity.is_traced

    @property
    def is_lap(self) -> bool:
        return self.start.stack is self.stop.stack

    @property
    def seconds(self) -> float:
        return self.stop.activity.began - self.start.activity.ended

    @functools.cached_property
    def compiles(self) -> int:
        return sum(moment.activity.compiles for moment in self.inside)

    @functools.cached_property
    def compile_seconds(self) -> float:
        return sum(moment.activity.compile_seconds for moment in self.inside)

    @functools.cached_property
    def traced(self) -> Traced:
        return functools.reduce(Traced.plus, (m.activity for m in self.inside), Traced())

    @functools.cached_property
    def launches(self) -> list[RankMoment]:
        return [moment for moment in self.inside if moment.launches]

    @functools.cached_property
    def first_use(self) -> RankMoment | None:
        """Of the device. An upload alone is none."""
        uses = [moment for moment in self.inside if moment.kind != records.CLOCK]
        work = (moment for moment in uses if moment.kind == records.WORK)
        return next(work, uses[0] if uses else None)

    @functools.cached_property
    def is_pending(self) -> bool:
        """Whether work that was traced in it had not been launched at its stop."""
        if not any(moment.ends_tracing for moment in self.inside):
            is_unseen = not self.stop.activity.watched and self.traced.tensors > FEW_TRACED
            return bool(self.traced.computed or (is_unseen and self.stop.activity.pending))
        left = self.stop.since_launch
        is_much = left.computed > FEW_TRACED or left.tensors > 2 * FEW_TRACED
        return bool(left.heavy or (is_much and self.stop.activity.pending))

    @property
    def in_flight(self) -> RankMoment | None:
        """Its last launch, if nothing had waited for that at its stop."""
        launch = _running_at(self.stop)
        if launch is None or launch.index < self.start.index:
            return None
        if self.has_barriers or not (launch.activity.launched_op or launch.kind == records.CALL):
            return launch
        # Light ops that follow a wait for the real work are bookkeeping.
        tail = [*itertools.takewhile(lambda moment: not moment.activity.waits, self.inside[::-1])]
        left = functools.reduce(Traced.plus, (moment.activity for moment in tail), Traced())
        return launch if left.heavy or 0 < left.computed == self.traced.computed else None

    @property
    def pending_at_start(self) -> bool:
        if not self.has_barriers:
            clocks = (moment for moment in self.inside if moment.kind == records.CLOCK)
            return next(clocks, self.stop).activity.earlier_run > 0
        earlier = self.start.since_launch
        return bool(self.start.activity.pending and (earlier.computed or earlier.drawn))

    @property
    def pays_for_earlier_work(self) -> bool:
        if self.pending_at_start and self.launches:
            return True
        waits = any(moment.blocks for moment in self.inside)
        if not waits or (running := _running_at(self.start)) is None:
            return False
        if self.has_barriers or self.start.since_wait.heavy:
            return True
        left = (running.finished or 0.0) - self.start.activity.ended
        return left > max(_LIGHT_OPS_SECONDS, self.seconds * _LIGHT_OPS_SHARE)

    @functools.cached_property
    def steps(self) -> int:
        """The most passes of one barrier or optimizer in it, or else of one launch in a loop."""
        kinds = (records.BARRIER, records.UPDATE)
        marks = [moment for moment in self.inside if moment.kind in kinds]
        if not (marks or self.has_barriers):
            outer = self.start.stack.loops
            marks = [m for m in self.launches if any(loop not in outer for loop in m.stack.loops)]
        passes = Counter((m.stack, m.kind, m.activity.launched_op) for m in marks)
        return max(passes.values(), default=0)


def _running_at(clock: RankMoment) -> RankMoment | None:
    launch = clock.unawaited
    is_long_done = (
        launch and (launch.finished or float("inf")) < clock.activity.began - _IDLE_SECONDS
    )
    return None if is_long_done else launch


@dataclass(eq=False)
class SeenTimer:
    """`start` and `stop` are as its user spells them, such as a `with` item or a decorator."""

    start: Span
    stop: Span
    purpose: TimerPurpose
    depth: int  # of the frame that has both it and its work
    passes: list[TimedPass] = field(default_factory=list)


def find_timers(trace: RankTrace) -> list[SeenTimer]:
    timers: dict[tuple[Span, Span], SeenTimer] = {}
    by_stacks: dict[tuple[CallStack, CallStack], SeenTimer] = {}
    for (start, stop), where in {
        (lap.start, lap.stop): lap.stack for lap in trace.subtractions
    }.items():
        timer = by_stacks.get((start.stack, stop.stack))
        is_full = timer and len(timer.passes) >= _MAX_PASSES
        if is_full or not (start.stack.frames and stop.stack.frames):
            continue
        inside = trace.moments[start.index + 1 : stop.index + 1]
        timed = TimedPass(start, stop, inside, trace.has_barriers)
        use = timed.first_use or (start if timed.is_traced else None)
        if timer is None and use:
            timer = _make_timer(timed, use.stack, where)
            timer = timers.setdefault((timer.start, timer.stop), timer)
            by_stacks[start.stack, stop.stack] = timer
        if timer and (use or timed.is_pending):
            timer.passes.append(timed)
    return _with_first_laps(list(timers.values()))


def _with_first_laps(timers: list[SeenTimer]) -> list[SeenTimer]:
    """Where each stop starts the next lap, the first lap is the same timer from another start."""
    laps = {timer.stop: timer for timer in timers if timer.passes and timer.passes[0].is_lap}
    joined = set()
    for timer in timers:
        if (later := laps.get(timer.stop)) and later is not timer and later not in joined:
            timer.passes = sorted(timer.passes + later.passes, key=lambda timed: timed.start.index)
            joined.add(later)
    return [timer for timer in timers if timer not in joined]


def find_open_timers(trace: RankTrace) -> list[TimedPass]:
    """Readings that were kept in a variable and not yet used when the program was stopped."""
    if not trace.is_cut_short:
        return []
    used = {end.stack for lap in trace.subtractions for end in (lap.start, lap.stop)}
    clocks = {m.stack: m for m in trace.moments if m.kind == records.CLOCK and m.stack not in used}
    kept = (m for stack, m in clocks.items() if stack.line and _is_assigned(stack.line))
    moments = trace.moments
    passes = (TimedPass(m, moments[-1], moments[m.index + 1 :], trace.has_barriers) for m in kept)
    return [timed for timed in passes if timed.launches]


def _is_assigned(clock: CodeLine) -> bool:
    statement = clock.statement
    return isinstance(statement, ast.Assign) and clock.chain[-1] in (statement, statement.value)


def _make_timer(timed: TimedPass, work: CallStack, subtraction: CallStack) -> SeenTimer:
    """Each end is reported in the innermost function that also leads to the timed work."""
    stacks = timed.start.stack, timed.stop.stack
    start, stop = (stack.frames[stack.shared_depth(work)] for stack in stacks)
    depth = stacks[1].shared_depth(work)
    purpose = read_purpose(subtraction.frames, (start, stop))
    if (decorator := _decorator(stop, work.frames[depth + 1 :])) is not None:
        purpose.words.append(work.frames[depth + 1].function.replace("_", " "))
        return SeenTimer(decorator, decorator, purpose, depth)
    return SeenTimer(start.span, stop.span, purpose, depth)


def _decorator(clock: CodeLine, called: Sequence[CodeLine]) -> Span | None:
    """The one whose wrapper reads the clock, on the function that the wrapper calls."""
    if not (called and called[0].definitions):
        return None
    around = {
        node.name for node in clock.chain if isinstance(node, (ast.FunctionDef, ast.ClassDef))
    }
    for decorator in called[0].definitions[-1].decorator_list:
        if ast.unparse(decorator).partition("(")[0].rpartition(".")[2] in around:
            return called[0].span_of(decorator)
    return None
