"""The scripts that are run in place of notebooks."""

from __future__ import annotations

from pathlib import Path

from xlalint.verify.plan.sources import Sources


class NotebookScripts:
    def __init__(self, folder: Path, sources: Sources) -> None:
        self._folder = folder
        self._sources = sources
        self.notebooks: dict[Path, Path] = {}  # the notebook behind each script

    def script_for(self, notebook: Path) -> Path:
        """Raises SourceError."""
        for script, known in self.notebooks.items():
            if known == notebook:
                return script
        script = self._folder / f"notebook_{len(self.notebooks)}.py"
        script.write_text(self._sources.source(notebook).text, "utf-8")
        self.notebooks[script] = notebook
        return script
