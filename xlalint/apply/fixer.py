"""Apply fixes, lint again, and take back each one that did not work.

It always ends: a batch that is kept removes a finding, what such batches uncover is fixed to a
bounded depth, and a batch that is taken back either rules a fix out or is never tried again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from xlalint.apply.batch import Batch, Offer, choose_batch
from xlalint.apply.draft import Draft
from xlalint.apply.tracking import Tracked, is_harmless, key_of
from xlalint.check.run import Linter, Results
from xlalint.findings import Finding, Fix

_MAX_GENERATION = 2
# A barrier before a read leaves the step's old one empty, which a second fix then removes.
_MAX_FOLLOW_UPS = 3


@dataclass(frozen=True)
class FixOutcome:
    results: Results  # of the fixed text
    fixed: int  # how many of the first findings had a fix, and are gone
    gone_too: int  # how many had none, and went with those
    refusals: list[tuple[Finding, str]]  # of those in `results`


def fix_all(
    lint: Callable[[], Results], linter: Linter, draft: Draft, *, unsafe: bool
) -> FixOutcome:
    """The fixed text goes into `draft`, and into `linter`, which `lint` must use."""
    return _Fixer(lint, linter, draft, unsafe).run()


class _Fixer:
    def __init__(
        self, lint: Callable[[], Results], linter: Linter, draft: Draft, unsafe: bool
    ) -> None:
        self._lint = lint
        self._linter = linter
        self._draft = draft
        self._unsafe = unsafe
        self._results = lint()
        self._tracked = [Tracked.of(finding, 0) for finding in self._results.findings]
        # By the finding as it was first reported:
        self._refused: dict[Finding, str] = {}
        self._suspects: list[set[Finding]] = []  # one of each set is to blame for something

    def run(self) -> FixOutcome:
        first = self._results.findings
        while self._try_a_batch():
            pass
        left = self._current()
        refusals = [(left[key], reason) for key, reason in self._refused.items() if key in left]
        stayed = {one.origin for one in self._tracked if one.generation == 0}
        gone = Counter(bool(self._fix_of(finding)) for finding in first if finding not in stayed)
        return FixOutcome(self._results, gone[True], gone[False], refusals)

    def _current(self) -> dict[Finding, Finding]:
        """Each finding as it is now, by what it was first."""
        now = {key_of(finding): finding for finding in self._results.findings}
        return {one.origin: now[one.key] for one in self._tracked if one.key}

    def _fix_of(self, finding: Finding) -> Fix | None:
        return finding.fix if finding.fix and (finding.fix.safe or self._unsafe) else None

    def _batch_of(self, offers: Iterable[Offer]) -> Batch:
        editable = set(self._results.files) - self._results.crashes.keys()
        return choose_batch(offers, self._suspects, self._linter, self._draft, editable)

    def _try_a_batch(self) -> bool:
        current = self._current()
        batch = self._batch_of(
            Offer(one.origin, current[one.origin], fix)
            for one in sorted(self._tracked, key=lambda one: _turn(one.origin))
            if one.origin not in self._refused and one.generation <= _MAX_GENERATION
            if (fix := self._fix_of(current[one.origin]))
        )
        self._refused.update(batch.refused)
        if batch.chosen:
            self._try(batch)
        return bool(batch.chosen)

    def _try(self, batch: Batch) -> None:
        chosen = batch.chosen
        before: dict[Path, bytes] = {}
        tracked, results = self._tracked, self._results
        for _ in range(1 + _MAX_FOLLOW_UPS):
            before = {path: self._draft.read(path) for path in batch.data} | before
            self._write(batch.data)
            tracked, results = [one.after(batch.edits) for one in tracked], self._lint()
            known = {one.key for one in tracked}
            new = [finding for finding in results.findings if key_of(finding) not in known]
            harmful = [finding for finding in new if not is_harmless(finding, tracked)]
            if not (batch := self._follow_up(harmful)).data:
                break
        present = {key_of(finding) for finding in results.findings}
        left = [one for one in tracked if one.key in present]
        faults = [
            ({one.origin}, "it did not remove the finding") for one in left if one.origin in chosen
        ]
        faults = faults or [
            (_suspects(chosen, finding.span.path), f"it brought a new {finding.code}")
            for finding in harmful
        ]
        faults += [
            (_suspects(chosen, path), f"it led to an internal error: {results.crashes[path][0]}")
            for path in results.crashes.keys() - self._results.crashes.keys()
        ]
        if faults:
            self._write(before)
            self._blame(faults)
            return
        generation = 1 + max(one.generation for one in tracked if one.origin in chosen)
        self._tracked = left + [Tracked.of(finding, generation) for finding in new]
        self._results = results
        # What stood in the way of a fix may be gone now.
        self._refused = {
            origin: why for origin, why in self._refused.items() if origin.span.path not in before
        }

    def _follow_up(self, findings: Iterable[Finding]) -> Batch:
        return self._batch_of(
            Offer(one, one, fix) for one in findings if (fix := self._fix_of(one))
        )

    def _blame(self, faults: Iterable[tuple[set[Finding], str]]) -> None:
        for suspects, fault in faults:
            if len(suspects) == 1:
                self._refused.setdefault(next(iter(suspects)), f"the fix was taken back: {fault}")
            elif suspects not in self._suspects:
                self._suspects.append(suspects)

    def _write(self, data: dict[Path, bytes]) -> None:
        for path, content in data.items():
            self._draft.write(path, content)
            self._linter.overlay_bytes(path, content)


def _turn(finding: Finding) -> tuple[bool, str]:
    """A barrier for a result or a read often leaves less for the timer around it to add."""
    return not finding.code.startswith(("XLA106", "XLA2")), finding.code


def _suspects(chosen: dict[Finding, Finding], path: Path) -> set[Finding]:
    """The fixes that may have caused something in a file: those in it, or else all."""
    in_file = {origin for origin, finding in chosen.items() if finding.span.path == path}
    return in_file or set(chosen)
