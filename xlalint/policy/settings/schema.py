"""Check a settings table, and turn it into Settings."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from xlalint.errors import UsageError, did_you_mean
from xlalint.findings import Level
from xlalint.options import AnalysisOptions
from xlalint.policy.settings.model import DEFAULT_EXCLUDE, PerFileIgnore, Settings
from xlalint.policy.settings.patterns import MatchingFiles, PathPatterns
from xlalint.policy.settings.selection import Selection, code_prefixes, runtime_names
from xlalint.rule import all_rules

KEYS = (
    "select",
    "extend-select",
    "ignore",
    "extend-ignore",
    "per-file-ignores",
    "levels",
    "exclude",
    "extend-exclude",
    "force-exclude",
    "runtimes",
    "assume-xla",
    "effects",
    "baseline",
)
EFFECTS = ("barriers", "waits", "reads", "devices", "neither")

_T = TypeVar("_T")


def settings_from(values: Mapping[str, object], root: Path, origin: str) -> Settings:
    """Paths are relative to `root`. Raises UsageError, which names `origin` and the key."""
    table = _Table(values, origin)
    if "lint" in values:
        raise UsageError(f"{origin}: there is no `lint` table as in ruff: move its keys up a level")
    table.allow_only(KEYS)
    exclude = table.strings("exclude") if "exclude" in values else DEFAULT_EXCLUDE
    baseline = table.get("baseline", str, "a file name in quotes", "")
    selection = Selection(
        select=table.codes("select") if "select" in values else None,
        extend_select=table.codes("extend-select"),
        ignore=table.codes("ignore") + table.codes("extend-ignore"),
    )
    return Settings(
        exclude=PathPatterns(root, exclude),
        extend_exclude=(PathPatterns(root, table.strings("extend-exclude")),),
        force_exclude=table.flag("force-exclude"),
        selections=(selection,),
        per_file_ignores=_per_file_ignores(table.table("per-file-ignores"), root),
        levels=_levels(table.table("levels")),
        analysis=_analysis(table, root),
        baseline=root / baseline.replace("\\", "/") if baseline else None,
    )


def _per_file_ignores(table: _Table, root: Path) -> tuple[PerFileIgnore, ...]:
    return tuple(
        PerFileIgnore(
            PathPatterns(root, [key.removeprefix("!")]), key.startswith("!"), table.codes(key)
        )
        for key in table.values
    )


def _levels(table: _Table) -> dict[str, Level]:
    names = [level.value for level in Level]
    expected = '"error", "warning" or "note"'
    levels = {}
    for key in sorted(table.values, key=len):  # so that the longer prefix wins
        (prefix,) = code_prefixes([key], table.place(key))
        name = table.get(key, str, expected, "")
        if name not in names:
            raise UsageError(f"{table.place(key)} must be {expected}{did_you_mean(name, names)}")
        levels.update({code: Level(name) for code in all_rules() if code.startswith(prefix)})
    return levels


def _analysis(table: _Table, root: Path) -> AnalysisOptions:
    effects = table.table("effects")
    effects.allow_only(EFFECTS)
    for key in effects.values:
        for name in effects.strings(key):
            if not all(part.isidentifier() for part in name.removeprefix("*.").split(".")):
                raise UsageError(
                    f"{effects.place(key)}: `{name}` is not a dotted name like `pkg.utils.sync`"
                )
    has_paths = isinstance(table.values.get("assume-xla"), list)
    expected = "true or false, or a list of path patterns"
    return AnalysisOptions(
        assume_xla=not has_paths and table.get("assume-xla", bool, expected, False),
        assume_xla_in=MatchingFiles(root, table.strings("assume-xla")) if has_paths else (),
        runtimes=runtime_names(table.strings("runtimes"), table.place("runtimes"))
        if "runtimes" in table.values
        else None,
        barriers=effects.strings("barriers"),
        waits=effects.strings("waits"),
        reads=effects.strings("reads"),
        devices=effects.strings("devices"),
        neither=effects.strings("neither"),
    )


class _Table:
    """A TOML table whose values are checked as they are taken."""

    def __init__(self, values: Mapping[str, object], origin: str, prefix: str = "") -> None:
        self.values = values
        self._origin = origin
        self._prefix = prefix

    def place(self, key: str) -> str:
        return f"{self._origin}: `{self._prefix}{key}`"

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key not in keys:
                hint = did_you_mean(key, keys) or f"; the settings are {', '.join(keys)}"
                raise UsageError(f"{self._origin}: unknown setting `{self._prefix}{key}`{hint}")

    def get(self, key: str, kind: type[_T], expected: str, default: _T) -> _T:
        value = self.values.get(key, default)
        has_null = isinstance(value, str) and "\0" in value
        if has_null or not isinstance(value, kind):
            raise UsageError(f"{self.place(key)} must be {expected}, not {value!r}")
        return value

    def flag(self, key: str) -> bool:
        return self.get(key, bool, "true or false", False)

    def strings(self, key: str) -> tuple[str, ...]:
        items: list[object] = self.get(key, list, "a list of strings", [])
        strings = tuple(item for item in items if isinstance(item, str))
        if len(strings) < len(items):
            raise UsageError(f"{self.place(key)} must be a list of strings, not {items!r}")
        return strings

    def codes(self, key: str) -> tuple[str, ...]:
        return code_prefixes(self.strings(key), self.place(key))

    def table(self, key: str) -> _Table:
        return _Table(self.get(key, dict, "a table", {}), self._origin, f"{self._prefix}{key}.")
