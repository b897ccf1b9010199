"""Read `pyproject.toml` and `xlalint.toml`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from xlalint.errors import UsageError
from xlalint.policy.settings.model import Settings
from xlalint.policy.settings.schema import settings_from
from xlalint.source.encoding import document_encoding
from xlalint.source.paths import display_path

_FILE_NAMES = (".xlalint.toml", "xlalint.toml", "pyproject.toml")


def settings_in(folder: Path) -> Settings | None:
    """The settings that this very folder holds. Raises UsageError."""
    for name in _FILE_NAMES:
        path = folder / name
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises in an unreadable folder
            settings = read_settings(path)
            if settings is not None:
                return settings
    return None


def read_settings(path: Path) -> Settings | None:
    """None for a `pyproject.toml` with no `[tool.xlalint]`. Raises UsageError."""
    try:
        return parse_settings(path, path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {display_path(path)}: {error.strerror}") from None


def parse_settings(path: Path, data: bytes) -> Settings | None:
    is_shared = path.name == "pyproject.toml"
    if is_shared and "xlalint" not in data.decode(document_encoding(data), "replace"):
        return None  # not ours to parse, or to find fault with
    origin = display_path(path)
    document = _parse_toml(data, origin)
    tool = document.get("tool")
    if isinstance(tool, dict) and "xlalint" in tool:
        if not isinstance(tool["xlalint"], dict):
            raise UsageError(f"{origin}: `tool.xlalint` must be a table")
        return settings_from(tool["xlalint"], path.parent, origin)
    if "xlalint" in document:
        remedy = "name it [tool.xlalint]" if is_shared else "put its keys at the top level"
        raise UsageError(f"{origin}: the table [xlalint] is not read: {remedy}")
    return None if is_shared else settings_from(document, path.parent, origin)


def _parse_toml(data: bytes, origin: str) -> dict[str, object]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        return tomllib.loads(data.decode(document_encoding(data)))
    except UnicodeError as error:
        raise UsageError(f"{origin} is not valid UTF-8: {error}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{origin} is not valid TOML: {error}") from None
