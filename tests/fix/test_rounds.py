"""Fixes of one scope share a round, unless one bears on another."""

import re
import textwrap

import pytest

from tests.fix.many_findings import CUDA, IN_A_LOOP, JAX, SHAPES, TIMER, XLA
from xlalint.apply.bearing import FixesAhead
from xlalint.check.run import Linter


@pytest.fixture
def fix(workspace, monkeypatch):
    """Gives the fixed text of all the files, and how many lints that took."""
    check, lints = Linter.check, []
    monkeypatch.setattr(Linter, "check", lambda *args: lints.append(1) or check(*args))

    def run(program, *flags, **modules):
        texts = {"main": program, **modules}
        paths = [workspace.write(f"{name}.py", text) for name, text in texts.items()]
        lints.clear()
        workspace.run("-n", "--fix", *flags)
        # Fixes that share a round share their new variable too.
        fixed = re.sub(r"(result|value)_\d+", r"\1", "".join(path.read_text() for path in paths))
        assert fixed != "".join(texts.values())
        return fixed, len(lints)

    return run


@pytest.fixture
def fix_one_at_a_time(fix, monkeypatch):
    def run(*args, **modules):
        with monkeypatch.context() as patch:
            patch.setattr(FixesAhead, "bear_on", lambda self, *_, **__: bool(self._by_file))
            return fix(*args, **modules)[0]

    return run


@pytest.mark.parametrize("name", SHAPES)
def test_more_fixes_take_no_more_rounds(workspace, fix, fix_one_at_a_time, name):
    few, lints = fix(SHAPES[name].program(3))
    assert few == fix_one_at_a_time(SHAPES[name].program(3))
    assert fix(SHAPES[name].program(12))[1] == lints
    assert not any(finding["fix"] for finding in workspace.json("-n"))


def in_a_loop(body):
    return XLA + IN_A_LOOP.format(textwrap.indent(body, "    "))


NESTED = f"outer = time.time()\n{TIMER.format(n=1)}print(time.time() - outer)\n"
HELPER = "def measure(x):\n" + textwrap.indent(f"{TIMER.format(n='')}return y\n", "    ")
AROUND_A_CALL = f"{TIMER.format(n=1)}t = time.time()\nz = measure(x)\nprint(time.time() - t)\n"
STEPS = textwrap.indent(TIMER.format(n=2), "    ")
# In each, one fix makes another needless, changes it or makes it unsafe.
BEARING = {
    "nested timers": XLA + NESTED,
    "nested timers on CUDA": CUDA + NESTED,
    "a timer that holds an earlier one's work, on JAX": JAX
    + "t = time.time()\ny = x @ x\nprint(time.time() - t)\nz = x @ x\nprint(time.time() - t)\n",
    "a timer around a call": XLA + HELPER + AROUND_A_CALL,
    "a rate around a timer, whose wait would lower it": CUDA
    + "def main():\n  t = time.time()\n  steps()\n  print(100 / (time.time() - t))\n"
    + f"def steps():\n  for step in range(100):\n{STEPS}main()\n",
    "reads of one step's work": in_a_loop(
        "a = x @ x\nb = x @ x\nprint(a.item())\nprint(b.item())\n"
    ),
    "a total that is read now and then": in_a_loop(
        "a = x @ x\nx += a\nprint(a.item())\nif step % 10 == 0:\n    print((x / 2).item())\n"
    ),
    "barriers in a row": XLA + "x = x @ x\n" + "torch_xla.sync()\n" * 4 + "print(x)\n",
    "barriers that split a step": in_a_loop("x = x @ x\ntorch_xla.sync()\n" * 3 + "x = x @ x\n"),
}


@pytest.mark.parametrize("name", BEARING)
def test_a_fix_waits_for_one_that_bears_on_it(fix, fix_one_at_a_time, name):
    flags = ["--unsafe-fixes"] * ("split" in name)
    assert fix(BEARING[name], *flags)[0] == fix_one_at_a_time(BEARING[name], *flags)


def test_and_for_one_in_another_file(fix):
    fixed, _ = fix(f"from helper import measure\n{XLA}{AROUND_A_CALL}", helper=XLA + HELPER)
    assert "z = measure(x)\nprint(" in fixed and "    xm.wait_device_ops()\n    print(" in fixed
