"""Find the project's module that an import names."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from xlalint.models.catalog import Catalog
from xlalint.project.layout import Layout, is_package
from xlalint.source.discovery import absolute

EXTENDS_PATH = "sys.path"
_SOURCE_FOLDERS = ("src", "lib")


@dataclass(frozen=True)
class Module:
    """A plain module has no folder, and a namespace package no file."""

    name: str
    file: Path | None
    folder: Path | None


class Resolver:
    """Answers from the disk alone, so that they do not depend on which files were named."""

    def __init__(
        self,
        layout: Layout,
        text_of: Callable[[Path], str],
        models: Catalog,
        prefers_models: bool = True,
    ) -> None:
        """With `prefers_models`, a library that has a model is not looked for in the project."""
        self._models = models
        self._prefers_models = prefers_models
        self._text_of = text_of
        self._layout = layout
        self._search_path = functools.cache(self._folders_to_search)
        self._listing = layout.listing
        self._anywhere = functools.cache(self._look_anywhere)
        self._in_folder = functools.cache(self._look_in_folder)
        self._package = functools.cache(self._look_at_package)
        self._parent = functools.cache(attrgetter("parent"))  # pathlib makes a new object each time
        self._is_package = functools.cache(is_package)
        self._find = functools.cache(self._find_from)
        self.child = functools.cache(self._child)

    def find(self, importer: Path, name: str, level: int) -> Module | None:
        found = self._find(self._parent(importer), name, level, None)
        if found and found.file == importer and not level:
            # A script that is named after a library still means the library.
            found = self._find(importer.parent, name, level, importer)
        if not (found and found.file) and not level and (other := self._anywhere(name)):
            return other if EXTENDS_PATH in self._text_of(importer) else found
        return found

    def files_run(self, importer: Path, name: str, level: int) -> list[Path]:
        """What an import executes: the module, and each package on the way to it."""
        parts = name.split(".")
        prefixes = (".".join(parts[:length]) for length in range(len(parts) + 1))
        modules = (self.find(importer, prefix, level) for prefix in prefixes)
        return [module.file for module in modules if module and module.file]

    def _look_anywhere(self, name: str) -> Module | None:
        """A file that extends `sys.path` is taken to mean the only module of that name."""
        first, *rest = name.split(".")
        if first in self._models.packages:
            return None
        tops = (self._in_folder(folder, first) for folder in self._folders_holding.get(first, ()))
        found = [one for top in tops if (one := self._descend(top, rest)) and one.file]
        return found[0] if len(found) == 1 else None

    @functools.cached_property
    def _folders_holding(self) -> dict[str, set[Path]]:
        folders: dict[str, set[Path]] = {}
        for file in self._layout.files:
            for path in (file, file.parent):
                folders.setdefault(path.stem, set()).add(path.parent)
        return folders

    def _find_from(self, origin: Path, name: str, level: int, skip: Path | None) -> Module | None:
        parts = name.split(".") if name else []
        if level:
            if level > len(origin.parts):
                return None
            for _ in range(level - 1):
                origin = self._parent(origin)
            return self._descend(self._package(origin), parts)
        if not parts or (self._prefers_models and parts[0] in self._models.always_modelled):
            return None
        is_library = parts[0] in self._models.packages
        namespace = None
        for folder, is_likely in self._search_path(origin):
            top = self._in_folder(folder, parts[0])
            if (
                top is None
                or (skip and top.file == skip)
                or (is_library and not (is_likely and top.file))
            ):
                continue
            if (
                self._prefers_models
                and parts[0] in self._models.sketched_packages
                and top.folder
                and not origin.is_relative_to(top.folder)
            ):
                return None  # in a library's own repository, its examples use it as anyone does
            if (found := self._descend(top, parts[1:])) and found.file:
                return found
            namespace = namespace or found
        return namespace

    def dotted_name(self, path: Path) -> str:
        """As it is imported: from the top of its package, or else of the project."""
        packages = path.parts[len(self.import_root(path).parts) : -1]
        return ".".join(packages if path.stem == "__init__" else (*packages, path.stem))

    def import_root(self, path: Path) -> Path:
        """The folder that has to be on `sys.path` for the file to be imported."""
        folder: Path = self._parent(path)
        while "__init__.py" in self._listing(folder) and folder.name:
            folder = self._parent(folder)
        return folder

    def _folders_to_search(self, folder: Path) -> list[tuple[Path, bool]]:
        """Nearest first. A package's own folder is on the path only if a file in it is run."""
        top = self._layout.top
        ancestors = [folder] * folder.is_relative_to(top)
        while ancestors and ancestors[-1] != top:
            ancestors.append(self._parent(ancestors[-1]))
        likely = [one for one in ancestors if not self._is_package(one)]
        likely += [
            one / name for one in likely for name in _SOURCE_FOLDERS if name in self._listing(one)
        ]
        return [(one, True) for one in likely] + [
            (one, False) for one in ancestors if one not in likely
        ]

    def _descend(self, module: Module | None, parts: list[str]) -> Module | None:
        for part in parts:
            module = module and self.child(module, part)
        return module

    def _child(self, package: Module, name: str) -> Module | None:
        found = self._in_folder(package.folder, name) if package.folder else None
        return found and Module(f"{package.name}.{name}", found.file, found.folder)

    def _look_in_folder(self, folder: Path, name: str) -> Module | None:
        listing = self._listing(folder)
        if name not in listing and f"{name}.py" not in listing:
            return None
        package = self._package(folder / name) if name in listing else None
        if package and package.file:
            return package
        file = folder / f"{name}.py"
        if file.name in listing and self._layout.holds(file):
            return Module(self.dotted_name(file), file, None)
        return package

    def _look_at_package(self, folder: Path) -> Module | None:
        if not (self._listing(folder) and self._layout.holds(folder)):
            return None
        real = absolute(folder)  # so that a loop of links gives no new files
        file = folder / "__init__.py"
        if file.name in self._listing(folder) and self._layout.holds(file):
            return Module(self.dotted_name(file), real / file.name, real)
        return Module(folder.name, None, real)
