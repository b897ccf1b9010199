"""The `xlalint` command."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Sequence

from xlalint.cli import streams
from xlalint.cli.arguments import parse_arguments
from xlalint.cli.run import Run
from xlalint.errors import UsageError, describe_crash
from xlalint.verify import CannotVerify

_TROUBLE = 2
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    streams.replace_closed()
    atexit.register(gc.freeze)  # spares Python a last scan of every tree
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except (UsageError, CannotVerify) as error:
        streams.say(f"xlalint: {error}")
    except OSError as error:
        name = f"{error.filename}: " if error.filename else ""
        streams.say(f"xlalint: {name}{error.strerror or error}")
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:  # Python's own status, 1, would read as "there are findings"
        streams.say(f"xlalint: internal error: {describe_crash(error)}")
    return _TROUBLE


def _dispatch(argv: Sequence[str]) -> int:
    arguments = parse_arguments(argv)
    if arguments.server:
        return _serve()
    if arguments.list_rules or arguments.explain is not None:
        from xlalint.report import pages as manual

        text = manual.rule_list() if arguments.list_rules else manual.explain(arguments.explain)
        streams.write_text(text)
        return 0
    return Run(arguments).execute()


def _serve() -> int:
    try:
        from xlalint.cli.server import serve
    except ModuleNotFoundError as error:
        raise UsageError(
            f"--server needs {error.name}: install xlalint with its `server` extra"
        ) from None
    serve()
    return 0
