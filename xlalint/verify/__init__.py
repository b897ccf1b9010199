"""Replay findings on a device, and measure what they cost.

Each folder imports only those above it in this list, and `session` joins them:

- `probes`: the code that runs inside the user's program, and the records that it writes
- `plan`: what to run, in which interpreter, and where the probes go
- `assess`: from records to a verdict and a cost
- `run`: start the program, protect the user's files, and stop once `assess` has enough
- `render`: the table and the HTML page

Every lint run imports this module, so those load only when they are used.
"""

from __future__ import annotations

from collections.abc import Sequence

from xlalint.findings import Finding
from xlalint.verify.errors import CannotVerify
from xlalint.verify.request import VerifyRequest

__all__ = ["CannotVerify", "VerifyRequest", "summary", "verify_findings"]


def verify_findings(findings: Sequence[Finding], request: VerifyRequest) -> list[Finding]:
    """Return the findings, in order, each with its `verification`. Raises CannotVerify."""
    from xlalint.verify.session import VerifySession

    return VerifySession(findings, request).verify()


def summary(findings: Sequence[Finding], colour: bool = False) -> str:
    """The table of verdicts, largest cost first."""
    from xlalint.verify.render.table import render

    return render(findings, colour)
