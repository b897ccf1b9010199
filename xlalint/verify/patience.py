"""Decide when a running program has given all the samples that are worth waiting for."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from xlalint.verify.probes.protocol import Sample
from xlalint.verify.recording import Recording
from xlalint.verify.supply import Supply

# A line that has been sampled and then falls quiet was set-up, or runs once an epoch.
_QUIET_LAUNCHES = 30
_QUIET_SECONDS = 3.0
# A line that has not been reached may come after an epoch, so it gets longer.
_UNREACHED_LAUNCHES = 100
_SHARE_OF_LIMIT = 1 / 30
# With no launches to count, the program may be loading data.
_SILENT_FACTOR = 2
_SILENT_FACTOR_IF_UNREACHED = 6
_STRAGGLER_SECONDS = 2.0
_DRAIN_SECONDS = 30.0
_REST_FACTOR = 20  # judging many passes takes time, on cores that the program is being timed on


class Patience:
    """The verifier decides for all ranks at once, so none stops while another waits for it."""

    def __init__(
        self,
        wanted: Iterable[int],
        measure: Callable[[Recording, int], Supply],
        call_off: Callable[[int], None],
        time_limit: float,
    ) -> None:
        self._supplies = dict.fromkeys(wanted, Supply())
        self._measure, self._call_off = measure, call_off
        self._patience = max(time_limit * _SHARE_OF_LIMIT, _QUIET_SECONDS)
        self._first_sample: dict[int, float] = {}
        self._marks: dict[int, int] = {}
        self._done: set[int] = set()
        self._now = self._next_look = self._quiet = 0.0
        self._launched_at_news = 0
        self._satisfied_at: float | None = None

    @property
    def reached(self) -> int:
        return len(self._first_sample)

    @property
    def wanted(self) -> int:
        return len(self._supplies)

    def is_over(self, recording: Recording, now: float, linger: float = 0.0) -> bool:
        """`linger` is how long the program goes on after this host has what it needs."""
        if not recording.is_compiling:  # that is progress, though it may take minutes
            self._quiet += now - self._now
        self._now = now
        if self._satisfied_at is None and now >= self._next_look:
            began = time.process_time()
            self._look(recording)
            self._next_look = now + (time.process_time() - began) * _REST_FACTOR
            if self._is_satisfied(recording):
                self._satisfied_at = now
                for number in self._first_sample:
                    if not self._supplies[number].is_undecided:
                        self._call_off(number)
        if self._satisfied_at is None or now - self._satisfied_at < linger:
            return False
        if any(supply.is_undecided for supply in self._supplies.values()):
            return True  # its samples would go on coming, and none has a cost to be timed
        owing = recording.unreported or any(pulse.owed for pulse in recording.pulses.values())
        return not owing or now - self._satisfied_at > _DRAIN_SECONDS

    def _look(self, recording: Recording) -> None:
        for number, before in self._supplies.items():
            marks = len(recording.marks.get(number, ()))
            if number in self._done or marks == self._marks.get(number, 0):
                continue
            self._marks[number] = marks
            supply = self._supplies[number] = self._measure(recording, number)
            if supply.useful:
                self._first_sample.setdefault(number, self._now)
            if supply.useful != before.useful:
                self._quiet, self._launched_at_news = 0.0, _launched(recording)
            if supply.has_all and recording.on_every_rank(recording.of(number, Sample)):
                self._done.add(number)
                self._call_off(number)

    def _is_satisfied(self, recording: Recording) -> bool:
        supplies = {n: s for n, s in self._supplies.items() if n not in recording.probe_failures}
        if not supplies:
            return True
        if not self._first_sample:
            return False
        quiet, launches = self._quiet, _launched(recording) - self._launched_at_news
        is_undecided = any(supply.is_undecided for supply in supplies.values())
        if not all(number in self._first_sample for number in supplies):
            factor = 1 if launches >= _UNREACHED_LAUNCHES else _SILENT_FACTOR_IF_UNREACHED
            return quiet > self._patience * max(factor, _SILENT_FACTOR if is_undecided else 1)
        if quiet > self._patience * _SILENT_FACTOR:
            return True
        if is_undecided:
            return False
        if all(self._has_enough(number, supply) for number, supply in supplies.items()):
            samples = (recording.of(number, Sample) for number in supplies)
            if all(map(recording.on_every_rank, samples)):
                return True
            # A line may be for some ranks alone, but a rank with no launch yet is still starting.
            working = sum(pulse.launched > 0 for pulse in recording.pulses.values())
            return quiet > _STRAGGLER_SECONDS and working >= recording.processes
        return quiet > _QUIET_SECONDS and launches >= _QUIET_LAUNCHES

    def _has_enough(self, number: int, supply: Supply) -> bool:
        is_slow = self._now - self._first_sample[number] > self._patience
        return supply.has_all or (supply.has_few and is_slow)


def _launched(recording: Recording) -> int:
    return max((pulse.launched for pulse in recording.pulses.values()), default=0)
