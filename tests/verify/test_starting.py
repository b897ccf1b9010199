"""What is run, with which interpreter, on which device, and what is said when that fails."""

import importlib.util
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support import BAD_TIMER, GOOD_TIMER, REPOSITORY, WAIT
from tests.verify.replays import files, needs_namespaces, needs_xla, only, verify
from xlalint.runtimes.torch_xla import neuron
from xlalint.runtimes.torch_xla.hardware import choose_device, count_tpu_chips, explain_missing_tpu
from xlalint.runtimes.torch_xla.installation import explain_busy_device, explain_import_failure
from xlalint.verify.assess.failures import traceback_tail

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="--verify needs Linux")


# The run as written shows all of XLA105, which spares these tests a corrected run.
COLD_TIMER = GOOD_TIMER.replace("y = x @ x\n", "", 1).replace(WAIT, "", 1) + "print(elapsed)\n"


def in_function(head):
    return f"def {head}:\n{textwrap.indent(COLD_TIMER, '    ')}"


@needs_xla
def test_a_finding_in_a_module_is_reached_through_the_script_that_calls_it(workspace, home):
    workspace.write("tools/__init__.py", "")
    workspace.write("tools/bench.py", in_function("measure(size)"))
    workspace.write("other.py", "import tools.bench\nopen('ran', 'w')\n")
    # The verifier's device holds, whatever the program asks for.
    pin = "import os\nos.environ['PJRT_DEVICE'] = 'ABACUS'\n"
    workspace.write("run.py", pin + "from tools.bench import measure as go\ngo(3)\n")
    assert only(verify(workspace, "--no-overlay", ".")[1], "XLA105")["verdict"] == "confirmed"
    assert not (workspace.root / "ran").exists()
    assert not list(workspace.root.rglob("bench*.pyc"))


@needs_xla
def test_a_function_without_arguments_is_called(workspace):
    workspace.write("my-bench.py", in_function("measure(size=3)"))
    assert only(verify(workspace, "my-bench.py")[1], "XLA105")["verdict"] == "confirmed"


@needs_xla
def test_pytest_as_the_command(workspace):
    workspace.write("test_speed.py", in_function("test_speed(tmp_path)"))
    _, found = verify(workspace, "test_speed.py", "--", "pytest", "-p", "no:hypothesispytest")
    assert only(found, "XLA105")["verdict"] == "confirmed"


@needs_xla
def test_a_function_with_arguments_is_not_reached(workspace, home):
    workspace.write("bench.py", "open('ran', 'w')\n" + in_function("measure(size)"))
    status, found = verify(workspace, "--no-overlay", "bench.py")
    assert only(found, "XLA105")["verdict"] == "not-reached"
    assert "xlalint --verify bench.py -- python" in only(found, "XLA105")["summary"]
    assert not (workspace.root / "ran").exists()
    assert status == 1


@needs_xla
def test_a_script_sees_itself_as_python_would_have_run_it(workspace, home):
    view = "import sys\nprint(__name__, __file__, __spec__, sys.argv, sys.path[0], file=out)\n"
    script = "out = open('seen', 'a')\n" + view + "out.close()\n" + in_function("measure(size)")
    workspace.write("scripts/bench.py", script)
    command = ("python", "scripts/bench.py", "--steps", "5")
    _, found = verify(workspace, "--no-overlay", "scripts", "--", *command)
    assert "ended without running this line" in only(found, "XLA105")["summary"]
    path = workspace.root / "scripts/bench.py"
    assert (workspace.root / "seen").read_text() == (
        f"__main__ {path} None {list(command[1:])} {path.parent}\n"
    )


@needs_xla
def test_with_no_finding_it_says_that_nothing_was_run(workspace, home):
    workspace.write("bench.py", "open('ran', 'w')\n")
    flags = ("--verify", "--no-overlay", "--report", "report.html")
    result = workspace.run(*flags, "bench.py", "--", "python", "bench.py")
    assert result.status == 0
    assert not (workspace.root / "ran").exists()
    for said in (result.err, (workspace.root / "report.html").read_text()):
        assert "nothing was run" in said.lower()
        assert "--profile" in said


