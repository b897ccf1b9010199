"""Real code to lint: copies of installed packages, and edits to them."""

from __future__ import annotations

import ast
import importlib.util
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

LONG_FILE = "torch_xla/distributed/fsdp/xla_fully_sharded_data_parallel.py"


def new_project(scratch: Path, name: str) -> Path:
    (scratch / name / ".git").mkdir(parents=True)
    return scratch / name


def copy_package(name: str, project: Path) -> Path:
    """Its Python files alone."""
    spec = importlib.util.find_spec(name)
    if spec is None or not spec.origin:
        sys.exit(f"{name} is not installed: `make test` installs it")
    package = Path(spec.origin).parent
    for source in package.rglob("*.py"):
        target = project / name / source.relative_to(package)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    return project


class NewLine(NamedTuple):
    index: int  # of the line that it goes above, from 0
    text: str

    def added_to(self, text: str) -> str:
        lines = text.split("\n")
        return "\n".join([*lines[: self.index], self.text, *lines[self.index :]])


def new_statement(text: str, number: int, total: int) -> NewLine:
    """One of `total` edits, which are spread over the file's functions."""
    functions = (one for one in ast.walk(ast.parse(text)) if isinstance(one, ast.FunctionDef))
    ends = (one.body[-1] for one in functions if len(one.body) > 1)
    places = sorted((one.lineno, one.col_offset) for one in ends if not hasattr(one, "body"))
    row, indent = places[len(places) * (2 * number + 1) // (2 * total)]
    return NewLine(row - 1, f"{' ' * indent}attempts = max({number}, 1)")
