"""Relate traced work to the statement that a fix is about."""

from __future__ import annotations

from collections.abc import Iterable

from xlalint.analysis.facts import Op
from xlalint.source.tree import Site


def is_traced_by(site: Site, work: Iterable[Op]) -> bool:
    """Whether the site's statement traced some of the work, itself or through a call."""
    return any(
        each.statement is site.statement
        for one in work
        for each in (one.place.site, *(call.site for call in one.place.calls))
    )
