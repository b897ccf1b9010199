"""Run the command in `sys.argv`, in the view that the file named before it describes."""

import os
import subprocess
import sys
from pathlib import Path

from . import kernel, processes
from .caches import keep_new_entries
from .settings import Outcome, Settings
from .view import View

_NO_VIEW = 125


def main() -> int:
    settings_file, *command = sys.argv[1:]
    os.environ["XLALINT_VERIFY_KEEPER"] = str(os.getpid())  # so the command knows its own process
    if not settings_file:
        return processes.run(command, None)
    settings = Settings.read(Path(settings_file))
    try:
        kernel.enter_user_namespace()
        view = View(settings)
        Outcome(read_only=view.read_only, hidden=view.hidden).write(Path(settings.outcome))
        status = processes.run(command, view.enter)
    except OSError as error:
        refusal = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
    except subprocess.SubprocessError:
        refusal = "the root folder cannot be changed"
    else:
        keep_new_entries(view, settings, os.environ)
        return status
    Outcome(refusal=refusal).write(Path(settings.outcome))
    return _NO_VIEW
