"""Run the command in `sys.argv`, in the view that the file named before it describes."""

import os
import subprocess
import sys
from pathlib import Path

from . import kernel, processes
from .caches import keep_new_entries
from .messages import OverlayOutcome, OverlayRequest
from .view import View

_NO_VIEW = 125


def main() -> int:
    request_file, *command = sys.argv[1:]
    os.environ["XLALINT_VERIFY_REAPER"] = str(os.getpid())  # so the command knows its own process
    if not request_file:
        return processes.run(command, None)
    request = OverlayRequest.read(Path(request_file))
    try:
        kernel.enter_user_namespace()
        view = View(request)
        OverlayOutcome(read_only=view.read_only, hidden=view.hidden).write(Path(request.outcome))
        status = processes.run(command, view.enter)
    except OSError as error:
        refusal = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
    except subprocess.SubprocessError:
        refusal = "the root folder cannot be changed"
    else:
        keep_new_entries(view, request, os.environ)
        return status
    OverlayOutcome(refusal=refusal).write(Path(request.outcome))
    return _NO_VIEW
