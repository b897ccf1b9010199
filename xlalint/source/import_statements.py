"""Read an import statement of the standard library's tree."""

from __future__ import annotations

import ast
from typing import NamedTuple

_IMPORTS = (ast.Import, ast.ImportFrom)


class ImportItem(NamedTuple):
    """One of the things that a statement lists, with the commas between them."""

    dotted: str  # `a.b` in both `import a.b` and `from a import b`
    level: int  # the dots in front of it
    name: str  # the one that is bound
    target: str  # what that name stands for: `import a.b` binds only `a`

    @property
    def package(self) -> str:
        """Empty for a relative import."""
        return "" if self.level else self.dotted.partition(".")[0]


def import_items(node: ast.AST) -> list[ImportItem]:
    """Empty for any other kind of node."""
    items = []
    if isinstance(node, ast.Import):
        for alias in node.names:
            target = alias.name if alias.asname else alias.name.partition(".")[0]
            items.append(ImportItem(alias.name, 0, alias.asname or target, target))
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            dotted = f"{node.module}.{alias.name}" if node.module else alias.name
            items.append(ImportItem(dotted, node.level, alias.asname or alias.name, dotted))
    return items


def all_import_items(tree: ast.AST) -> list[ImportItem]:
    return [
        item for node in ast.walk(tree) if isinstance(node, _IMPORTS) for item in import_items(node)
    ]
