"""Say why a line compiles again and again: XLA401, XLA402 and XLA404."""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xlalint.findings import Label, Span
from xlalint.profile.diagnose.diagnosis import Diagnosis, ProfiledRank, inside_library
from xlalint.profile.diagnose.sweeps import is_sweep
from xlalint.profile.places import CallStack, CodeLine
from xlalint.profile.steps import is_librarys_own
from xlalint.profile.trace import Changed, RankMoment
from xlalint.report.terminal import count
from xlalint.source.paths import display_place
from xlalint.verify.assess.case import confirmed
from xlalint.verify.assess.figures import duration
from xlalint.verify.assess.warm_up import keeps_compiling
from xlalint.verify.probes.changes import COUNT, REBUILT, SHAPE, VALUE
from xlalint.verify.probes.profiler import records

# For each kind of change, the most telling first: its code, and what changes.
_KINDS = {
    REBUILT: ("XLA404", "the compiled function is built anew"),
    SHAPE: ("XLA401", "a shape changes"),
    VALUE: ("XLA402", "a Python value that is baked into the graph changes"),
    COUNT: ("XLA401", "the number of ops changes"),
}


class CompileCause(NamedTuple):
    """Why one compile was needed."""

    span: Span | None
    library: str
    text: str
    is_repeated: bool = True


@dataclass
class _Origin:
    """A line at which a change begins, and the compiles that followed its changes."""

    change: Changed
    compiles: dict[RankMoment, Changed] = field(default_factory=dict)


