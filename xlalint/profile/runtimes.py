"""Choose the runtime to watch: by the program's imports, and failing that by what a run loads."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from xlalint.models.runtime import Runtime
from xlalint.source.import_statements import all_import_items
from xlalint.verify.assess.recording import Ending, Recording
from xlalint.verify.errors import CannotVerify
from xlalint.verify.plan.environment import (
    RuntimeEnvironment,
    find_environment,
    first_environment,
)
from xlalint.verify.plan.installation import installation_of, verifiable_runtimes
from xlalint.verify.plan.reach import ReachableCode
from xlalint.verify.plan.sources import Sources
from xlalint.verify.request import VerifyRequest

_PATIENCE_SECONDS = 10.0  # for the runtime that was guessed, once the program has loaded another


class RuntimeChoice:
    """Runtimes go by their folder here, since those that share one have one probe."""

    def __init__(
        self,
        allowed: Sequence[Runtime],
        files: Sequence[Path],
        request: VerifyRequest,
        sources: Sources,
    ) -> None:
        """Raises CannotVerify."""
        self._allowed, self._request = allowed, request
        folders = {runtime.folder for runtime in allowed}
        self._folders = [folder for folder in verifiable_runtimes() if folder in folders]
        if not self._folders:
            raise CannotVerify("--profile needs a runtime, and the setting `runtimes` names none")
        words = (Path(word).absolute() for word in request.command if word.endswith(".py"))
        scripts = [*words] or (files if len(files) == 1 else [])
        run = (module for script in scripts for module in ReachableCode(script, sources).modules)
        self._packages = _imports(run, sources)
        if not self._named:
            self._packages = _imports(files, sources)
        self.environment = first_environment(self._candidates(), request)
        self._tried = {self.environment.runtime}
        self._others: dict[str, RuntimeEnvironment | CannotVerify] = {}
        self._other_seen_at: float | None = None

    @property
    def _named(self) -> list[str]:
        imports = {folder: installation_of(folder).IMPORTS for folder in self._folders}
        return [folder for folder in imports if not self._packages.isdisjoint(imports[folder])]

    def _candidates(self) -> list[str]:
        """A program that imports a tensor library may leave its runtime to a framework."""
        named = self._named
        kin = (
            folder
            for folder in self._folders
            if not named or not self._packages.isdisjoint(installation_of(folder).PACKAGES)
        )
        own = (folder for folder in named if installation_of(folder).CPU_DEVICE)
        return [*dict.fromkeys((*own, *kin, *named))]

    @property
    def runtime(self) -> Runtime:
        """For its rules and its words."""
        kin = [each for each in self._allowed if each.folder == self.environment.runtime]
        return next((each for each in kin[::-1] if each.name in self._packages), kin[0])

    @property
    def modules(self) -> dict[str, str]:
        return {folder: installation_of(folder).MODULE for folder in self._folders}

    def is_mistaken(self, recording: Recording) -> bool:
        """Whether a run that is under way is better given up."""
        watched = self.environment.runtime
        if watched in recording.imported or watched in self._named or not self._other(recording):
            return False
        self._other_seen_at = self._other_seen_at or time.monotonic()
        return time.monotonic() - self._other_seen_at > _PATIENCE_SECONDS

    def switch(self, recording: Recording) -> bool:
        """After a run. Returns whether another runtime is now to be watched."""
        has_failed = recording.crashed and self.environment.runtime in recording.imported
        is_over = recording.ending in (Ending.TIME_LIMIT, Ending.INTERRUPTED)
        if recording.device or has_failed or is_over or not (other := self._other(recording)):
            return False
        self.environment, self._other_seen_at = other, None
        self._tried.add(other.runtime)
        return True

    def notes(self, recording: Recording) -> list[str]:
        """On the runtimes that the program has loaded, and that were not watched."""
        notes, own = [], self.environment.installation
        for folder, other in self._loaded(recording).items():
            its = installation_of(folder)
            if its.PACKAGE in own.PACKAGES and self.environment.runtime in recording.imported:
                continue  # the runtime that was watched stands on it
            if isinstance(other, CannotVerify):
                notes += [f"Only {own.TITLE} was watched: {other}."] * (not recording.device)
            elif folder in self._named:
                advice = f"For {its.TITLE}, give --runtimes {folder}"
                notes.append(f"Only {own.TITLE} was watched. {advice}.")
        return notes

    def _other(self, recording: Recording) -> RuntimeEnvironment | None:
        loaded = self._loaded(recording).values()
        return next((each for each in loaded if isinstance(each, RuntimeEnvironment)), None)

    def _loaded(self, recording: Recording) -> dict[str, RuntimeEnvironment | CannotVerify]:
        folders = [each for each in self._folders if each in recording.imported - self._tried]
        for folder in {*folders} - self._others.keys():
            try:
                self._others[folder] = find_environment(folder, self._request)
            except CannotVerify as error:
                self._others[folder] = error
        return {folder: self._others[folder] for folder in folders}


def _imports(paths: Iterable[Path], sources: Sources) -> set[str]:
    items = (item for path in paths for item in all_import_items(sources.tree(path)))
    return {item.package for item in items if not item.level}
