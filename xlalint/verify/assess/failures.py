"""Find the program's own traceback in its output."""

from __future__ import annotations

import re

from xlalint.verify.probes.protocol import PACKAGE

_TAIL_LINES = 14
_TRACEBACK = "Traceback (most recent call last):"
_FRAME = re.compile(r'\s+File "(?P<path>[^"]*)", line \d+')
_OUR_FRAME = re.compile(rf"{PACKAGE}|<xlalint>|<frozen runpy>|/runpy\.py$|<frozen importlib")

# A launcher runs its ranks in a process pool, and `torchrun` has an error of its own.
_RANK_DIED = "BrokenProcessPool"
_RANK_RAISED = "_RemoteTraceback"
_WORKER_FAILED = "ChildFailedError"


def traceback_tail(output: str) -> list[str]:
    """The end of the output, without the frames that probing has added."""
    lines = output.splitlines()
    starts = [index for index, line in enumerate(lines) if line.endswith(_TRACEBACK)]
    if starts:
        lines = _first_failure(lines, starts)
    kept, in_our_frame = [], False
    for line in lines:
        if frame := _FRAME.match(line):
            in_our_frame = bool(_OUR_FRAME.search(frame["path"]))
        elif not line.startswith("    "):
            in_our_frame = False
        if not in_our_frame and line.strip():
            kept.append(line.rstrip()[:300])
    return kept[-_TAIL_LINES:]


def _first_failure(lines: list[str], starts: list[int]) -> list[str]:
    """A launcher's own traceback follows that of the rank which failed, and says less."""
    text = "\n".join(lines)
    if _RANK_DIED in text and _RANK_RAISED not in text and starts[0]:
        return lines[: starts[0]]  # a rank died in native code, and said why before that
    from_launcher = _RANK_RAISED in text or _WORKER_FAILED in text
    start = starts[0] if from_launcher else starts[-1]
    prefix = lines[start].removesuffix(_TRACEBACK)  # torchrun's `[rank0]: `
    block = [line.removeprefix(prefix) for line in lines[start:] if line.startswith(prefix)]
    error = next((i for i, line in enumerate(block) if i and not line.startswith(" ")), len(block))
    message: list[str] = []
    for line in block[error : error + 3]:
        if not line.strip() or line == '"""' or (message and from_launcher):
            break
        message.append(line)
    return block[:error] + message
