"""What a settings file and the flags can say."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from xlalint.findings import Level
from xlalint.options import AnalysisOptions
from xlalint.policy.settings.patterns import PathPatterns
from xlalint.policy.settings.selection import Selection

DEFAULT_EXCLUDE = (
    ".eggs",
    ".hg",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".svn",
    ".tox",
    ".venv",
    ".xlalint_cache",
    "__pycache__",
    "__pypackages__",
    "_build",
    "dist",
    "node_modules",
    "site-packages",
    "venv",
)


@dataclass(frozen=True)
class Flags:
    """What the caller asked for. It wins over any settings file; None leaves it to the file."""

    config: Path | None = None
    isolated: bool = False
    selection: Selection = field(default_factory=Selection)
    exclude: tuple[str, ...] | None = None
    extend_exclude: tuple[str, ...] = ()
    force_exclude: bool | None = None
    assume_xla: bool | None = None
    baseline: Path | None = None
    no_baseline: bool = False
    ignore_noqa: bool = False
    runtimes: tuple[str, ...] | None = None


@dataclass(frozen=True)
class PerFileIgnore:
    patterns: PathPatterns
    negated: bool
    prefixes: tuple[str, ...]

    def ignores(self, path: Path, code: str) -> bool:
        if not code.startswith(self.prefixes):
            return False
        return self.patterns.matches_or_contains(path) != self.negated


@dataclass(frozen=True)
class Settings:
    """The settings in force for some files."""

    exclude: PathPatterns
    extend_exclude: tuple[PathPatterns, ...] = ()
    force_exclude: bool = False
    selections: tuple[Selection, ...] = ()  # a later one wins
    per_file_ignores: tuple[PerFileIgnore, ...] = ()
    levels: Mapping[str, Level] = field(default_factory=dict)
    analysis: AnalysisOptions = field(default_factory=AnalysisOptions)
    baseline: Path | None = None

    def is_enabled(self, path: Path, code: str) -> bool:
        enabled = True
        for selection in self.selections:
            enabled = selection.enables(code, otherwise=enabled)
        return enabled and not any(each.ignores(path, code) for each in self.per_file_ignores)

    def excludes(self, path: Path) -> bool:
        return any(each.matches(path) for each in (self.exclude, *self.extend_exclude))

    def excludes_with_folders(self, path: Path) -> bool:
        """For a path that was not reached by a walk, and so may lie in an excluded folder."""
        return any(each.matches_or_contains(path) for each in (self.exclude, *self.extend_exclude))
