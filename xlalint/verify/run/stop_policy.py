"""Decide when a running program has given all the samples that are worth waiting for.

With no new sample for this long, not counting time spent compiling, the program is stopped:

- every finding is confirmed: 3 seconds and 30 launches, or else 1/15 of the time limit
- every finding is reached, and one shows no problem: 1/15 of the limit
- some are reached: 1/30 of the limit and 100 launches, or else 1/5 of the limit
- none is reached: the whole limit
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from xlalint.verify.assess.recording import Recording
from xlalint.verify.probes.protocol import Sample
from xlalint.verify.run.sampling import SamplingStatus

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
_REST_FACTOR = 20  # assessing many passes takes time, on cores that the program is being timed on


class StopPolicy:
    """The verifier decides for all ranks at once, so none stops while another waits for it."""

    def __init__(
        self,
        wanted: Iterable[int],
        measure: Callable[[Recording, int], SamplingStatus],
        stop_sampling: Callable[[int], None],
        time_limit: float,
    ) -> None:
        self._statuses = dict.fromkeys(wanted, SamplingStatus())
        self._measure, self._stop_sampling = measure, stop_sampling
        self._base_wait = max(time_limit * _SHARE_OF_LIMIT, _QUIET_SECONDS)
        self._first_sample: dict[int, float] = {}
        self._observed: dict[int, int] = {}
        self._done: set[int] = set()
        self._now = self._next_look = self._quiet = 0.0
        self._launched_at_last_sample = 0
        self._satisfied_at: float | None = None

    @property
    def reached(self) -> int:
        return len(self._first_sample)

    @property
    def wanted(self) -> int:
        return len(self._statuses)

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
                    if not self._statuses[number].is_undecided:
                        self._stop_sampling(number)
        if self._satisfied_at is None or now - self._satisfied_at < linger:
            return False
        if any(status.is_undecided for status in self._statuses.values()):
            return True  # its samples would go on coming, and none has a cost to be timed
        is_draining = recording.unreported or any(
            heartbeat.unfinished for heartbeat in recording.heartbeats.values()
        )
        return not is_draining or now - self._satisfied_at > _DRAIN_SECONDS

    def _look(self, recording: Recording) -> None:
        for number, before in self._statuses.items():
            observations = len(recording.observations.get(number, ()))
            if number in self._done or observations == self._observed.get(number, 0):
                continue
            self._observed[number] = observations
            status = self._statuses[number] = self._measure(recording, number)
            if status.useful:
                self._first_sample.setdefault(number, self._now)
            if status.useful != before.useful:
                self._quiet, self._launched_at_last_sample = 0.0, _launched(recording)
            if status.has_all and recording.on_every_rank(recording.of(number, Sample)):
                self._done.add(number)
                self._stop_sampling(number)

    def _is_satisfied(self, recording: Recording) -> bool:
        statuses = {n: s for n, s in self._statuses.items() if n not in recording.probe_failures}
        if not statuses:
            return True
        if not self._first_sample:
            return False
        quiet, launches = self._quiet, _launched(recording) - self._launched_at_last_sample
        is_undecided = any(status.is_undecided for status in statuses.values())
        if not all(number in self._first_sample for number in statuses):
            factor = 1 if launches >= _UNREACHED_LAUNCHES else _SILENT_FACTOR_IF_UNREACHED
            return quiet > self._base_wait * max(factor, _SILENT_FACTOR if is_undecided else 1)
        if quiet > self._base_wait * _SILENT_FACTOR:
            return True
        if is_undecided:
            return False
        if all(self._has_enough(number, status) for number, status in statuses.items()):
            samples = (recording.of(number, Sample) for number in statuses)
            if all(map(recording.on_every_rank, samples)):
                return True
            # A line may be for some ranks alone, but a rank with no launch yet is still starting.
            working = sum(heartbeat.launched > 0 for heartbeat in recording.heartbeats.values())
            return quiet > _STRAGGLER_SECONDS and working >= recording.processes
        return quiet > _QUIET_SECONDS and launches >= _QUIET_LAUNCHES

    def _has_enough(self, number: int, status: SamplingStatus) -> bool:
        is_slow = self._now - self._first_sample[number] > self._base_wait
        return status.has_all or (status.has_few and is_slow)


def _launched(recording: Recording) -> int:
    return max((heartbeat.launched for heartbeat in recording.heartbeats.values()), default=0)