def test_the_extra_names_no_release_so_that_it_replaces_none():
    extras = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert all(name.isidentifier() for name in extras["optional-dependencies"]["verify"])


def install_empty(python, name, version, source=""):
    (site,) = python.parent.parent.glob("lib/*/site-packages")
    (site / f"{name}.py").write_text(source)
    (site / f"{name}-{version}.dist-info").mkdir()
    (site / f"{name}-{version}.dist-info/METADATA").write_text(
        f"Name: {name}\nVersion: {version}\n"
    )


def refusal(workspace, *argv):
    workspace.write("bench.py", BAD_TIMER)
    result = workspace.run("--verify", "bench.py", *argv)
    assert (result.status, result.out) == (2, "")
    return result.err.splitlines()[-1]


def test_an_interpreter_without_torch_xla(workspace, bare_python):
    assert "has no torch_xla" in refusal(workspace, "--python", bare_python)


def test_a_torch_that_does_not_match(workspace, bare_python):
    install_empty(bare_python, "torch", "2.7.1")
    install_empty(bare_python, "torch_xla", "2.9.0")
    assert "install `torch==2.9.*`" in refusal(workspace, "--python", bare_python)


def test_a_broken_install_is_not_taken_for_a_verdict(workspace, bare_python):
    install_empty(bare_python, "torch", "2.9.0")
    install_empty(bare_python, "torch_xla", "2.9.0", "raise ImportError('undefined symbol: _ZN')")
    assert "does not match its torch" in refusal(workspace, "--python", bare_python)


NEURON_JOB = """\
import os, pathlib
os.environ["NEURON_COMPILE_CACHE_URL"] = "cache"
os.environ["NEURON_CC_FLAGS"] = "--optlevel=1 --cache_dir=cache"
assert os.environ["NEURON_CC_FLAGS"].split() == ["--optlevel=1"]
entries = pathlib.Path(os.environ["NEURON_COMPILE_CACHE_URL"], "neuronxcc-2")
(entries / "MODULE_new").mkdir(parents=True)
(entries / "MODULE_new/model.hlo_module.pb.lock").touch()
if os.getpid(): raise SystemExit(" ".join(sorted(entry.name for entry in entries.iterdir())))
"""


@pytest.mark.skipif(count_tpu_chips() > 0, reason="this machine has a TPU")
@pytest.mark.parametrize(
    ("flags", "entries"),
    [
        pytest.param((), "MODULE_done MODULE_new", marks=needs_namespaces),
        (("--no-overlay",), "MODULE_new"),
    ],
)
def test_neuron_is_chosen_and_gets_its_own_cache(
    workspace, bare_python, home, monkeypatch, flags, entries
):
    for name in ("torch", "torch_xla", "libneuronxla"):
        install_empty(bare_python, name, "2.9.0")
    monkeypatch.delenv("PJRT_DEVICE")
    monkeypatch.setenv("NEURON_COMPILE_CACHE_URL", "cache")
    workspace.write("cache/neuronxcc-2/MODULE_done/model.done", "")
    workspace.write("cache/neuronxcc-2/MODULE_busy/model.hlo_module.pb.lock", "")
    workspace.write("bench.py", NEURON_JOB + BAD_TIMER)
    before = files(workspace.root / "cache")
    found = only(verify(workspace, "--python", bare_python, *flags, "bench.py")[1], "XLA101")
    assert (found["device"], found["measurements"]["traceback"]) == ("NEURON", entries)
    assert files(workspace.root / "cache") == before


def test_a_killed_neuron_compile_does_not_hold_up_the_next_run(tmp_path):
    cache = tmp_path / "cache"
    neuron.prepare_cache(cache, has_overlay=False)
    for name in ("MODULE_done/model.done", "MODULE_killed/model.hlo_module.pb.lock"):
        (cache / "neuronxcc-2" / name).parent.mkdir(parents=True)
        (cache / "neuronxcc-2" / name).touch()
    neuron.prepare_cache(cache, has_overlay=False)
    assert [entry.name for entry in cache.glob("*/*")] == ["MODULE_done"]


