"""Find where a program asks whether it has an accelerator. On the CPU it may skip a pitfall."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from xlalint.source.paths import display_path
from xlalint.source.text import is_notebook
from xlalint.verify.plan.sources import Sources


class AcceleratorChecks:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._first_in = functools.cache(self._search)

    def first(self, accelerators: Iterable[str], paths: Iterable[Path]) -> tuple[str, str] | None:
        """A word such as "TPU", and the place of the first test that mentions it."""
        for path, accelerator in itertools.product(paths, accelerators):
            if place := self._first_in(accelerator, path):
                return accelerator, place
        return None

    def _search(self, accelerator: str, path: Path) -> str | None:
        word = re.compile(rf"(?<![a-z]){re.escape(accelerator)}s?(?![a-z])", re.IGNORECASE)
        for node in ast.walk(self._sources.tree(path)):
            test = node.test if isinstance(node, (ast.If, ast.IfExp)) else node
            is_test = test is not node or isinstance(node, ast.Compare)
            if is_test and isinstance(test, ast.expr) and _mentions(test, word):
                return display_path(path) + ("" if is_notebook(path) else f":{test.lineno}")
        return None


def _mentions(test: ast.expr, word: re.Pattern[str]) -> bool:
    fields = (value for node in ast.walk(test) for _, value in ast.iter_fields(node))
    return any(isinstance(value, str) and word.search(value) for value in fields)
