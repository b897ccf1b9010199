"""The command and the library call, end to end."""

import codecs
import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import xlalint
from tests.support import BAD_TIMER, GOOD_TIMER, NOTE_ONLY, SET_UP, STOP, STOP_ROW, TIMER, notebook
from xlalint.check.projects import Projects

FOUND = [("a.py", STOP_ROW, "XLA101")]
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "coding line": lambda text: (
        text.replace("time\n", "time  # é\n", 1)
        .replace("import time", "# coding: latin-1\nimport time", 1)
        .encode("latin-1")
    ),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "form feed": lambda text: text.replace("\n\ndevice", "\n\f\ndevice").encode(),
    "non-ASCII names": lambda text: text.replace("elapsed", "durée").encode(),
}


@pytest.mark.parametrize(("program", "status"), [(GOOD_TIMER, 0), (NOTE_ONLY, 0), (BAD_TIMER, 1)])
def test_exit_status(workspace, program, status):
    workspace.write("a.py", program)
    assert workspace.module("xlalint").status == status
    assert workspace.run("--exit-zero").status == 0


def test_default_output(workspace):
    workspace.write("a.py", BAD_TIMER)
    out = workspace.run().out
    assert out.startswith("error[XLA101]: ") and f"--> a.py:{STOP_ROW}:" in out
    assert f"{STOP_ROW} | {STOP}" in out and "Found 1 error in 1 file." in out


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        ("--selct XLA1", "unknown flag `--selct`; did you mean `--select`?"),
        ("--select XLA9", "unknown rule code `XLA9`"),
        ("--output-format xml", "invalid choice"),
        ("nowhere.py", "no such file or folder: nowhere.py"),
        ("--config nowhere.toml", "cannot read nowhere.toml"),
        ("--explain XLA0002", "did you mean `XLA002`?"),
        ("--verify --fix", "--verify cannot be used with --fix"),
        ("--report a.html", "--report needs --verify"),
        ("--update-baseline", "needs --baseline"),
        ("- a.py", "not both"),
        ("-o a.py/out.txt", "cannot write"),
        ("-o a.py", "would write the findings over a.py"),
        ("--device tpu", "--device needs --verify"),
        ("--time-limit 3", "--time-limit needs --verify"),
        ("check .", "no subcommands: leave out `check`"),
        ("--show-fixes", "`--diff` shows the fixes"),
        ("--select XLA1 XLA2", "join codes with commas"),
        ("--select XLA1xx", "did you mean `XLA1`?"),
        ("--select E501", "see `xlalint --list-rules`"),
        ("--explain XLA3", "name one of XLA301, XLA302"),
    ],
)
def test_bad_usage(workspace, argv, words):
    workspace.write("a.py", "")
    result = workspace.run(*argv.split())
    assert (result.status, result.out) == (2, "") and words in result.err


def test_a_folder_may_be_named_like_a_command_of_ruff(workspace):
    workspace.write("check/a.py", BAD_TIMER)
    assert workspace.codes("check") == ["XLA101"]


def test_flags_and_paths_mix(workspace):
    for name in ("a.py", "b.py", "-c.py"):
        workspace.write(name, "(")
    found = workspace.found("b.py", "--no-cache", "a.py", "--", "-c.py")
    assert [name for name, _, _ in found] == ["-c.py", "a.py", "b.py"]


def test_broken_files_do_not_hide_the_others(workspace):
    workspace.write("a.py", BAD_TIMER)
    workspace.write("b.py", b"\xff")
    workspace.write("c.py", "def f(:")
    workspace.write("d.py", "import torch_xla\nx = " + "[" * 5000 + "]" * 5000)
    assert workspace.codes() == ["XLA101", "XLA001", "XLA002", "XLA003"]


def test_an_internal_error_costs_one_file(workspace, monkeypatch):
    check = Projects.check
    monkeypatch.setattr(
        Projects, "check", lambda self, p: 1 / 0 if p.stem == "0" else check(self, p)
    )
    workspace.write("0.py", "")
    workspace.write("a.py", BAD_TIMER)
    result = workspace.run("--exit-zero")
    assert result.status == 2 and "XLA101" in result.out
    assert "internal error in 0.py: ZeroDivisionError" in result.err
    with pytest.raises(xlalint.InternalError, match=r"0\.py") as caught:
        xlalint.lint()
    assert [finding.code for finding in caught.value.findings] == ["XLA101"]


