"""Choose what to run for a finding, where the user has given no command."""

from __future__ import annotations

import ast
import functools
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from xlalint.findings import Finding
from xlalint.source.paths import display_path
from xlalint.source.text import is_notebook
from xlalint.verify.probes.locate import FUNCTIONS, ancestry
from xlalint.verify.probes.protocol import PACKAGE, Place
from xlalint.verify.reach import Reach, package_root
from xlalint.verify.sources import Sources
from xlalint.verify.targets import place_of
from xlalint.verify.workspace import Workspace

_MAX_SCRIPTS = 500
_SKIPPED_FOLDERS = ("site-packages", "node_modules", "build", "venv")


@dataclass(frozen=True)
class Entry:
    """A way to start the program."""

    name: str
    description: str  # the command as a user would type it, where one could
    command: tuple[str, ...]
    folder: Path | None = None  # None for the user's working folder
    search_path: Path | None = None  # goes on PYTHONPATH


class Entries:
    def __init__(
        self, python: str, linted: Sequence[Path], sources: Sources, workspace: Workspace
    ) -> None:
        self._python = python
        self._linted = linted
        self._sources = sources
        self._workspace = workspace
        self._reach = functools.cache(lambda script: Reach(script, sources))

    def choose(self, finding: Finding) -> Entry | None:
        place = place_of(finding.span, self._sources)
        for script in self._scripts(finding):
            if self._reach(script).leads_to(place):
                return self._script_entry(script)
        return self._function_entry(place)

    def _scripts(self, finding: Finding) -> Iterator[Path]:
        """The finding's own file, then those of its call chain, then others that were linted."""
        spans = (
            finding.span,
            *(label.span for label in finding.related),
            *finding._probes.values(),
        )
        yield from dict.fromkeys(span.path for span in spans)
        yield from self._linted_scripts

    @functools.cached_property
    def _linted_scripts(self) -> list[Path]:
        scripts = []
        for path in self._linted:
            found = sorted(path.rglob("*.py"), key=_depth) if path.is_dir() else [path]
            scripts += [script for script in found if not _is_skipped(script.relative_to(path))]
        return scripts[:_MAX_SCRIPTS]

    def _script_entry(self, script: Path) -> Entry:
        name = display_path(script)
        if is_notebook(script):
            stand_in = self._workspace.notebook_script(script, self._sources.source(script).text)
            return Entry(name, name, (self._python, str(stand_in)), folder=script.parent)
        root = package_root(script)
        if root != script.parent and self._imports_its_package(script, root):
            module = _module_name(script, root)
            return Entry(name, f"python -m {module}", (self._python, "-m", module), None, root)
        return Entry(name, f"python {shlex.quote(name)}", (self._python, str(script)))

    def _imports_its_package(self, script: Path, root: Path) -> bool:
        package = script.relative_to(root).parts[0]
        for node in ast.walk(self._sources.tree(script)):
            if isinstance(node, ast.ImportFrom):
                if node.level or (node.module or "").partition(".")[0] == package:
                    return True
            elif isinstance(node, ast.Import) and any(
                alias.name.partition(".")[0] == package for alias in node.names
            ):
                return True
        return False

    def _function_entry(self, place: Place) -> Entry | None:
        path = Path(place.path)
        chain = ancestry(self._sources.tree(path), place)
        function = next((n for n in chain if isinstance(n, (*FUNCTIONS, ast.ClassDef))), None)
        if not isinstance(function, ast.FunctionDef) or _needs_arguments(function.args):
            return None
        name = f"{function.name}() in {display_path(path)}"
        folder, root = None, package_root(path)
        module = _module_name(path, root)
        if is_notebook(path):
            folder, root, module = path.parent, path.parent, "notebook"
            path = self._workspace.notebook_script(path, self._sources.source(path).text)
        call = f"from {PACKAGE}.call import main; main()"
        command = (self._python, "-c", call, str(root), module, str(path), function.name)
        return Entry(name, name, command, folder)


def _needs_arguments(parameters: ast.arguments) -> bool:
    positional = len(parameters.posonlyargs) + len(parameters.args)
    return positional > len(parameters.defaults) or None in parameters.kw_defaults


def _module_name(path: Path, root: Path) -> str:
    *packages, module = path.relative_to(root).with_suffix("").parts
    return ".".join(packages if module == "__init__" else (*packages, module.replace(".", "_")))


def _depth(path: Path) -> tuple[int, Path]:
    return len(path.parts), path


def _is_skipped(path: Path) -> bool:
    hidden = any(part.startswith(".") or part in _SKIPPED_FOLDERS for part in path.parts)
    return hidden or path.name in ("setup.py", "conftest.py")
