"""What the command says about the fixes that it makes, leaves and takes back."""

import re

import xlalint
from tests.support import BAD_TIMER, SET_UP

TRAINING = SET_UP + (
    "w = torch.ones(2, device=device, requires_grad=True)\n"
    "optimizer = torch.optim.SGD([w], lr=0.1)\n"
    "for step in range(9):\n"
    "    loss = w.square().sum()\n"
)
UPDATE = "    loss.backward()\n    optimizer.step()\n"
READ = "    print(loss.item())\n"
BARRIER = "    torch_xla.sync()\n"
SEEDED = BAD_TIMER + "torch_xla.manual_seed(1)\nnoise = torch.rand(2, device=device)\n"
ON_ONE_RANK = BAD_TIMER.replace("elapsed", "if xm.is_master_ordinal():\n    elapsed")


def test_each_format_gives_the_reason(workspace):
    workspace.write("seeded.py", SEEDED)
    workspace.write("ranks.py", ON_ONE_RANK)
    text = " ".join(workspace.run().out.split())
    assert "= unsafe fix: launch and wait before the timer stops, but a seeded run" in text
    assert "= no fix: the test on line 13 may differ from rank to rank" in text
    for _ in ("fresh", "cached"):
        ranks, seeded = workspace.json()
        assert ranks["fix"] is None and "line 13" in ranks["no_fix_reason"]
        assert seeded["fix"]["applicability"] == "unsafe" and "seeded" in seeded["fix"]["reason"]
    assert "but a seeded run" in workspace.run("--output-format", "sarif").out
    assert "seeded" in xlalint.lint("seeded.py")[0].fix.reason
    remarks = workspace.run("--diff").err
    assert "seeded.py:13:11: XLA101 was not fixed: the fix is unsafe: a seeded run" in remarks
    assert "ranks.py:14:15: XLA101 was not fixed: the test on line 13" in remarks


def test_the_count_announced_is_the_count_fixed(workspace):
    workspace.write("timer.py", BAD_TIMER)
    workspace.write("moves_its_barrier.py", TRAINING + UPDATE + READ + BARRIER)
    workspace.write("no_barrier.py", TRAINING + UPDATE + "    if step % 4 == 0:\n    " + READ)
    assert "Fixable: 4 with `--fix`" in workspace.run().out
    assert "Would fix 4 findings in 3 files" in workspace.run("--diff").err
    result = workspace.run("--fix")
    assert "Fixed 4 findings." in result.out and result.status == 0


def test_findings_that_go_with_another_ones_fix_are_counted_apart(workspace):
    workspace.write("train.py", TRAINING + UPDATE + READ + "    assert loss\n" + BARRIER)
    assert "Fixable: 1 with `--fix`" in workspace.run().out
    assert "Fixed 1 finding, and 1 more with it." in workspace.run("--fix").out


def test_a_fix_that_brings_a_finding_is_taken_back_and_the_others_stay(workspace):
    helper = "def end_step():\n    torch_xla.sync()\n"
    text = TRAINING.replace("for step", helper + "for step") + UPDATE + READ + "    end_step()\n"
    stubborn, timer = workspace.write("stubborn.py", text), workspace.write("timer.py", BAD_TIMER)
    result = workspace.run("--fix")
    assert stubborn.read_text() == text and timer.read_text() != BAD_TIMER
    assert "XLA202 was not fixed: the fix was taken back: it brought a new XLA302" in result.err
    assert "Fixed 1 finding." in result.out and result.status == 1


def test_a_cold_start_that_the_wrong_timer_hid_is_reported_and_the_fix_stays(workspace):
    path = workspace.write("cold.py", BAD_TIMER.replace("y = x @ x\n", "y = x + x\n", 1))
    assert workspace.codes() == ["XLA101"]
    assert "Fixed 1 finding." in workspace.run("--fix").out
    assert "wait=True" in path.read_text() and workspace.codes() == ["XLA105"]


def test_findings_in_the_baseline_are_said_to_be_left(workspace):
    path = workspace.write("timer.py", BAD_TIMER)
    workspace.write("xlalint.toml", 'baseline = "old.json"\n')
    workspace.run("--update-baseline")
    assert re.search("1 old finding .*`--no-baseline`", workspace.run("--fix").err)
    assert path.read_text() == BAD_TIMER
    assert "Fixed 1 finding." in workspace.run("--fix", "--no-baseline").out


def test_fixes_for_an_assumed_device_import_the_module_once(workspace):
    program = (
        (TRAINING + UPDATE + READ + "start = time.time()\ny = x @ x\nprint(time.time() - start)\n")
        .replace(SET_UP, "import sys, time, torch\ndevice = sys.argv[1]\n")
        .replace("optimizer =", "x = torch.eye(2).to(device)\noptimizer =")
    )
    path = workspace.write("any_device.py", program)
    workspace.run("--assume-xla", "--fix", "--unsafe-fixes")
    assert path.read_text().count("mark_step(") > 1 == path.read_text().count("xla_model")


def test_a_closure_does_not_show_a_tensor_that_changes_before_it_runs(workspace):
    halved = TRAINING + READ + "    loss /= 2\n" + UPDATE + BARRIER
    paths = [
        workspace.write("halved.py", halved),
        workspace.write(
            "weights.py", TRAINING + "    print((w * 1)[0].item(), w)\n" + UPDATE + BARRIER
        ),
        workspace.write("kept.py", TRAINING + READ + UPDATE + BARRIER),
    ]
    workspace.run("--fix", "--unsafe-fixes")
    assert ["add_step_closure" in path.read_text() for path in paths] == [False, False, True]


def test_a_helper_is_judged_by_its_callers_in_other_files(workspace):
    helper = workspace.write(
        "helper.py",
        "import time\nimport torch_xla.core.xla_model as xm\n"
        "def square(x, device):\n    x = x.to(device)\n    xm.mark_step()\n"
        "    start = time.time()\n    y = x @ x\n    print(time.time() - start)\n    return y\n",
    )

    def safety():
        return [one["fix"] and one["fix"]["applicability"] for one in workspace.json(helper)]

    assert safety() == ["unsafe"]
    call = "square(torch.eye(2), device)\n"
    workspace.write("main.py", SET_UP + "from helper import square\n" + call)
    assert safety() == ["safe"]
    workspace.write(
        "ranks.py", SET_UP + "from helper import square\nif xm.get_ordinal():\n  " + call
    )
    assert safety() == [None]


def test_a_wait_that_would_lower_a_true_rate_is_not_safe(workspace):
    program = SET_UP + (
        "began = time.time()\n"
        "for _ in range(20):\n"
        "    start = time.time()\n"
        "    y = x @ x\n"
        "    torch_xla.sync()\n"
        "    print(time.time() - start)\n"
        "xm.wait_device_ops()\n"
    )
    workspace.write("rate.py", program + "print(20 / (time.time() - began))\n")
    workspace.write("total.py", program + "print(time.time() - began)\n")
    rate, total = (finding["fix"] for finding in workspace.json("--select", "XLA102"))
    assert "lower the rate" in rate["reason"]
    assert total["applicability"] == "safe"
