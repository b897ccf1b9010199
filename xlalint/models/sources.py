"""What text must hold before an XLA tensor or a barrier can start there."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

from xlalint.models import catalog, frameworks
from xlalint.models.api import Effect
from xlalint.options import AnalysisOptions
from xlalint.runtimes.torch_xla import table as torch_xla

# Each import as its level, its module, and its names with what they are bound to.
Imports = Iterable[tuple[int, str, tuple[tuple[str, str], ...]]]

_GIVE_DEVICE = (Effect.DEVICE, Effect.DEVICES, Effect.DEVICE_LOADER, Effect.WRAP_NETWORK)
# These mean torch_xla only when they are taken from it.
COMMON_WORDS = frozenset(
    {"device", "devices", "sync", "step", "compile", "wait", "barrier", "DataParallel"}
)
_FRAMEWORKS = frozenset(
    {"Accelerator", "PartialState", "Trainer", "Seq2SeqTrainer", "TrainingArguments", "Fabric"}
    | {"LightningModule", "Callback", "TrainerCallback", "ignite", "idist"}
)
_IMPORTED = re.compile(r"\b(import +([\w.]+( +as +\w+)? *, *)*|from +)torch_xla\b")
_NAMED = re.compile(r"""["']xla(?:["':]|_fsdp)|XLA\w*Strategy""")
_TESTED = re.compile(
    r"""(?:[=!]=|\bin\b[^\n:=]{0,80}?|startswith\()\s*["']xla|["']xla["'] +(?:not +)?in\b"""
    # Among other names of devices, it is one of the choices and not the choice.
    r"""|["'](?:cuda|mps|xpu|npu|meta)["'],\s*["']xla|["']xla["'],\s*["'](?:cuda|mps|xpu|npu|meta)"""
)
# A barrier in code for any device says nothing of which it is on.
_JUST_IN_CASE = re.compile(r"if XLA_AVAILABLE:\s*[\w.]+\(\)")
_ANY_DEVICE = re.compile(r"device|\.to\(")


@functools.cache
def _api_words(*effects: Effect) -> frozenset[str]:
    table = torch_xla.TABLE
    return frozenset(_last_names(name for name, api in table.items() if api.effect in effects))


def _last_names(dotted: Iterable[str]) -> set[str]:
    return {name.rpartition(".")[2] for name in dotted}


def _names_device(text: str) -> bool:
    if ("xla" in text or "XLA" in text) and _NAMED.search(text):
        return True
    # Only Lightning turns this word into a device.
    return (("'tpu'" in text or '"tpu"' in text) and "accelerator" in text) or "tpu_cores=" in text


@functools.lru_cache(64)
def imports_torch_xla(text: str) -> bool:
    return torch_xla.PACKAGE in text and bool(_IMPORTED.search(text))


def mentioned(text: str, options: AnalysisOptions) -> bool:
    """A quick first test, for every file of a project."""
    if torch_xla.PACKAGE in text or _names_device(text):
        return True
    if options.assume_xla and (
        _ANY_DEVICE.search(text) or any(name in text for name in _FRAMEWORKS)
    ):
        return True
    return any(word in text for word in _last_names(catalog.declared(options)))


class Detector:
    """Tests for the pieces of one file, by their text and their words."""

    def __init__(self, imports: Imports, options: AnalysisOptions) -> None:
        self._assume_xla = options.assume_xla
        self._imported = [pair for _, _, names in imports for pair in names]
        self._from_xla = [
            pair
            for _, module, names in imports
            if module.partition(".")[0] == torch_xla.PACKAGE
            for pair in names
        ]
        self.aliases = {alias for _, alias in self._from_xla} - {"*"}
        in_use = _FRAMEWORKS if options.assume_xla or self._from_xla else frozenset()
        self._device = self._spellings(
            _api_words(*_GIVE_DEVICE) | frameworks.GIVE_DEVICE,
            _last_names(options.devices) | in_use,
        )
        self._steps = self._spellings(
            _api_words(Effect.BARRIER, Effect.COMPILE) | torch_xla.TELLTALES,
            _last_names(catalog.declared(options)),
        )

    def _spellings(self, api: frozenset[str], more: set[str]) -> tuple[set[str], re.Pattern[str]]:
        """The words that are enough alone, and a pattern for those that need their module."""
        alone = more | (api if ("*", "*") in self._from_xla else api - COMMON_WORDS)
        alone |= {alias for name, alias in self._imported if name in alone}
        alone |= {alias for name, alias in self._from_xla if name in api}
        modules = "|".join(map(re.escape, {torch_xla.PACKAGE, *self.aliases}))
        return alone, re.compile(rf"\b(?:{modules})(?:\.\w+)*\.(?:{'|'.join(api)})\b")

    def gives_device(self, text: str, words: frozenset[str]) -> bool:
        alone, qualified = self._device
        if not words.isdisjoint(alone) or (
            not words.isdisjoint(self.aliases) and qualified.search(text)
        ):
            return True
        return _names_device(text) and _names_device(_TESTED.sub("", text))

    def works_with_xla(self, text: str, words: frozenset[str]) -> bool:
        alone, qualified = self._steps
        if _JUST_IN_CASE.search(text):
            text = _JUST_IN_CASE.sub("", text)
            words = frozenset(word for word in words if word in text)
        if not words.isdisjoint(alone) or (self._assume_xla and _ANY_DEVICE.search(text)):
            return True
        return bool(
            _names_device(text) or (not words.isdisjoint(self.aliases) and qualified.search(text))
        )
