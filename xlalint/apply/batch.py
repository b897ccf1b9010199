"""Choose fixes that can be made together, since all were worked out from the same text."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from xlalint.apply.draft import Draft
from xlalint.apply.splice import CannotEdit, apply_edits
from xlalint.check.run import Linter
from xlalint.findings import Edit, Finding, Fix
from xlalint.source.anchors import anchor_finder
from xlalint.source.paths import display_path
from xlalint.source.text import SourceError


class Batch:
    def __init__(self, linter: Linter, draft: Draft, editable: Collection[Path]) -> None:
        self._anchor_at = anchor_finder(linter.source)
        self._scopes: set[tuple[Path, str]] = set()
        self._draft = draft
        self._editable = editable
        self._edits: dict[Path, list[Edit]] = {}
        self._codes: dict[Path, str] = {}
        self.data: dict[Path, bytes] = {}

    @property
    def edits(self) -> list[Edit]:
        return [edit for edits in self._edits.values() for edit in edits]

    def offer(self, finding: Finding, fix: Fix) -> bool:
        """Returns False if it has to wait for a later batch. Raises CannotEdit."""
        edited = sorted({edit.span.path for edit in fix.edits})
        if outside := [path for path in edited if path not in self._editable]:
            raise CannotEdit(f"the fix is in {display_path(outside[0])}, which was not named")
        # A barrier that one fix adds or removes can make another needless, however far apart
        # their edits are. So a batch has one rule in each file, and one fix in each function.
        involved = {finding.span.path, *edited}
        if any(self._codes.get(path, finding.code) != finding.code for path in involved):
            return False
        scope = (finding.span.path, self._anchor_at(finding.span).scope)
        if scope in self._scopes:
            return False
        edits = {}
        for path in edited:
            earlier = self._edits.get(path, [])
            new = [edit for edit in fix.edits if edit.span.path == path and edit not in earlier]
            if any(_collides(edit, earlier) for edit in new):
                return False
            edits[path] = earlier + new
        try:
            data = {path: apply_edits(path, self._draft.read(path), edits[path]) for path in edited}
        except SourceError as error:
            raise CannotEdit(str(error)) from None
        self.data.update(data)
        self._edits.update(edits)
        self._codes.update(dict.fromkeys(involved, finding.code))
        self._scopes.add(scope)
        return True


def _collides(edit: Edit, others: Iterable[Edit]) -> bool:
    """Edits that only touch collide too, since their order would be a guess."""
    span = edit.span
    return any(
        other.span.cell == span.cell
        and other.span.start <= span.end
        and span.start <= other.span.end
        for other in others
    )
