"""Pitfalls that are not found. When one is, its program moves in with the other fixtures."""

import pytest

from tests.analysis.marks import Case, case_id, case_paths

missed = pytest.mark.xfail(strict=True, raises=AssertionError, reason="a known miss")


@missed
@pytest.mark.parametrize("path", case_paths("known_misses"), ids=case_id)
def test_findings_are_the_marked_ones(path, tmp_path):
    assert Case.read(path).disagreements(tmp_path) == []


@pytest.mark.parametrize("path", case_paths("known_misses"), ids=case_id)
def test_nothing_false_is_found_instead(path, tmp_path):
    assert {kind for kind, *_ in Case.read(path).disagreements(tmp_path)} == {"missed"}


@pytest.mark.parametrize("importers", [60, pytest.param(61, marks=missed)])
def test_a_device_is_handed_on_by_a_much_imported_module(importers, tmp_path):
    files = {
        "hardware.py": "import torch_xla\ndef pick():\n    return torch_xla.device()\n",
        "utils.py": "import hardware\ndef device():\n    return hardware.pick()\n",
        "train.py": "import torch, utils\nprint(torch.ones(9).to(utils.device()) * 2)\n",
        **{f"other{number}.py": "import utils\n" for number in range(importers - 1)},
    }
    assert Case(files).findings(tmp_path) == {("train.py", 2, "XLA201")}
