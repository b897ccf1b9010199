"""The temporary folder that carries the probes into a program, and its records out."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from xlalint.verify.keeper.caches import CACHES
from xlalint.verify.probes.protocol import PACKAGE, PLAN_VARIABLE, Plan, Target
from xlalint.verify.probes.trackers import tracker_variables

# Python imports the first `sitecustomize` on its path, in every process that the command starts.
_SITECUSTOMIZE = f"""\
import os, sys
_here = os.path.dirname(__file__)
if sys.version_info >= (3, 10) and "{PLAN_VARIABLE}" in os.environ:
    from {PACKAGE}.startup import install
    install()
sys.path[:] = [entry for entry in sys.path if entry != _here]
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = _this
"""


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._site = self.folder / "site"
        self.run = self.folder / "run"
        self.records = self.run / "records"
        self._enough = self.run / "enough"
        self.assignments = self.run / "assignments"
        self.notebooks: dict[Path, Path] = {}  # the notebook behind each script
        shutil.copytree(
            Path(__file__).parent / "probes",
            self._site / PACKAGE,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
        )
        (self._site / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")

    def notebook_script(self, notebook: Path, text: str) -> Path:
        for script, known in self.notebooks.items():
            if known == notebook:
                return script
        script = self.folder / f"notebook_{len(self.notebooks)}.py"
        script.write_text(text, encoding="utf-8-sig")  # the mark overrides a `coding` comment
        self.notebooks[script] = notebook
        return script

    def clear(self) -> None:
        """Clear away the last run, so that no run resumes from another's checkpoint."""
        for folder, names, _ in os.walk(self.run):
            for path in (Path(folder, name) for name in names):
                if not path.is_symlink():  # an overlay leaves folders that nobody may enter
                    with contextlib.suppress(OSError):
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(self.run, ignore_errors=True)
        self.records.mkdir(parents=True)
        self._enough.mkdir()

    def call_off(self, target: int) -> None:
        """Tell the running program that a target needs no more samples."""
        (self._enough / str(target)).touch()

    def prepare(
        self, targets: list[Target], held: Mapping[str, str], has_overlay: bool
    ) -> dict[str, str]:
        """Returns the environment of the next run, in which the program cannot change `held`."""
        self.clear()
        plan = Plan(
            targets,
            held={**held, **tracker_variables(str(self.run))},
            has_overlay=has_overlay,
            workspace=str(self.folder),
            records=str(self.records),
            enough=str(self._enough),
            diverted=str(self.run / "diverted"),
            cache_variables=list(CACHES),
            assignments=str(self.assignments),
            notebooks={str(script): str(path.parent) for script, path in self.notebooks.items()},
        )
        (self.run / "plan.json").write_text(plan.dumps(), encoding="utf-8")
        search_path = filter(None, (str(self._site), os.environ.get("PYTHONPATH")))
        return {
            **plan.held,
            PLAN_VARIABLE: str(self.run / "plan.json"),
            "PYTHONPATH": os.pathsep.join(search_path),
            "PYTHONUNBUFFERED": "1",
            "PYTHON_COLORS": "0",
            # pytest's own import hook would load a test module without its probes.
            "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} --assert=plain",
            "MPLBACKEND": "agg",  # a plot window would hold the program up
        }
