"""Run a command, and leave none of its processes behind.

A process group is not enough: torchrun gives each worker a session of its own. The reaper adopts
every orphan below it, and ends them all when the command exits or its own stdin closes, which
happens even if xlalint is killed.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.02
# multiprocessing's tracker removes the dead's shared memory and then exits, if it is given time.
_TRACKER_SECONDS = 2.0
_CANNOT_RUN = 127


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parent = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(folder.name))
    found = [os.getpid()]
    for pid in found:
        found += children.get(pid, [])
    return found[1:]


def _end_descendants() -> None:
    spare_tracker_until = time.monotonic() + _TRACKER_SECONDS
    while True:
        for pid in _descendants():
            with contextlib.suppress(OSError):
                is_tracker = b".resource_tracker" in Path(f"/proc/{pid}/cmdline").read_bytes()
                if not is_tracker or time.monotonic() > spare_tracker_until:
                    # Not SIGTERM: a training job takes that for preemption, and saves its state.
                    os.kill(pid, signal.SIGKILL)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        time.sleep(_POLL_SECONDS)


def run(command: list[str], before_start: Callable[[], None] | None) -> int:
    """Returns the exit status, as a shell gives it."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        program = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=before_start
        )
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return _CANNOT_RUN
    try:
        while program.poll() is None and not select.select([0], [], [], _POLL_SECONDS)[0]:
            pass
    finally:
        _end_descendants()
    status = program.returncode or 0
    return status if status >= 0 else 128 - status
