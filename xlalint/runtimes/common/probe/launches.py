"""Find out when each launch finishes, by asking from the side."""

from __future__ import annotations

import atexit
import threading
from collections import deque
from collections.abc import Callable
from time import sleep, time

# None if that can no longer be asked, as of a result that was donated to a later launch.
IsDone = Callable[[], "bool | None"]

_POLL_SECONDS = 0.0005
_MOST_AHEAD = 32  # launches, after which the host is held back
_MAX_UNREPORTED = 100_000


class LaunchQueue:
    """The device runs its launches in order."""

    def __init__(self) -> None:
        self.launched = 0
        self.is_launching = False  # so a result that has gone may be the next launch's input
        self.is_paused = False
        self._running: deque[tuple[float, IsDone]] = deque()
        self._done: deque[tuple[float, float]] = deque(maxlen=_MAX_UNREPORTED)
        self._free_at = 0.0
        self._lock = threading.RLock()
        self._has_work = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_closed = False

    def add(self, queued: float, is_done: IsDone) -> None:
        with self._lock:
            self._running.append((queued, is_done))
            self.launched += 1
        if self.unfinished() and not self._is_closed:
            self._has_work.set()
            if self._thread is None:
                self._thread = threading.Thread(target=self._watch, name="xlalint", daemon=True)
                self._thread.start()
                atexit.register(self._close, self._thread)

    def add_finished(self, queued: float, finished: float) -> None:
        with self._lock:
            self._done.append((queued, finished))
            self.launched += 1

    def pause(self, is_paused: bool) -> None:
        """Ask the device nothing for now."""
        with self._lock:
            self.is_paused = is_paused

    def unfinished(self) -> int:
        with self._lock:
            if not self.is_paused and (done := self._count_done()):
                self._finish(done)
            return len(self._running)

    def wait(self) -> None:
        while self.unfinished() and not (self.is_paused or self.is_launching):
            sleep(_POLL_SECONDS / 10)

    def new_executions(self) -> list[tuple[float, float]]:
        with self._lock:
            found = [*self._done]
            self._done.clear()
        return found

    def _count_done(self) -> int:
        done = 0
        for count, (_, is_done) in enumerate(self._running, 1):
            if (state := is_done()) is False:
                break
            later = len(self._running) - count
            if state or later >= _MOST_AHEAD or not (later or self.is_launching):
                done = count
        return done

    def _finish(self, count: int) -> None:
        """Launches that are seen to end together share the time evenly."""
        now = time()
        for left in range(count, 0, -1):
            queued, _ = self._running.popleft()
            began = max(queued, self._free_at)
            self._free_at = began + (now - began) / left
            self._done.append((queued, self._free_at))

    def _watch(self) -> None:
        while self._has_work.wait() and not self._is_closed:
            self._has_work.clear()
            while not self._is_closed and self.unfinished():
                sleep(_POLL_SECONDS)
            if self._is_closed:
                return

    def _close(self, thread: threading.Thread) -> None:
        """A thread that is inside the runtime as Python exits would abort the process."""
        self._is_closed = True
        self._has_work.set()
        thread.join()
