"""Files that users made for the first release. Never record or edit these to make a test pass."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import AGNOSTIC, BAD_TIMER, SET_UP, STOP, STOP_ROW

HERE = Path(__file__).parent
BASELINE = "xlalint-baseline.json"
RECORDED = json.loads((HERE / "baseline" / BASELINE).read_bytes())["findings"]
RECORDED_RULES = ("--select", ",".join(sorted({entry["code"] for entry in RECORDED})))


@pytest.fixture
def recorded(workspace):
    """A project with the baseline that the first release's `--update-baseline` wrote."""
    shutil.copytree(HERE / "baseline", workspace.root, dirs_exist_ok=True)
    return workspace


def test_its_baseline_hides_its_findings_and_no_new_one(recorded):
    assert sorted(recorded.codes(*RECORDED_RULES)) == sorted(entry["code"] for entry in RECORDED)
    recorded.write("new.py", BAD_TIMER)
    assert recorded.found("--baseline", BASELINE, *RECORDED_RULES) == [
        ("new.py", STOP_ROW, "XLA101")
    ]


def test_the_same_baseline_is_written_today(recorded):
    assert recorded.run("--baseline", "new.json", "--update-baseline", *RECORDED_RULES).status == 0
    assert (recorded.root / "new.json").read_text() == (recorded.root / BASELINE).read_text()


def before_the_stop(lines):
    return BAD_TIMER.replace(STOP, f"import vendor\n{lines}\n{STOP}")


# For each key, a program whose findings depend on it.
PROGRAMS = {
    "select.py": SET_UP + "y = y @ x\ntorch_xla.sync()\ntorch_xla.sync()\n",
    "extend_select_and_levels.py": SET_UP + "total = (y @ x).sum().item()\n",
    "ignore.py": SET_UP + "assert (y @ x).sum() > 0\n",
    "extend_ignore.py": SET_UP + "print(y @ x)\n",
    "old/exclude.py": BAD_TIMER,
    "third_party/extend_exclude.py": BAD_TIMER,
    "scratch/per_file_ignores.py": BAD_TIMER,
    "assume_xla.py": AGNOSTIC,
    "barriers.py": before_the_stop("vendor.flush()"),
    "waits.py": before_the_stop("vendor.wait()"),
    "reads.py": SET_UP + "import vendor\nvendor.fetch(y @ x)\n",
    "devices.py": BAD_TIMER.replace("torch_xla.device()", "vendor.chip()").replace(
        "import time", "import time, vendor"
    ),
}


@pytest.mark.parametrize("name", ["xlalint.toml", ".xlalint.toml", "pyproject.toml"])
def test_every_key_of_its_settings_has_its_effect(recorded, name):
    settings = (HERE / "settings/every-key.toml").read_text()
    if name == "pyproject.toml":
        settings = "[tool.xlalint]\n" + settings.replace("\n[", "\n[tool.xlalint.")
    recorded.write(name, settings)
    for program, text in PROGRAMS.items():
        recorded.write(program, text)
    assert [(file, code) for file, _, code in recorded.found("--ignore", "XLA104,XLA105")] == [
        ("assume_xla.py", "XLA101"),
        ("barriers.py", "XLA102"),
        ("devices.py", "XLA101"),
        ("extend_select_and_levels.py", "XLA202"),
        ("reads.py", "XLA202"),
        ("waits.py", "XLA101"),
    ]
    assert recorded.json("extend_select_and_levels.py")[0]["severity"] == "note"
    assert recorded.found("old/exclude.py") == []
