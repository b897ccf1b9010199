"""Each entry of the torch and torch_xla models has its effect measured on the device."""

import json

import pytest

from tests.oracle.environment import needs, run_module
from tests.oracle.model_calls import MEMBERS
from xlalint.runtimes.torch import table as torch
from xlalint.runtimes.torch_xla import table as torch_xla

TABLE = torch.TABLE | torch_xla.TABLE


@needs()
def test_each_entry_has_its_effect_or_a_reason_why_it_cannot_run():
    done = run_module("tests.oracle.model_checks")
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout.splitlines()[-1])
    assert results.keys() == TABLE.keys()
    wrong = {
        name: result
        for name, result in results.items()
        if result != "ok" and not result.startswith("skipped: ")
    }
    assert not wrong


@pytest.mark.parametrize("name", MEMBERS)
def test_each_sample_member_stands_for_an_entry(name):
    assert name in TABLE
