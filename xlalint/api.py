"""The library call."""

from __future__ import annotations

import os
from collections.abc import Iterable

from xlalint.check.baselines import Baselines
from xlalint.check.run import Linter
from xlalint.errors import InternalError
from xlalint.findings import Finding
from xlalint.policy.settings.model import Flags
from xlalint.policy.settings.selection import Selection, code_prefixes, runtime_names
from xlalint.source.discovery import absolute


def lint(
    *paths: str | os.PathLike[str],
    select: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    assume_xla: bool | None = None,
    config: str | os.PathLike[str] | None = None,
    isolated: bool = False,
    runtimes: Iterable[str] | None = None,
) -> list[Finding]:
    """Return the findings that `xlalint PATH...` would print, in the same order.

    The keywords mean what the flags of the same names do. Settings files, suppression comments
    and a configured baseline apply. Nothing is run, and nothing is written, not even a cache.

    Raises UsageError for a missing path, an unknown code or runtime, or a bad settings or baseline
    file, and InternalError, once the other files are checked, if xlalint itself failed on one.
    """
    selection = Selection(
        select=None if select is None else _codes(select, "select"), ignore=_codes(ignore, "ignore")
    )
    flags = Flags(
        config=None if config is None else absolute(config),
        isolated=isolated,
        selection=selection,
        assume_xla=assume_xla,
        runtimes=None if runtimes is None else runtime_names(_listed(runtimes), "runtimes"),
    )
    linter = Linter(flags)
    try:
        results = Baselines(linter).subtract(linter.check(linter.discover(paths or ["."])))
    finally:
        linter.close()
    if results.crashes:
        raise InternalError(results.describe_crashes(), results.findings)
    return results.findings


def _codes(codes: Iterable[str], keyword: str) -> tuple[str, ...]:
    return code_prefixes(_listed(codes), keyword)


def _listed(words: Iterable[str]) -> Iterable[str]:
    return [words] if isinstance(words, str) else words