def test_library_call(workspace):
    path = workspace.write("a.py", BAD_TIMER)
    (finding,) = xlalint.lint("a.py")
    assert (finding.code, finding.span.path, finding.span.start.row) == ("XLA101", path, STOP_ROW)
    assert xlalint.lint(path, ignore=["XLA1"]) == xlalint.lint(select="XLA2") == []
    assert list(workspace.root.iterdir()) == [path]
    with pytest.raises(xlalint.UsageError):
        xlalint.lint("nowhere")


def test_standard_input_stands_in_for_the_file(workspace):
    workspace.write("a.py", GOOD_TIMER)
    assert workspace.found("-", "--stdin-filename", "a.py", stdin=BAD_TIMER) == FOUND
    assert workspace.found() == []
    assert workspace.found("-", stdin=BAD_TIMER) == [("-", STOP_ROW, "XLA101")]


def test_statistics_and_output_file(workspace):
    workspace.write("a.py", BAD_TIMER)
    workspace.write("b.py", BAD_TIMER)
    result = workspace.run("--statistics", "-o", "reports/counts.txt")
    assert (result.status, result.out) == (1, "")
    assert Path("reports/counts.txt").read_text().startswith("2  XLA101  error")
    assert workspace.json("--statistics")[0]["count"] == 2


def test_verbose_names_the_files_that_use_xla(workspace):
    workspace.write("a.py", GOOD_TIMER)
    workspace.write("b.py", "x = 1\n")
    assert workspace.run("--verbose").err.startswith(
        "A runtime was seen in 1 of 2 files:\n  a.py\n"
    )


@pytest.mark.parametrize(
    ("variables", "flags", "is_coloured"),
    [
        ("", "", False),
        ("FORCE_COLOR", "", True),
        ("FORCE_COLOR NO_COLOR", "", False),
        ("NO_COLOR", "--color always", True),
    ],
)
def test_colour(workspace, monkeypatch, variables, flags, is_coloured):
    workspace.write("a.py", "(")
    for name in variables.split():
        monkeypatch.setenv(name, "1")
    assert ("\x1b[" in workspace.run(*flags.split()).out) == is_coloured


def test_closed_pipe(workspace):
    workspace.write("a.py", "(")
    reader, writer = os.pipe()
    os.close(reader)
    result = workspace.module("xlalint", stdout=writer)
    os.close(writer)
    assert (result.status, result.err) == (1, "")


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor in the child")
@pytest.mark.parametrize(
    ("descriptor", "path", "status"), [(0, "-", 0), (1, "a.py", 1), (2, "nowhere.py", 2)]
)
def test_closed_stream(workspace, descriptor, path, status):
    workspace.write("a.py", "(")
    result = workspace.module("xlalint", path, preexec_fn=lambda: os.close(descriptor))
    assert (result.status, result.err) == (status, "")


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_no_room_during_a_fix_loses_nothing_and_spares_the_other_files(workspace):
    import resource

    text = BAD_TIMER + "# padding\n" * 1000
    large, small = workspace.write("large.py", text), workspace.write("small.py", BAD_TIMER)
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (5000, 5000))
    result = workspace.module("xlalint", "--fix", "--no-cache", preexec_fn=limit)
    assert (result.status, result.err) == (2, "xlalint: large.py was not written: File too large\n")
    assert large.read_text() == text and workspace.codes("--no-cache", small) == []
    assert sorted(workspace.root.iterdir()) == [large, small]


def test_a_read_only_file_is_not_fixed(workspace):
    path = workspace.write("a.py", BAD_TIMER)
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("this user may write any file")
    result = workspace.run("--fix")
    assert (result.status, result.err) == (2, "xlalint: a.py was not written: Permission denied\n")
    assert path.read_text() == BAD_TIMER


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_disk(workspace):
    workspace.write("a.py", "(")
    with Path("/dev/full").open("w") as full:
        result = workspace.module("xlalint", stdout=full)
    assert result.status == 2
    assert result.err == "xlalint: cannot write the output: No space left on device\n"


def modules_loaded_by_a_run():
    program = "import sys, xlalint.cli; xlalint.cli.main(['-q', '-o', 'out']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr == ""
    return set(done.stdout.split())


def test_only_a_cold_run_on_xla_code_loads_libcst_and_none_loads_torch(workspace):
    workspace.write("plain.py", "import time\n")
    assert not {"libcst", "pygls"} & modules_loaded_by_a_run()
    workspace.write("a.py", BAD_TIMER)
    assert {"libcst", "torch", "torch_xla"} & modules_loaded_by_a_run() == {"libcst"}
    assert "libcst" not in modules_loaded_by_a_run()


