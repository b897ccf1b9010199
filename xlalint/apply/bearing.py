"""Tell whether a fix has to wait, because one ahead of it may alter it or make it needless."""

from __future__ import annotations

import re
from pathlib import Path

from xlalint.findings import Fix
from xlalint.fix.footprint import meet

_IMPORT = re.compile(r"\bimport ")


class FixesAhead:
    """Those whose turn comes first, whether they are made in this round or wait themselves."""

    def __init__(self) -> None:
        self._by_file: dict[Path, list[Fix]] = {}
        self._with_new_import: set[Path] = set()

    def add(self, fix: Fix) -> None:
        for path in _edited(fix):
            self._by_file.setdefault(path, []).append(fix)
        imports = (edit for edit in fix.edits if _IMPORT.search(edit.content))
        self._with_new_import.update(edit.span.path for edit in imports)

    def bear_on(self, fix: Fix, *, if_unknown: bool) -> bool:
        """`if_unknown` is the answer where their footprints cannot be compared."""
        footprints = fix._footprints
        # A later fix would use the new import, and an import of its own might clash with it.
        if if_unknown and not (footprints and self._with_new_import.isdisjoint(_edited(fix))):
            return True
        for ours in footprints:
            paths = (ours.files | _edited(fix)) & self._by_file.keys()
            for other in (other for path in paths for other in self._by_file[path]):
                theirs = [one for one in other._footprints if one.walk == ours.walk]
                if any(meet(ours, one) for one in theirs) if theirs else if_unknown:
                    return True
        return False


def _edited(fix: Fix) -> set[Path]:
    return {edit.span.path for edit in fix.edits}
