"""Lint a generated program."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import xlalint
from tests.oracle.rendering import MAIN_FILE, TOOLS_FILE


def findings(sources: Mapping[str, str], folder: Path) -> set[tuple[str, int, str]]:
    """Each as (file, row, code). The folder is the program's own project."""
    (folder / "pyproject.toml").touch()
    for name in (MAIN_FILE, TOOLS_FILE):
        (folder / name).unlink(missing_ok=True)
    for name, source in sources.items():
        (folder / name).write_text(source)
    return {
        (one.span.path.name, one.span.start.row, one.code)
        for one in xlalint.lint(*(folder / name for name in sources), isolated=True)
    }
