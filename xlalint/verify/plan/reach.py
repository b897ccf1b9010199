"""Tell, by the names that it mentions, whether running a script could lead to a line.

This errs towards yes: it only spares running scripts that cannot.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from xlalint.source.import_statements import all_import_items
from xlalint.verify.plan.sources import Sources
from xlalint.verify.probes.locate import FUNCTIONS, ancestry, is_main_guard
from xlalint.verify.probes.protocol import AstSpan

_DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_MAX_MODULES = 2000


class ReachableCode:
    def __init__(self, script: Path, sources: Sources) -> None:
        self._script = script
        self._sources = sources
        self.modules = self._imported_modules()
        self._names = self._mentioned_names()

    def leads_to(self, place: AstSpan) -> bool:
        path = Path(place.path)
        if path not in self.modules:
            return False
        tree = self._sources.tree(path)
        if not tree.body:  # too new to parse here, so let its own interpreter try
            return path == self._script
        for node in ancestry(tree, place):
            if is_main_guard(node) and path != self._script:
                return False
            if isinstance(node, _DEFINITIONS):
                return node.name in self._names
        return True

    def _imported_modules(self) -> set[Path]:
        found, waiting = {self._script}, [self._script]
        while waiting and len(found) < _MAX_MODULES:
            new = set(self._imports(waiting.pop())) - found
            found |= new
            waiting += new
        return found

    def _imports(self, path: Path) -> Iterator[Path]:
        # `sys.path` has the script's folder, and often the working folder too.
        origins = dict.fromkeys((path, self._script, Path.cwd() / "__main__.py"))
        for item in all_import_items(self._sources.tree(path)):
            for origin in (path,) if item.level else origins:
                yield from self._sources.resolver(origin).files_run(origin, item.dotted, item.level)

    def _mentioned_names(self) -> set[str]:
        """From the code that runs at once, through the definitions that it names."""
        waiting: list[ast.AST] = []
        definitions: dict[str, list[ast.AST]] = {}
        for path in self.modules:
            for node in _top_level(self._sources.tree(path), as_script=path == self._script):
                if isinstance(node, _DEFINITIONS):
                    definitions.setdefault(node.name, []).append(node)
                elif isinstance(node, ast.alias):
                    renamed = ast.Name(node.name.rpartition(".")[2])
                    definitions.setdefault(node.asname or "", []).append(renamed)
                else:
                    waiting.append(node)
        names: set[str] = set()
        while waiting:
            for node in ast.walk(waiting.pop()):
                name = _name_in(node)
                if name and name not in names:
                    names.add(name)
                    waiting += definitions.get(name, ())
                    if name == "main":  # `unittest.main()` and `absltest.main()` find the tests
                        tests = [known for known in definitions if "test" in known.lower()]
                        waiting += map(ast.Name, tests)
        return names


def _name_in(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.alias):  # an import inside a function
        return node.name
    return None


def _top_level(node: ast.AST, as_script: bool) -> Iterator[ast.AST]:
    """The definitions, imported names and expressions of a module's own scope."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*_DEFINITIONS, ast.expr, ast.alias)):
            yield child
            # `@app.command()` registers a function, and running the script may call it.
            if as_script and isinstance(child, FUNCTIONS) and _is_registered(child):
                yield ast.Name(child.name)
        elif as_script or not is_main_guard(child):
            yield from _top_level(child, as_script)


def _is_registered(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return any(
        isinstance(part, ast.Attribute) and part.attr in ("command", "automain", "callback")
        for decorator in function.decorator_list
        for part in ast.walk(decorator)
    )
