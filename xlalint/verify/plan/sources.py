"""The files that findings lie in, each read and parsed once."""

from __future__ import annotations

import ast
from pathlib import Path

from xlalint.source.parse import parse_ast
from xlalint.source.text import Source, SourceError, read_source


class Sources:
    def __init__(self) -> None:
        self._sources: dict[Path, Source] = {}
        self._trees: dict[Path, ast.Module] = {}

    def source(self, path: Path) -> Source:
        """Raises SourceError."""
        if path not in self._sources:
            self._sources[path] = read_source(path)
        return self._sources[path]

    def tree(self, path: Path) -> ast.Module:
        """Empty if the file cannot be read, or is for a newer Python than this one."""
        if path not in self._trees:
            try:
                self._trees[path] = parse_ast(self.source(path).text)
            except SourceError:
                self._trees[path] = ast.Module([], [])
        return self._trees[path]
