"""All that choosing the entries asks of a file's text. Each answer is worked out once.

After an edit it asks again what it was asked before. If no answer differs, the choice stands.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from xlalint.models import python
from xlalint.models.runtime import Runtime
from xlalint.project.evidence import detector_for, mentioned
from xlalint.project.imports import EXTENDS_PATH
from xlalint.project.outline import Import, Outline
from xlalint.project.taint import CLEAN, Hops, Lead, Taint, Tainter
from xlalint.project.workspace import Workspace

T = TypeVar("T")
# Gives what was computed earlier from the same content under the same key, or computes it.
Memo = Callable[[Path, str, Callable[[], Any]], Any]

_RUNS = re.compile(r"\n(?:(?:for|while|with) |[\w.]+\(|if __name__)")
_KEPT_OUTLINES = 200


class Scanner:
    def __init__(self, workspace: Workspace, runtimes: Sequence[Runtime], memo: Memo) -> None:
        self.runtimes = runtimes
        self._workspace = workspace
        self._memo = memo
        # A clock also shows where there may be timers to count, on a device that is not known.
        self._triggers = {python.CLOCK}.union(*(one.evidence.triggers for one in runtimes))
        self._answers: dict[Path, dict[str, tuple[Any, Callable[[], Any]]]] = {}
        self.outline = functools.lru_cache(_KEPT_OUTLINES)(self._new_outline)
        self._tainter = functools.lru_cache(_KEPT_OUTLINES)(self._new_tainter)

    def leads(self, path: Path) -> list[str]:
        """The names of those that a file mentions."""
        return self._ask(path, "leads", self._find_leads, list)

    def mentions(self, path: Path, lead: Lead) -> bool:
        return lead.name in self.leads(path)

    def is_library_module(self, path: Path) -> bool:
        """One of a package, in which nothing happens until another file calls it."""
        if path.suffix != ".py" or "__init__.py" not in self._workspace.layout.listing(path.parent):
            return False
        text_of = self._workspace.text
        return not self._ask(path, "runs", lambda one: bool(_RUNS.search(text_of(one))), bool)

    def rules_out(self, path: Path, runtime: Runtime) -> bool:
        """Whether the file sets the runtime up so that nothing can be wrong, or picks another."""
        test, text_of = runtime.evidence.rules_out, self._workspace.text
        return self._ask(path, f"no {runtime.name}", lambda one: test(text_of(one)), bool)

    def imports(self, path: Path) -> list[Import]:
        # This decides what they lead to, so an edit must not change it unnoticed.
        self._ask(path, "extends", lambda one: EXTENDS_PATH in self._workspace.text(one), bool)
        return self._ask(path, "imports", lambda one: self.outline(one).imports, _as_imports)

    def taint(self, path: Path, lead: Lead, inherited: Hops) -> Taint:
        if not inherited and not self.mentions(path, lead):
            return CLEAN
        key = f"{lead.name} {sorted(inherited.items())}"
        return self._ask(
            path, key, lambda one: self._tainter(one, lead).taint(inherited), Taint._make
        )

    def cost(self, path: Path, inherited: Hops) -> int:
        """Its size in kilobytes, if it uses only names that are some way from a device."""

        def find(one: Path) -> int:
            text = self._workspace.text(one)
            for name, hops in sorted(inherited.items(), key=lambda pair: pair[1]):
                if _has_word(text, name):
                    return len(text) // 1000 + 1 if hops else 0
            return 0

        return self._ask(path, f"cost {sorted(inherited.items())}", find, int)

    def forget_outlines(self) -> None:
        self.outline.cache_clear()
        self._tainter.cache_clear()

    def answers_stand(self, edited: Path) -> bool:
        self.forget_outlines()
        before = self._answers.pop(edited, {})
        return all(ask_again() == answer for answer, ask_again in before.values())

    def _ask(
        self, path: Path, key: str, find: Callable[[Path], Any], typed: Callable[[Any], T]
    ) -> T:
        """`typed` restores what the cache has stored as plain data."""
        answers = self._answers.setdefault(path, {})
        if key not in answers:
            answer = typed(self._memo(path, key, lambda: find(path)))
            answers[key] = answer, functools.partial(self._ask, path, key, find, typed)
        found: T = answers[key][0]
        return found

    def _find_leads(self, path: Path) -> list[str]:
        text, options = self._workspace.text(path), self._workspace.options_for(path)
        triggers = (one for one in self._triggers if one.applies_to(text) and one.is_in(text))
        runtimes = (one for one in self.runtimes if mentioned(one, text, options))
        return [one.name for one in runtimes] + sorted(one.name for one in triggers)

    def _new_outline(self, path: Path) -> Outline:
        return Outline(self._workspace.text(path))

    def _new_tainter(self, path: Path, lead: Lead) -> Tainter:
        outline, options = self.outline(path), self._workspace.options_for(path)
        detector = detector_for(lead, outline, options) if self.mentions(path, lead) else None
        return Tainter(outline, detector, lead, is_package=path.stem == "__init__")


def _as_imports(stored: list[Any]) -> list[Import]:
    if all(isinstance(one, Import) for one in stored):
        return stored
    return [Import(level, module, tuple(map(tuple, names))) for level, module, names in stored]


def _has_word(text: str, word: str) -> bool:
    """Quicker than a pattern that starts with `\\b`, which cannot skip ahead."""
    at = text.find(word)
    while at >= 0:
        around = text[at - 1 : at] + text[at + len(word) : at + len(word) + 1]
        if not any(one.isalnum() or one == "_" for one in around):
            return True
        at = text.find(word, at + 1)
    return False
