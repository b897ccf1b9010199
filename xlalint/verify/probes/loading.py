"""Have Python run the probed copy of a file, however the program comes to it.

The copy exists in memory alone: no source file and no bytecode cache is written.
"""

from __future__ import annotations

import ast
import builtins
import os
import runpy
import sys
from collections import defaultdict
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from .instrument import insert_probes
from .journal import Journal
from .notebook import prepare_notebook
from .protocol import CALL, OUTERMOST, AstSpan, Plan, ProbeFailed, ProbeId

# The verdict can do without these, so a place that cannot be probed is no error.
_OPTIONAL_ROLES = ("tensor", "work", OUTERMOST, CALL)


class ProbingLoader:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._notebooks = plan.notebooks
        self._journal = journal
        self._places: dict[str, list[tuple[ProbeId, AstSpan]]] = defaultdict(list)
        for number, target in enumerate(plan.targets):
            for role, place in target.places.items():
                self._places[place.path].append(((number, role), place))

    def install(self) -> None:
        get_code, run_code = SourceFileLoader.get_code, runpy._run_code  # type: ignore[attr-defined]

        def get_probed_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self.compile(loader.path) if self.probes(loader.path) else get_code(loader, name)

        # `multiprocessing` gives its workers the main script by way of runpy.
        def run_probed_code(code: CodeType, *args: Any, **kwargs: Any) -> Any:
            probed = self.probes(code.co_filename)
            return run_code(self.compile(code.co_filename) if probed else code, *args, **kwargs)

        SourceFileLoader.get_code = get_probed_code  # type: ignore[method-assign,assignment]
        runpy._run_code = run_probed_code  # type: ignore[attr-defined]
        if sys.argv and self.probes(sys.argv[0]):
            sys.path_hooks.insert(0, _Script(self, sys.argv[0]).claim)

    def probes(self, path: str) -> bool:
        real = os.path.realpath(path)
        return real in self._places or real in self._notebooks

    def notebook_folder(self, path: str) -> str | None:
        return self._notebooks.get(os.path.realpath(path))

    def compile(self, path: str) -> CodeType:
        if self.notebook_folder(path):
            # Parsed as text, since a `coding` comment in a cell means nothing.
            tree = ast.parse(Path(path).read_text("utf-8"), path)
            prepare_notebook(tree)
        else:
            tree = ast.parse(Path(path).read_bytes(), path)
        for number, role in insert_probes(tree, self._places.get(os.path.realpath(path), ())):
            if not role.startswith(_OPTIONAL_ROLES):
                self._journal.write(ProbeFailed(number, f"its {role} is not where it was linted"))
        return compile(tree, path, "exec", dont_inherit=True)


class _Script:
    """Runs `python script.py`, which no import hook would see.

    Python first offers the script's path to `sys.path_hooks`, in case it is a zip file. If one
    takes it, Python runs the `__main__` that it finds there: here, a stub that runs the script.
    """

    def __init__(self, loader: ProbingLoader, path: str) -> None:
        self._loader = loader
        self._path = os.path.abspath(path)  # noqa: PTH100 (`Path.absolute` keeps "..")

    def claim(self, entry: str) -> _Script:
        if os.path.realpath(entry) != os.path.realpath(self._path):
            raise ImportError
        sys.path_hooks.remove(self.claim)
        return self

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, origin=self._path) if name == "__main__" else None

    def get_code(self, name: str) -> CodeType:
        return compile("__loader__.run(globals())", "<xlalint>", "exec")

    def run(self, main: dict[str, Any]) -> None:
        sys.path_importer_cache.pop(sys.path[0], None)
        folder = str(Path(self._path).resolve().parent)
        sys.path[0] = self._loader.notebook_folder(self._path) or folder
        if getattr(sys.flags, "safe_path", False):
            del sys.path[0]
        main.update(
            __file__=self._path,
            __spec__=None,
            __package__=None,
            __builtins__=builtins,
            __loader__=SourceFileLoader("__main__", self._path),
        )
        exec(self._loader.compile(self._path), main)