class RepeatedCompiles:
    def __init__(self, rank: ProfiledRank) -> None:
        self._rank = rank
        self.causes: dict[RankMoment, CompileCause] = {}
        self._origins: dict[CodeLine, _Origin] = {}
        self._first_steps = {moment for loop in rank.loops for moment in loop.steps[0].moments}
        lines: dict[tuple[CallStack, str], list[RankMoment]] = defaultdict(list)
        for moment in rank.trace.moments:
            passes = lines[moment.stack, moment.activity.launched_op]
            # A compiled function compiles first, and then launches: the two are one pass.
            is_new = not passes or passes[-1].launches or passes[-1].index < moment.index - 1
            if (
                moment.activity.compiles
                or moment.kind == records.CALL
                or (moment.launches and is_new)
            ):
                passes.append(moment)
        for passes in filter(None, lines.values()):
            self._explain(passes)

    def _explain(self, passes: list[RankMoment]) -> None:
        changes: dict[RankMoment, list[Changed]] = {}
        size = passes[0].activity.graph_size
        for earlier, moment in itertools.pairwise(passes):
            if moment.activity.compiles and moment not in self._first_steps:
                changes[moment] = self._changes_between(earlier, moment)
                if not moment.activity.launched_op:  # one line may have many ops of one name
                    self.causes[moment] = _by_size(moment, size)
            size = moment.activity.graph_size or size
        by_line: dict[CodeLine, dict[RankMoment, Changed]] = defaultdict(dict)
        for moment, its_changes in changes.items():
            for change in its_changes:
                by_line[change.stack.frames[-1]].setdefault(moment, change)
        # A number that is 0 or 1 changes the graph once, and so explains too few compiles.
        least = max(sum(map(bool, changes.values())) / 2, len(changes) / 3)
        regular = {line: its for line, its in by_line.items() if len(its) > least}
        if any(_kind(its) != COUNT for its in regular.values()):
            regular = {line: its for line, its in regular.items() if _kind(its) != COUNT}
        goes_on = keeps_compiling([moment in changes for moment in passes[1:]])
        for its in reversed((regular if regular or goes_on else by_line).values()):
            example = next(iter(its.values()))
            # Its first change could not be seen until there was an earlier pass to compare with.
            for moment in changes if regular else its:
                self.causes[moment] = _by_change(its.get(moment, example))
        if goes_on and not (is_sweep(self._rank.trace, [*changes]) or self._was_warm_up(passes)):
            for line, its in regular.items():
                example = next(reversed(its.values()))
                origin = self._origins.setdefault(line, _Origin(example))
                origin.compiles |= {moment: its.get(moment, example) for moment in changes}

    def _was_warm_up(self, passes: list[RankMoment]) -> bool:
        """Whether a library's loop has gone through the same sizes again, and compiled none."""
        if not is_librarys_own(passes[-1], self._rank.loops):
            return False
        later = self._rank.trace.moments[passes[-1].index + 1 :]
        again = [m for m in later if m.launches and m.stack.library == passes[-1].stack.library]
        return len(again) * 2 >= len(passes) and not any(m.activity.compiles for m in again)

    def _changes_between(self, earlier: RankMoment, moment: RankMoment) -> list[Changed]:
        changes = self._rank.trace.changes
        first, last = (
            bisect.bisect(changes, edge.index, key=lambda change: change.before)
            for edge in (earlier, moment)
        )
        found = (change for change in changes[first:last] if change.stack.frames)
        return sorted(found, key=lambda change: [*_KINDS].index(change.record.kind))

    def diagnoses(self, others: Sequence[Diagnosis]) -> Iterator[Diagnosis]:
        """A shape that comes from the data stays with its XLA205, which is among `others`."""
        from_data = {one.span for one in others if one.code == "XLA205"}
        payers: dict[RankMoment, Diagnosis] = {}
        for line, origin in self._origins.items():
            if line.span not in from_data:
                found = self._diagnose(line, origin, payers)
                payers = dict.fromkeys(origin.compiles, found) | payers
                yield found

    def _diagnose(
        self, line: CodeLine, origin: _Origin, payers: dict[RankMoment, Diagnosis]
    ) -> Diagnosis:
        change, moments = origin.change, [*origin.compiles]
        code, what = _KINDS[change.record.kind]
        compiles = sum(moment.activity.compiles for moment in moments)
        assessment = confirmed("", compiles=compiles)
        seconds = {moment: moment.activity.compile_seconds for moment in moments}
        when = self._rank.set_cost(assessment, seconds)
        assessment.summary = (
            f"{change.record.text}{inside_library(change.stack)}; "
            f"{count(compiles, 'more compile')} took {duration(assessment.cost)} {when}"
        )
        assessment.measurements["difference"] = change.record.text
        if payer := next((payers[moment] for moment in moments if moment in payers), None):
            under = f"{payer.code} at {display_place(payer.span)}"
            assessment.measurements |= {
                "counted_under": under,
                "cost_alone_seconds": assessment.cost,
            }
            assessment.summary += f", which is counted under {under}"
            assessment.set_cost(0.0)
        advice = self._rank.advice
        is_librarys = change.record.kind != REBUILT and _is_library_loop(change, moments)
        launch = moments[-1].stack.line
        return Diagnosis(
            code,
            line.span,
            f"{what} from step to step here, so each step compiles",
            change.record.text,
            advice["library change" if is_librarys else change.record.kind],
            assessment,
            [Label(launch.span, "compiled here")] if launch and launch is not line else [],
            moments=moments,
        )


def _is_library_loop(change: Changed, compiles: Sequence[RankMoment]) -> bool:
    launch = compiles[-1].stack
    return bool(change.stack.library and launch.library and change.stack.line is launch.line)


def _kind(changes: dict[RankMoment, Changed]) -> str:
    return next(reversed(changes.values())).record.kind


def _by_change(change: Changed) -> CompileCause:
    return CompileCause(change.stack.frames[-1].span, change.stack.library, change.record.text)


def _by_size(moment: RankMoment, before: int) -> CompileCause:
    line, now = moment.stack.line, moment.activity.graph_size
    text = f"the graph had {before:,} nodes, now {now:,}"
    if not (before and now) or before == now:
        text = "the graph is new, and no op was seen to differ"
    if moment.kind == records.CALL:
        text = "no argument was seen to differ"
    return CompileCause(line.span if line else None, moment.stack.library, text)
