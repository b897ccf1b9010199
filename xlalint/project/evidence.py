"""Look in text for the evidence that a runtime's tensors or barriers may start there."""

from __future__ import annotations

import re
from collections.abc import Iterable, Set

from xlalint.models import catalog, guesses
from xlalint.models.runtime import Runtime, Trigger
from xlalint.options import AnalysisOptions
from xlalint.project.outline import Import, Outline

_ANY_DEVICE = re.compile(r"device|\.to\(")


def _last_names(dotted: Iterable[str]) -> set[str]:
    return {name.rpartition(".")[2] for name in dotted}


def mentioned(runtime: Runtime, text: str, options: AnalysisOptions) -> bool:
    """A quick first test, for every file of a project."""
    evidence = runtime.evidence
    if evidence.triggers:
        return evidence.is_imported(text)
    if evidence.package in text or evidence.names_device(text):
        return True
    if evidence.is_assumed(options) and (
        _ANY_DEVICE.search(text) or any(name in text for name in evidence.frameworks)
    ):
        return True
    return any(word in text for word in _last_names(catalog.active(options)))


class Detector:
    """Tests for the definitions of one file, by their text and their words. This one finds none."""

    aliases: Set[str] = frozenset()  # what the file has imported that leads to the device

    def is_origin(self, text: str, words: frozenset[str]) -> bool:
        """Whether the code that uses this one, in any file, may have a finding."""
        return False

    def works_with_device(self, text: str, words: frozenset[str]) -> bool:
        """The same, for the code in its own file alone."""
        return False


def detector_for(lead: Runtime | Trigger, outline: Outline, options: AnalysisOptions) -> Detector:
    if isinstance(lead, Trigger):
        return TriggerDetector(lead, outline.imports)
    if lead.evidence.triggers:
        return LibraryDetector(lead, outline)
    return DeviceDetector(lead, outline.imports, options)


class TriggerDetector(Detector):
    def __init__(self, trigger: Trigger, imports: list[Import]) -> None:
        self._search = trigger.is_in
        pairs = (
            (f"{one.module}.{name}(", alias) for one in imports for name, alias in one.names if name
        )
        self.aliases = {alias for call, alias in pairs if self._search(call)}

    def is_origin(self, text: str, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.aliases) or self._search(text)


class LibraryDetector(Detector):
    """For a runtime that has triggers: any use of it."""

    def __init__(self, runtime: Runtime, outline: Outline) -> None:
        evidence = runtime.evidence
        self._is_in = evidence.is_imported
        # In such a file, the analysis takes a device that is chosen at run time to be this one.
        self._takes_any_device = any(
            f"{evidence.package}.{call}(" in outline.text for call in evidence.own_calls
        )
        pairs = (
            (f"import {one.module}.{name}", alias)
            for one in outline.imports
            for name, alias in one.names
        )
        self.aliases = {alias for statement, alias in pairs if self._is_in(statement)}

    def is_origin(self, text: str, words: frozenset[str]) -> bool:
        return "*" in self.aliases or not words.isdisjoint(self.aliases) or self._is_in(text)

    def works_with_device(self, text: str, words: frozenset[str]) -> bool:
        """An import may switch the device on for the whole file. A string that names it cannot."""
        return bool(self.aliases) or (self._takes_any_device and bool(_ANY_DEVICE.search(text)))


class DeviceDetector(Detector):
    def __init__(self, runtime: Runtime, imports: list[Import], options: AnalysisOptions) -> None:
        self._runtime = runtime
        evidence = self._evidence = runtime.evidence
        self._is_assumed = evidence.is_assumed(options)
        self._imported = [pair for one in imports for pair in one.names]
        self._from_runtime = [
            pair
            for one in imports
            if one.module.partition(".")[0] == evidence.package
            for pair in one.names
        ]
        self.aliases = {alias for _, alias in self._from_runtime} - {"*"}
        in_use = evidence.frameworks if self._is_assumed or self._from_runtime else frozenset()
        self._device = self._spellings(evidence.device_calls, _last_names(options.devices) | in_use)
        self._steps = self._spellings(evidence.step_calls, _last_names(catalog.active(options)))

    def _spellings(self, api: frozenset[str], more: set[str]) -> tuple[set[str], re.Pattern[str]]:
        """The words that are enough alone, and a pattern for those that need their module."""
        has_all = ("*", "*") in self._from_runtime
        alone = more | (api if has_all else api - self._evidence.common_words)
        alone |= {alias for name, alias in self._imported if name in alone}
        alone |= {alias for name, alias in self._from_runtime if name in api}
        modules = "|".join(map(re.escape, {self._evidence.package, *self.aliases}))
        return alone, re.compile(rf"\b(?:{modules})(?:\.\w+)*\.(?:{'|'.join(api)})\b")

    def _calls(
        self, spellings: tuple[set[str], re.Pattern[str]], text: str, words: frozenset[str]
    ) -> bool:
        alone, qualified = spellings
        has_module = not words.isdisjoint(self.aliases)
        return not words.isdisjoint(alone) or (has_module and bool(qualified.search(text)))

    def is_origin(self, text: str, words: frozenset[str]) -> bool:
        names_device, comparisons = self._evidence.names_device, self._evidence.comparisons
        return self._calls(self._device, text, words) or (
            names_device(text) and names_device(comparisons.sub("", text))
        )

    def works_with_device(self, text: str, words: frozenset[str]) -> bool:
        if (rest := guesses.without_portable_calls(self._runtime, text)) != text:
            text, words = rest, frozenset(word for word in words if word in rest)
        return (
            self._calls(self._steps, text, words)
            or (self._is_assumed and bool(_ANY_DEVICE.search(text)))
            or self._evidence.names_device(text)
        )
