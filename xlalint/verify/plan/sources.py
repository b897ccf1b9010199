"""The files that findings lie in, and those that they import, each read and parsed once."""

from __future__ import annotations

import ast
import functools
from pathlib import Path

from xlalint.project.imports import Resolver
from xlalint.project.layout import Layout, Layouts
from xlalint.runtimes import all_models
from xlalint.source.parse import parse_ast
from xlalint.source.text import Source, SourceError, read_source


class Sources:
    def __init__(self) -> None:
        self._sources: dict[Path, Source] = {}
        self._trees: dict[Path, ast.Module] = {}
        self._layouts = Layouts()
        self._resolver_for = functools.cache(self._make_resolver)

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

    def resolver(self, path: Path) -> Resolver:
        """For the project that a file is in."""
        return self._resolver_for(self._layouts.of_folder(path.parent))

    def _make_resolver(self, layout: Layout) -> Resolver:
        # A replay runs a library's own source, whatever model the analysis has for it.
        return Resolver(layout, self._text, all_models(), prefers_models=False)

    def _text(self, path: Path) -> str:
        try:
            return self.source(path).text
        except SourceError:
            return ""