@needs_xla
def test_the_interpreter_needs_no_xlalint(workspace, bare_python):
    packages = Path(importlib.util.find_spec("torch_xla").origin).parent.parent
    (site,) = bare_python.parent.parent.glob("lib/*/site-packages")
    for entry in packages.iterdir():
        if "xlalint" not in entry.name and "libcst" not in entry.name:
            (site / entry.name).symlink_to(entry)
    workspace.write("bench.py", COLD_TIMER)
    _, found = verify(workspace, "--python", bare_python, "bench.py")
    assert only(found, "XLA105")["verdict"] == "confirmed"


@needs_xla
@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--python", "no-such-python"], "no such program"),
        (["--python", "true"], "not a working Python"),
        (["--", "no-such-command"], "no such program"),
        (["--report", "missing/report.html"], "cannot write"),
        (["--device", "neuron"], "has no libneuronxla"),
        (["--report", "bench.py"], "must end in .html"),
    ],
)
def test_bad_arguments(workspace, argv, message):
    assert message in refusal(workspace, *argv)


@pytest.mark.skipif(count_tpu_chips() > 0, reason="this machine has a TPU")
def test_asking_for_a_missing_tpu_exits_2_before_anything_runs(workspace, bare_python):
    assert "has no TPU" in refusal(workspace, "--device", "tpu", "--python", bare_python)


def test_tpu_chips_are_counted_by_their_pci_ids(tmp_path):
    ids = [("0x1ae0", "0x005e"), ("0x1ae0", "0x0063"), ("0x1ae0", "0x0042"), ("0x8086", "0x005e")]
    for slot, (vendor, device) in enumerate(ids):
        (tmp_path / str(slot)).mkdir()
        (tmp_path / f"{slot}/vendor").write_text(vendor + "\n")
        (tmp_path / f"{slot}/device").write_text(device + "\n")
    assert count_tpu_chips(tmp_path) == 2


@pytest.mark.parametrize(
    ("flag", "requested", "chips", "device"),
    [
        ("auto", None, 0, "CPU"),
        ("auto", None, 4, "TPU"),
        ("auto", "CPU", 4, "CPU"),
        ("auto", "NEURON", 0, "NEURON"),
        ("cpu", "TPU", 4, "CPU"),
        ("tpu", "CPU", 4, "TPU"),
    ],
)
def test_the_choice_of_device(flag, requested, chips, device):
    assert choose_device(flag, requested, chips) == device
    assert explain_missing_tpu(flag, requested, chips) is None


@pytest.mark.parametrize(("flag", "requested"), [("tpu", None), ("tpu", "CPU"), ("auto", "TPU")])
def test_a_missing_tpu_never_falls_back(flag, requested):
    assert "has no TPU" in explain_missing_tpu(flag, requested, chips=0)


def test_the_usual_failures_are_explained():
    missing = "ImportError: libpython3.11.so.1.0: cannot open shared object file"
    assert "cannot find libpython3.11.so.1.0" in explain_import_failure(missing, {})
    held = "RuntimeError: ABORTED: The TPU is already in use by process with pid 4242. Not attempt"
    assert "(pid 4242)" in explain_busy_device(held)
    busy = "TPU initialization failed: open(/dev/vfio/0): Device or resource busy"
    assert "held by another process" in explain_busy_device(busy)
    assert explain_busy_device("OSError: Device or resource busy: 'data'") is None


def test_the_ranks_traceback_is_preferred_to_its_launchers():
    output = (
        "[rank0]: Traceback (most recent call last):\n"
        '[rank0]:   File "<frozen runpy>", line 88, in _run_code\n'
        '[rank0]:   File "train.py", line 3, in <module>\n'
        "[rank0]:     step()\n"
        "[rank0]: KeyError: 'rate'\n"
        "Traceback (most recent call last):\n"
        '  File "torchrun", line 8, in <module>\n'
        "ChildFailedError:\n"
    )
    assert traceback_tail(output)[1:] == [
        '  File "train.py", line 3, in <module>',
        "    step()",
        "KeyError: 'rate'",
    ]
