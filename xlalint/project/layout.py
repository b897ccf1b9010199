"""Which project a file belongs to. Nothing outside that is ever read."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from xlalint.source.discovery import discover
from xlalint.source.stamps import Stamps

_MARKERS = (".git", ".hg", "pyproject.toml", "xlalint.toml", "setup.py", "setup.cfg")
_INSTALLED = frozenset({"site-packages", "dist-packages"})
_NOT_SOURCE = _INSTALLED | {"node_modules", "__pycache__", "build", "dist", "_build"}


@dataclass(frozen=True)
class Layout:
    """`root` holds the files. Absolute imports are looked for no higher than `top`."""

    root: Path
    top: Path
    recursive: bool = True

    def holds(self, path: Path) -> bool:
        return os.path.join(self.real_path(path), "").startswith(os.path.join(self.root, ""))  # noqa: PTH118

    @functools.cached_property
    def real_path(self) -> Callable[[Path], str]:
        @functools.cache
        def find(path: Path) -> str:
            if os.path.islink(path) or not path.name:  # noqa: PTH114
                return os.path.realpath(path)
            return os.path.join(find(path.parent), path.name)  # noqa: PTH118

        return find

    @functools.cached_property
    def _stamps(self) -> Stamps:
        return Stamps()

    @functools.cached_property
    def listing(self) -> Callable[[Path], frozenset[str]]:
        """The names in a folder, as they were when first asked for."""

        @functools.cache
        def names_in(folder: Path) -> frozenset[str]:
            self._stamps.note(folder)
            try:
                return frozenset(os.listdir(folder))  # noqa: PTH208 - only the names are wanted
            except OSError:
                return frozenset()

        return names_in

    def is_outdated(self) -> bool:
        """Whether a folder that it has looked into, or what git ignores there, has changed."""
        return bool(self._stamps.changed())

    @functools.cached_property
    def files(self) -> list[Path]:
        def skipped(path: Path) -> bool:
            if path.suffix in (".py", ".ipynb"):
                return False
            if not self.recursive or path.name in _NOT_SOURCE or path.name.startswith("."):
                return True
            watch(path)
            return False

        def watch(folder: Path) -> None:
            if ".gitignore" in self.listing(folder):
                self._stamps.note(folder / ".gitignore")

        watch(self.root)
        found = discover([self.root], skipped, lambda _: False).files if self.root.is_dir() else []
        return [path for path in found if not os.path.islink(path) or self.holds(path)]  # noqa: PTH114


def is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")  # noqa: PTH113 - Path.is_file may raise


def _is_marked(folder: Path) -> bool:
    return any(os.path.lexists(folder / marker) for marker in _MARKERS)


class Layouts:
    def __init__(self) -> None:
        self._is_marked = functools.cache(_is_marked)
        self.of_folder = functools.cache(self._find)

    def _is_stray(self, folder: Path) -> bool:
        """A package that has a `setup.py` of its own is still imported from its project's root."""
        others = (folder / marker for marker in _MARKERS if marker != "setup.py")
        is_inner = is_package(folder) and self._is_marked(folder.parent)
        return is_inner and not any(map(os.path.lexists, others))

    def _find(self, folder: Path) -> Layout:
        shared = {Path(folder.anchor), Path.home(), Path(os.environ.get("TMPDIR", "/tmp"))}
        below = folder
        for candidate in (folder, *folder.parents):
            if candidate.name in _INSTALLED:
                return Layout(below, candidate, recursive=below != candidate)
            if candidate in shared:
                break
            if self._is_marked(candidate) and not self._is_stray(candidate):
                return Layout(candidate, candidate)
            below = candidate
        # With no marker: the working folder, or else the one from which the file is imported.
        package = root = folder
        while is_package(root) and root != root.parent:
            package, root = root, root.parent
        here = Path.cwd()
        if root.is_relative_to(here) and here not in shared:
            return Layout(here, here)
        if root in shared:
            return Layout(package, root, recursive=package != root)
        return Layout(root, root)
