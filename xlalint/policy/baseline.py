"""The baseline file, which records today's findings so that only new ones fail a run."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from xlalint.atomic import write_file
from xlalint.errors import UsageError
from xlalint.source.paths import display_path

_FORMAT_VERSION = 1


@dataclass(frozen=True, order=True)
class Entry:
    """One old finding. `path` is relative to the baseline file; the rest is an Anchor."""

    path: str
    code: str
    scope: str
    statement: str
    neighbours: str


def read_entries(path: Path) -> list[Entry]:
    """Raises UsageError."""
    name = display_path(path)
    try:
        return parse_entries(path.read_bytes(), name)
    except FileNotFoundError:
        raise UsageError(f"there is no baseline {name}: record it with --update-baseline") from None
    except OSError as error:
        raise UsageError(f"cannot read the baseline {name}: {error.strerror}") from None


def parse_entries(data: bytes, name: str) -> list[Entry]:
    def damaged(reason: object) -> UsageError:
        return UsageError(
            f"the baseline {name} is damaged ({reason}): restore it, or delete and record it"
        )

    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged("it has a merge conflict" if b"<<<<<<<" in data else error) from None
    version = document.get("xlalint-baseline") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise damaged("`xlalint-baseline` is not a version number")
    if version > _FORMAT_VERSION:
        raise UsageError(
            f"the baseline {name} has version {version}, and this xlalint reads version "
            f"{_FORMAT_VERSION}: upgrade xlalint"
        )
    items = document.get("findings")
    if not isinstance(items, list):
        raise damaged("it has no list of findings")
    keys = {field.name for field in fields(Entry)}
    for number, item in enumerate(items, 1):
        is_whole = isinstance(item, dict) and item.keys() == keys
        if not (is_whole and all(isinstance(value, str) for value in item.values())):
            raise damaged(f"finding {number} is not well formed")
    return [Entry(**item) for item in items]


def write_entries(path: Path, entries: list[Entry]) -> None:
    """One sorted line for each entry, so that diffs and merges are small. Raises UsageError."""
    lines = ",".join(f"\n    {json.dumps(asdict(entry))}" for entry in sorted(entries))
    text = f'{{\n  "xlalint-baseline": {_FORMAT_VERSION},\n  "findings": [{lines}\n  ]\n}}\n'
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, text.encode())
    except OSError as error:
        raise UsageError(f"cannot write {display_path(path)}: {error.strerror}") from None
