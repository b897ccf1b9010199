"""Decide which settings apply to a file: the nearest settings file, then the flags."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from xlalint.errors import UsageError
from xlalint.policy.settings.files import read_settings, settings_in
from xlalint.policy.settings.model import Flags, Settings
from xlalint.policy.settings.patterns import PathPatterns
from xlalint.policy.settings.schema import settings_from
from xlalint.policy.settings.selection import Selection
from xlalint.source.paths import display_path

# A comment may be for a runtime that this one run leaves out.
_NO_UNUSED_SUPPRESSIONS = Selection(ignore=("XLA004",))


class SettingsResolver:
    """Each method raises UsageError if a settings file is bad."""

    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._by_folder: dict[Path, Settings] = {}
        self._search = flags.config is None and not flags.isolated
        named = read_settings(flags.config) if flags.config else settings_from({}, Path.cwd(), "")
        if named is None:
            assert flags.config is not None
            raise UsageError(f"{display_path(flags.config)} has no [tool.xlalint] table")
        self._fallback = self._with_flags(named)

    def for_file(self, path: Path) -> Settings:
        return self.for_folder(path.parent)

    def for_folder(self, folder: Path) -> Settings:
        if not self._search:
            return self._fallback
        visited = []
        while (settings := self._by_folder.get(folder)) is None:
            visited.append(folder)
            own = settings_in(folder)
            if own is not None or folder == folder.parent:
                settings = self._with_flags(own) if own else self._fallback
                break
            folder = folder.parent
        self._by_folder.update(dict.fromkeys(visited, settings))
        return settings

    def _with_flags(self, settings: Settings) -> Settings:
        flags = self._flags
        settings = replace(settings, selections=(*settings.selections, flags.selection))
        if flags.exclude is not None:
            settings = replace(settings, exclude=PathPatterns(Path.cwd(), flags.exclude))
        if flags.extend_exclude:
            extra = PathPatterns(Path.cwd(), flags.extend_exclude)
            settings = replace(settings, extend_exclude=(*settings.extend_exclude, extra))
        if flags.force_exclude is not None:
            settings = replace(settings, force_exclude=flags.force_exclude)
        if flags.assume_xla is not None:
            analysis = replace(settings.analysis, assume_xla=flags.assume_xla, assume_xla_in=())
            settings = replace(settings, analysis=analysis)
        if flags.runtimes is not None:
            analysis = replace(settings.analysis, runtimes=flags.runtimes)
            selections = (*settings.selections, _NO_UNUSED_SUPPRESSIONS)
            settings = replace(settings, analysis=analysis, selections=selections)
        if flags.baseline is not None or flags.no_baseline:
            settings = replace(settings, baseline=flags.baseline)
        return settings
