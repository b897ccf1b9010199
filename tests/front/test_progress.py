"""A long run shows how far it has got, on a terminal only, and leaves no trace of that."""

import contextlib
import os
import subprocess
import sys

import pytest

from tests.support import BAD_TIMER

pty = pytest.importorskip("pty")
RUN = """
import sys
from xlalint.cli import main, progress
progress.SILENT_SECONDS = float(sys.argv[1])
sys.exit(main(["--no-cache", *sys.argv[2:]]))
"""
ERASE = "\r\x1b[K"


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", RUN, *arguments], stdout=subprocess.DEVNULL, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    return shown.decode()


def test_progress_is_shown_and_erased(workspace):
    workspace.write("a.py", BAD_TIMER)
    shown = on_a_terminal("0")
    assert shown.startswith(f"{ERASE}reading: 0 of 1 files")
    assert shown.endswith(ERASE)
    assert "\n" not in shown


def test_a_short_run_a_quiet_one_and_a_pipe_get_none(workspace):
    workspace.write("a.py", BAD_TIMER)
    assert on_a_terminal("3600") == on_a_terminal("0", "--quiet") == ""
    assert subprocess.run([sys.executable, "-c", RUN, "0"], capture_output=True).stderr == b""
