"""Show a change as a unified diff."""

from __future__ import annotations

import difflib

from xlalint.apply.draft import Change
from xlalint.source.encoding import LINE_WITH_END
from xlalint.source.paths import display_path
from xlalint.source.text import decode_source, is_notebook


def unified_diff(change: Change) -> str:
    """A patch, with bytes that are not UTF-8 as surrogate escapes. A notebook's is by cell."""
    name = display_path(change.path)
    if not is_notebook(change.path):
        before, after = (
            data.decode("utf-8", "surrogateescape") for data in (change.before, change.after)
        )
        return _diff(name, LINE_WITH_END.findall(before), LINE_WITH_END.findall(after))
    old, new = (decode_source(change.path, data) for data in (change.before, change.after))
    return "".join(
        _diff(
            f"{name}:cell {cell}",
            [f"{line}\n" for line in old.lines(cell)],
            [f"{line}\n" for line in new.lines(cell)],
        )
        for cell in old.cell_numbers()
    )


def _diff(name: str, before: list[str], after: list[str]) -> str:
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(before, after, name, name)
    )
