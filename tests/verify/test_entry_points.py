"""Which script is run for a finding, where the user gives no command. Nothing is run here."""

import sys
import textwrap

import pytest

import xlalint
from tests.support import BAD_TIMER
from xlalint.verify.plan.entry_points import EntryPoints
from xlalint.verify.plan.notebooks import NotebookScripts
from xlalint.verify.plan.sources import Sources

MEASURE = f"def measure(size):\n{textwrap.indent(BAD_TIMER, '    ')}"


def calling(module):
    return f"from {module} import measure\nmeasure(3)\n"


def chosen_command(workspace, flagged, files):
    for name, text in {**files, flagged: MEASURE}.items():
        workspace.write(name, text)
    (finding,) = xlalint.lint(flagged, select=["XLA101"])
    sources = Sources()
    entry_points = EntryPoints([workspace.root], sources, NotebookScripts(workspace.root, sources))
    entry = entry_points.choose(finding, sys.executable)
    return entry and entry.description


@pytest.mark.parametrize(
    ("flagged", "files", "command"),
    [
        pytest.param("bench.py", {"run.py": calling("bench")}, "python run.py", id="beside"),
        pytest.param(
            "src/tools/bench.py",
            {"src/tools/__init__.py": "", "scripts/run.py": calling("tools.bench")},
            "python scripts/run.py",
            id="src-layout",
        ),
        pytest.param(
            "tools/bench.py",
            {"tools/__init__.py": "from .bench import *\n", "run.py": calling("tools")},
            "python run.py",
            id="exported-by-its-package",
        ),
        pytest.param(
            "tools/bench.py",
            {"tools/__init__.py": "", "tools/run.py": calling(".bench")},
            "python -m tools.run",
            id="relative",
        ),
        pytest.param(
            "scripts/bench.py",
            {"src/go.py": "from bench import measure\n", "scripts/run.py": calling("go")},
            "python scripts/run.py",
            id="beside-the-script-and-not-the-importer",
        ),
        pytest.param(
            "bench.py",
            {"examples/pyproject.toml": "", "examples/run.py": calling("bench")},
            "python examples/run.py",
            id="from-a-nested-project",
        ),
        pytest.param(
            "vendor/bench.py",
            {"run.py": "import sys\nsys.path.append('vendor')\n" + calling("bench")},
            "python run.py",
            id="added-to-the-path",
        ),
        pytest.param(
            "accelerate/bench.py",
            {"accelerate/__init__.py": "", "run.py": calling("accelerate.bench")},
            "python run.py",
            id="in-a-modelled-library",
        ),
        pytest.param("profile.py", {"run.py": calling("profile")}, "python run.py", id="shadowing"),
        pytest.param("bench.py", {"run.py": "import bench\n"}, None, id="never-called"),
        pytest.param("bench.py", {"run.py": calling("other")}, None, id="never-imported"),
    ],
)
def test_a_script_is_chosen_by_what_it_imports_and_calls(workspace, flagged, files, command):
    assert chosen_command(workspace, flagged, files) == command
