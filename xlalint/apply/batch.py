"""Choose fixes that can be made together, since all were worked out from the same text.

A barrier that one fix adds or removes can make another needless, however far apart their edits
are. So a batch has one rule in each file, and only fixes that do not bear on each other.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xlalint.apply.bearing import FixesAhead
from xlalint.apply.draft import Draft
from xlalint.apply.splice import CannotEdit, apply_edits
from xlalint.check.run import Linter
from xlalint.findings import Edit, Finding, Fix
from xlalint.source.anchors import scope_finder
from xlalint.source.paths import display_path
from xlalint.source.text import SourceError

_Scope = tuple[Path, str]


class Offer(NamedTuple):
    origin: Finding  # as it was first reported
    finding: Finding  # as it is now
    fix: Fix


@dataclass
class Batch:
    """Its dicts are by the finding as it was first reported, or by the file."""

    chosen: dict[Finding, Finding] = field(default_factory=dict)
    refused: dict[Finding, str] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)
    data: dict[Path, bytes] = field(default_factory=dict)


def choose_batch(
    offers: Iterable[Offer],
    suspects: Sequence[set[Finding]],
    linter: Linter,
    draft: Draft,
    editable: Collection[Path],
) -> Batch:
    """Each set of `suspects` has failed together, so no more than half of it is taken."""
    queue, refused = _in_turn(list(offers), linter), {}
    for offer, _ in queue:
        if outside := [
            edit.span.path for edit in offer.fix.edits if edit.span.path not in editable
        ]:
            where = display_path(min(outside))
            refused[offer.origin] = f"the fix is in {where}, which was not named"
    while True:
        choice = _Choice(suspects)
        for offer, scope in queue:
            if offer.origin not in refused:
                choice.consider(offer, scope)
        edits = list(_distinct_edits(choice.offers))
        try:
            data = _applied(edits, draft)
        except CannotEdit:
            refused.update(_damaging(choice.offers, draft))
        else:
            chosen = {offer.origin: offer.finding for offer in choice.offers}
            return Batch(chosen, refused, edits, data)


def _in_turn(offers: list[Offer], linter: Linter) -> list[tuple[Offer, _Scope]]:
    """The first of each function, then the second of each, and so on."""
    scope_at = scope_finder(linter.source)
    seen: Counter[_Scope] = Counter()
    ranked = []
    for offer in offers:
        scope = offer.finding.span.path, scope_at(offer.finding.span)
        ranked.append((seen[scope], offer, scope))
        seen[scope] += 1
    return [(offer, scope) for _, offer, scope in sorted(ranked, key=lambda each: each[0])]


class _Choice:
    def __init__(self, suspects: Sequence[set[Finding]]) -> None:
        self.offers: list[Offer] = []
        self._edits: dict[Path, dict[Edit, None]] = {}
        self._ahead = FixesAhead()
        self._codes: dict[Path, str] = {}
        self._scopes: set[_Scope] = set()
        self._suspects = suspects
        self._taken: Counter[int] = Counter()  # of each set of suspects
        self._full: set[Path] = set()  # more fixes there would only hide which is to blame

    def consider(self, offer: Offer, scope: _Scope) -> None:
        code, fix = offer.finding.code, offer.fix
        involved = {offer.finding.span.path, *(edit.span.path for edit in fix.edits)}
        if any(self._codes.get(path, code) != code for path in involved):
            return
        must_wait = (
            offer.finding.span.path in self._full
            or self._ahead.bear_on(fix, if_unknown=scope in self._scopes)
            or any(_collides(edit, self._edits.get(edit.span.path, ())) for edit in fix.edits)
        )
        self._ahead.add(fix)
        if not must_wait:
            self._codes.update(dict.fromkeys(involved, code))
            self._scopes.add(scope)
            self._take(offer)

    def _take(self, offer: Offer) -> None:
        self.offers.append(offer)
        for edit in offer.fix.edits:
            self._edits.setdefault(edit.span.path, {})[edit] = None
        for number, group in enumerate(self._suspects):
            if offer.origin in group:
                self._taken[number] += 1
                if self._taken[number] == len(group) // 2:
                    self._full.update(one.span.path for one in group)


def _collides(edit: Edit, others: Collection[Edit]) -> bool:
    """Edits that only touch collide too, since their order would be a guess."""
    span = edit.span
    return edit not in others and any(
        other.span.cell == span.cell
        and other.span.start <= span.end
        and span.start <= other.span.end
        for other in others
    )


def _distinct_edits(offers: Iterable[Offer]) -> Iterable[Edit]:
    return dict.fromkeys(edit for offer in offers for edit in offer.fix.edits)


def _applied(edits: Iterable[Edit], draft: Draft) -> dict[Path, bytes]:
    """Raises CannotEdit."""
    by_file: dict[Path, list[Edit]] = {}
    for edit in edits:
        by_file.setdefault(edit.span.path, []).append(edit)
    try:
        return {path: apply_edits(path, draft.read(path), own) for path, own in by_file.items()}
    except SourceError as error:
        raise CannotEdit(str(error)) from None


def _damaging(offers: Iterable[Offer], draft: Draft) -> Iterator[tuple[Finding, str]]:
    """Those that cannot be added to the ones before them. Each costs a parse of its files."""
    sound: list[Offer] = []
    for offer in offers:
        paths = {edit.span.path for edit in offer.fix.edits}
        try:
            _applied(
                (one for one in _distinct_edits([*sound, offer]) if one.span.path in paths), draft
            )
        except CannotEdit as error:
            yield offer.origin, str(error)
        else:
            sound.append(offer)
