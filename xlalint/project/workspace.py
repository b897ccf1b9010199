"""One project's files: read once, parsed on demand, and known by their content."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from xlalint.models.catalog import Catalog
from xlalint.options import AnalysisOptions
from xlalint.project.imports import Module, Resolver
from xlalint.project.layout import Layout
from xlalint.source.lazy import parse_lazily
from xlalint.source.model import Source, SourceError
from xlalint.source.stamps import Stamps
from xlalint.source.text import decode_source, is_notebook, read_bytes
from xlalint.source.tree import ParsedFile

# A whole tree takes about sixty times the memory of its text, but most bodies are never parsed.
_TEXT_OF_KEPT_TREES = 6_000_000
_TEXT_FOR_ONE_ENTRY = 3_000_000
_DECODED_FILES = 32


class Workspace:
    def __init__(
        self,
        layout: Layout,
        options: AnalysisOptions,
        overlays: Mapping[Path, Source],
        models: Catalog,
    ) -> None:
        self.layout = layout
        self.options = options
        self.options_for = functools.cache(options.for_entry)
        self._models = models
        self.resolver = Resolver(layout, self.text, models)
        self._overlays = _by_real_path(overlays)
        self._stamps = Stamps()
        # Files are kept as bytes: one emoji makes a whole text take four times the memory.
        self._contents: dict[Path, bytes | Source | SourceError] = {}
        self.source = functools.lru_cache(_DECODED_FILES)(self._decode)
        self._digests: dict[Path, str] = {}
        self._trees: dict[Path, ParsedFile | SourceError] = {}
        self._before_edit: dict[Path, ParsedFile] = {}

    def _content(self, path: Path) -> bytes | Source | SourceError:
        if path not in self._contents:
            self._contents[path] = self._read(path)
        return self._contents[path]

    def _read(self, path: Path) -> bytes | Source | SourceError:
        if self._overlays and (overlay := self._overlays.get(os.path.realpath(path))):
            return replace(overlay, path=path)
        self._stamps.note(path)
        try:
            data = read_bytes(path)
            return decode_source(path, data) if is_notebook(path) else data
        except SourceError as error:
            return error

    def _decode(self, path: Path) -> Source | SourceError:
        content = self._content(path)
        try:
            return decode_source(path, content) if isinstance(content, bytes) else content
        except SourceError as error:
            return error

    def text(self, path: Path) -> str:
        source = self.source(path)
        return source.text if isinstance(source, Source) else ""

    def size(self, path: Path) -> int:
        """Roughly that of its text, which need not be decoded for this."""
        content = self._content(path)
        return len(content if isinstance(content, bytes) else self.text(path))

    def digest(self, path: Path) -> str:
        if path not in self._digests:
            self._digests[path] = _digest(self._content(path))
        return self._digests[path]

    def parsed(self, path: Path) -> ParsedFile | SourceError:
        tree = self._trees.pop(path, None) or self.source(path)
        if isinstance(tree, Source):
            try:
                tree = parse_lazily(tree, self._before_edit.get(path))
                self._before_edit.pop(path, None)
            except SourceError as error:
                tree = error
        self._trees[path] = tree
        return tree

    def trim(self) -> None:
        """Between two entries, let go of the trees that were used longest ago."""
        size = 0
        for path in reversed(list(self._trees)):
            size += self.size(path)
            if size > _TEXT_OF_KEPT_TREES:
                del self._trees[path]

    def update(self, overlays: Mapping[Path, Source]) -> set[Path]:
        """Catch up with the disk and with these texts. Returns the files that have changed."""
        before, self._overlays = self._overlays, _by_real_path(overlays)
        names = before.keys() | self._overlays.keys()
        edited = {name for name in names if before.get(name) is not self._overlays.get(name)}
        suspects = self._stamps.changed()
        if edited:
            real_path = self.layout.real_path
            suspects.update(path for path in self._contents if real_path(path) in edited)
        return set(filter(self._read_again, suspects))

    def _read_again(self, path: Path) -> bool:
        """Returns whether it has changed."""
        digest = self.digest(path)
        del self._contents[path], self._digests[path]
        if self.digest(path) == digest:
            return False
        self.source.cache_clear()
        if isinstance(tree := self._trees.pop(path, None), ParsedFile):
            self._before_edit[path] = tree
        return True

    def list_again(self) -> bool:
        """Returns whether files may have been added, removed or renamed."""
        if not self.layout.is_outdated():
            return False
        self.layout = replace(self.layout)
        self.resolver = Resolver(self.layout, self.text, self._models)
        return True


def _by_real_path(overlays: Mapping[Path, Source]) -> dict[str, Source]:
    return {os.path.realpath(path): source for path, source in overlays.items()}


def _digest(content: bytes | Source | SourceError) -> str:
    if isinstance(content, SourceError):
        return f"{content.code} {content.message}"
    if isinstance(content, Source):
        # Two notebooks with the same code may have it in differently numbered cells.
        cells = [(cell, content.lines(cell)) for cell in content.cell_numbers()]
        content = f"{cells or ''}{content.text}".encode(errors="surrogatepass")
    return hashlib.blake2b(content, digest_size=12).hexdigest()


@dataclass
class Dependencies:
    """All that a result rests on: the digests of files, and the answers to imports."""

    files: dict[Path, str]
    found: dict[tuple[Path, str, int], Module | None] = field(default_factory=dict)
    children: dict[tuple[Module, str], Module | None] = field(default_factory=dict)

    def hold_in(self, workspace: Workspace) -> bool:
        resolver = workspace.resolver
        return (
            all(workspace.digest(path) == digest for path, digest in self.files.items())
            and all(resolver.find(*question) == answer for question, answer in self.found.items())
            and all(resolver.child(*parts) == answer for parts, answer in self.children.items())
        )


class EntryImporter:
    """One entry's view of a workspace, which notes all that its result comes to depend on."""

    def __init__(
        self, workspace: Workspace, entry: Path, check_in: Callable[[], None] = lambda: None
    ) -> None:
        self._check_in = check_in
        self._workspace = workspace
        self._text_parsed = 0
        self.used = Dependencies({entry: workspace.digest(entry)})

    def find(self, importer: Source, name: str, level: int) -> Module | None:
        key = importer.path, name, level
        self.used.found[key] = self._workspace.resolver.find(*key)
        return self.used.found[key]

    def child(self, package: Module, name: str) -> Module | None:
        self.used.children[package, name] = self._workspace.resolver.child(package, name)
        return self.used.children[package, name]

    def parsed(self, module: Module) -> ParsedFile | None:
        path = module.file
        if path is None:
            return None
        if path not in self.used.files:
            if self._text_parsed > _TEXT_FOR_ONE_ENTRY:
                return None
            self._text_parsed += self._workspace.size(path)
            self.used.files[path] = self._workspace.digest(path)
        tree = self._workspace.parsed(path)
        return tree if isinstance(tree, ParsedFile) else None

    def dotted_name(self, source: Source) -> str:
        return self._workspace.resolver.dotted_name(source.path)

    def check_in(self) -> None:
        self._check_in()