def test_fix(workspace):
    path = workspace.write("a.py", BAD_TIMER)
    diff = workspace.run("--diff")
    assert diff.status == 1 and "+xm.wait_device_ops()" in diff.out
    piped = workspace.run("--fix", "-", "--stdin-filename", "a.py", stdin=BAD_TIMER)
    assert path.read_text() == BAD_TIMER

    result = workspace.run("--fix")
    assert result.status == piped.status == 0 and "Fixed 1 finding." in result.out
    assert path.read_text() == piped.out != BAD_TIMER
    assert workspace.run("--fix", "--exit-non-zero-on-fix").status == 0
    assert path.read_text() == piped.out
    path.write_text(BAD_TIMER)
    assert workspace.run("--fix", "--exit-non-zero-on-fix").status == 1


def test_a_fix_that_an_earlier_one_makes_needless_is_not_applied(workspace):
    step = "for _ in range(9):\n    a, b = (x @ x).sum(), (x + x).sum()\n"
    path = workspace.write("a.py", SET_UP + step + "    c = a.item()\n    d = b.item()\n")
    assert workspace.codes("--select", "XLA202") == ["XLA202", "XLA202"]
    assert workspace.run("--select", "XLA202", "--fix", "--unsafe-fixes").status == 0
    assert path.read_text().count("sync()") == SET_UP.count("sync()") + 1


def test_fix_hands_back_standard_input_that_it_cannot_lint(workspace):
    result = workspace.run("--fix", "-", stdin="def f(:\r\n")
    assert (result.status, result.out) == (1, "def f(:\r\n") and "XLA002" in result.err


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them_are_fixed_alike(workspace, form):
    plain = workspace.write("plain.py", BAD_TIMER)
    saved = workspace.write("saved.py", SAVED_AS[form](BAD_TIMER))
    assert workspace.codes() == ["XLA101", "XLA101"]
    assert workspace.run("--fix").status == 0
    assert saved.read_bytes() == SAVED_AS[form](plain.read_text())


def test_add_noqa_survives_ruff(workspace):
    path = workspace.write("a.py", BAD_TIMER.replace(STOP, f"{STOP}  # in seconds"))
    assert workspace.run("--add-noqa=the trace is timed", "a.py").status == 0
    comment = "# in seconds  # xlalint: ignore[XLA101] the trace is timed\n"
    assert path.read_text().endswith(comment)
    path.write_text("# xlalint: ignore-file[XLA3]\n" + path.read_text())
    before = path.read_text()
    assert workspace.module("ruff", "check", "--isolated", "--select=RUF", "--fix").status == 0
    assert path.read_text() == before
    assert workspace.codes() == ["XLA004"]
    assert workspace.codes("--ignore-noqa") == ["XLA101"]


def test_noqa_survives_ruff_under_the_advised_setting(workspace):
    workspace.write("a.py", BAD_TIMER.replace(STOP, f"{STOP}  # noqa: XLA101"))
    workspace.write("pyproject.toml", '[tool.ruff.lint]\nselect = ["RUF"]\nexternal = ["XLA"]\n')
    assert workspace.module("ruff", "check", "--fix").status == 0
    assert workspace.codes() == []


def test_add_noqa_extends_a_comment(workspace):
    path = workspace.write("a.py", BAD_TIMER.replace(STOP, f"{STOP}  # xlalint: ignore[XLA2] why"))
    workspace.run("--add-noqa", "a.py")
    assert path.read_text().endswith("# xlalint: ignore[XLA2, XLA101] why\n")


def test_notebook(workspace):
    path = workspace.write("a.ipynb", notebook("md:Title", SET_UP, "def f(:", "!ls\n" + TIMER))
    out = workspace.run("--output-format", "concise").out
    assert re.findall(r"cell (\d):(\d):\d+: (\w+)", out) == [
        ("3", "1", "XLA002"),
        ("4", "4", "XLA101"),
    ]
    assert "+++ a.ipynb:cell 4" in workspace.run("--diff").out
    workspace.run("--fix")
    fixed = "".join(json.loads(path.read_text())["cells"][3]["source"])
    assert path.read_text() == notebook("md:Title", SET_UP, "def f(:", fixed)
    assert workspace.codes() == ["XLA002"]


@pytest.mark.parametrize("cell", ["%time y = x @ x", "%%time\ny = x @ x"])
def test_timing_magics(workspace, cell):
    workspace.write("a.ipynb", notebook(SET_UP, cell))
    (finding,) = workspace.json()
    assert (finding["code"], finding["cell"], finding["location"]["row"]) == ("XLA101", 2, 1)
    workspace.run("--add-noqa")
    assert workspace.json() == []
