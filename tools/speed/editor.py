"""What the language server spends on an edit to a file of about 2,000 lines, in torch_xla."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from speed.client import editor_in
from speed.measuring import PYFLAKES, Row, measure
from speed.projects import LONG_FILE, copy_package, new_project, new_statement

OTHER_FILES = (
    "torch_xla/core/xla_model.py",
    "torch_xla/distributed/parallel_loader.py",
    "torch_xla/distributed/spmd/xla_sharding.py",
    "torch_xla/distributed/zero_redundancy_optimizer.py",
)
EDITS = 10


def rows(scratch: Path, repeats: int) -> Iterator[Row]:
    alone, among_others = (
        copy_package("torch_xla", new_project(scratch, name)) for name in ("one", "five")
    )
    pyflakes = measure([*PYFLAKES, LONG_FILE], alone, repeats).seconds
    one = _seconds_for_an_edit(alone, ())
    yield Row("an edit in the editor, against pyflakes", one, pyflakes, 2.0)
    five = _seconds_for_an_edit(among_others, OTHER_FILES)
    yield Row("an edit with five files open, against one", five, one, 1.2)


def _seconds_for_an_edit(project: Path, also_open: Sequence[str]) -> float:
    """The mean of some that follow the first diagnostics."""
    path = project / LONG_FILE
    text = path.read_text()
    with editor_in(project) as editor:
        for name in (*also_open, LONG_FILE):
            editor.open(project / name)
        before = editor.server_seconds()
        for number in range(EDITS):
            line = new_statement(text, number, EDITS)
            text = line.added_to(text)
            editor.insert(path, line)
        return (editor.server_seconds() - before) / EDITS
