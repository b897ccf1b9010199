"""A replayed program sees its own changes to files, and the user does not.

These programs end before they import torch, so each takes a moment.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from tests.support import BAD_TIMER
from tests.verify.replays import files, needs_namespaces, needs_xla, only, verify

pytestmark = [needs_xla, pytest.mark.usefixtures("home")]

HEAD = """\
import mmap, os, shutil, sqlite3, subprocess, tempfile
from pathlib import Path
def read(name): return Path(name).expanduser().read_text()
def write(name): Path(name).expanduser().write_text("new")
"""
FINISHED = "it came to its end"
CHANGES = """
write("a.txt"); assert read("a.txt") == "new"
write("~/notes.txt"); assert read("~/notes.txt") == "new"
write("../beside/b.txt"); assert read("../beside/b.txt") == "new"
write("link"); assert read("~/linked.txt") == "new"
subprocess.run("echo new > shell.txt && rm -r gone", shell=True, check=True, env={})
assert read("shell.txt") == "new\\n" and not os.path.exists("gone")
with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory: memory[:] = b"new"
assert read("mapped") == "new"
shutil.rmtree("plots"); os.mkdir("plots"); assert not os.listdir("plots")
log = open("run/log", "w", buffering=1); os.rename("run", "run.old"); log.write("new\\n")
assert (read("run.old/state"), read("run.old/log")) == ("old", "new\\n")
assert not os.path.exists("run")
descriptor, name = tempfile.mkstemp(); os.write(descriptor, b"new"); os.replace(name, "last")
assert read("last") == "new"
os.link("a.txt", os.path.expanduser("~/twin")); assert read("~/twin") == "new"
os.chmod("kept", 0o600); os.truncate("kept", 1); assert read("kept") == "o"
database = sqlite3.connect("runs.db"); database.execute("create table t(x)"); database.commit()
"""


def program(workspace, source):
    ending = f"\nif os.getpid(): raise SystemExit({FINISHED!r})\n"
    workspace.write("bench.py", HEAD + textwrap.dedent(source) + ending + BAD_TIMER)


def run_to_the_end(workspace, *flags):
    result = workspace.run("--verify", "-n", "--output-format", "json", *flags, "bench.py")
    (finding,) = json.loads(result.out)
    assert finding["verification"]["measurements"].get("traceback") == FINISHED, result
    return result.err


def write_old_files(workspace):
    names = "a.txt shell.txt mapped kept gone/x plots/x run/state ../beside/b.txt"
    for name in (*names.split(), "../home/notes.txt", "../home/linked.txt"):
        workspace.write(name, "old")
    (workspace.root / "link").symlink_to("../home/linked.txt")


@needs_namespaces
def test_no_change_reaches_the_disk(workspace, tmp_path):
    write_old_files(workspace)
    program(workspace, CHANGES)
    before, mode = files(tmp_path), (workspace.root / "kept").stat().st_mode
    assert "your files stay as they are" in run_to_the_end(workspace)
    assert files(tmp_path) == before
    assert (workspace.root / "kept").stat().st_mode == mode


def in_a_namespace(workspace, set_up, check=""):
    """Run `--verify` in a namespace of the test's own, between two pieces of code."""
    source = (
        "from pathlib import Path\nfrom xlalint.verify.run.reaper import kernel\n"
        f"kernel.enter_user_namespace()\n{textwrap.dedent(set_up)}\n"
        "from xlalint.cli import main\nmain(['--verify', '-n', 'bench.py'])\n"
        f"{textwrap.dedent(check)}"
    )
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@needs_namespaces
def test_a_system_that_refuses_gets_a_warning_first_and_a_list_afterwards(workspace, tmp_path):
    write_old_files(workspace)
    program(workspace, CHANGES.replace("os.replace(name", "shutil.move(name"))
    done = in_a_namespace(workspace, "Path('/proc/sys/user/max_user_namespaces').write_text('0')")
    assert FINISHED in done.stdout
    before, _, after = done.stderr.partition("running bench.py")
    assert "no overlay" in before and "making a user namespace" in before
    assert "can overwrite" in before
    listed = {tuple(line.split()[1:]) for line in after.splitlines()}
    changed = ("a.txt", "shell.txt", "mapped", "kept", f"{tmp_path}/beside/b.txt")
    assert {("changed", name) for name in (*changed, f"{tmp_path}/home/linked.txt")} <= listed
    assert {("deleted", name) for name in ("gone", "plots/x", "run")} <= listed
    assert {("created", "runs.db"), ("created", "run.old")} <= listed


@needs_namespaces
def test_other_mounts_are_covered_and_so_is_a_project_that_has_one_inside(workspace, tmp_path):
    write_old_files(workspace)
    for name in ("project/data, set:1", "disk"):
        (tmp_path / name).mkdir()
    program(workspace, CHANGES + "write('data, set:1/x'); os.remove('../disk/x')")
    before = files(tmp_path)
    set_up = """
        mounted = [Path("data, set:1/x").absolute(), Path("../disk/x").resolve()]
        for path in mounted:
            kernel.mount_memory(path.parent)
            path.write_text("old")
    """
    done = in_a_namespace(workspace, set_up, "assert {p.read_text() for p in mounted} == {'old'}")
    assert FINISHED in done.stdout, done.stdout
    assert files(tmp_path) == before


@needs_namespaces
def test_a_large_file_beside_a_mount_can_only_be_read_and_that_is_said(workspace):
    (workspace.root / "data").mkdir()
    os.truncate(large := workspace.write("large", ""), 100 << 20)
    program(workspace, "open('large').read(1); write('large')")
    done = in_a_namespace(workspace, "kernel.mount_memory(Path('data'))")
    assert f"can only read {large}" in done.stderr
    assert "--no-overlay" in done.stdout
    assert large.stat().st_size == 100 << 20


@needs_namespaces
@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no shared memory folder")
def test_shared_memory_is_covered(workspace):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        (path := Path(folder, "x")).write_text("old")
        program(workspace, f"write('{path}'); assert read('{path}') == 'new'")
        run_to_the_end(workspace)
        assert path.read_text() == "old"


@needs_namespaces
def test_a_local_server_can_still_be_reached(workspace):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        program(
            workspace, f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')"
        )
        run_to_the_end(workspace)


@needs_namespaces
def test_a_folder_of_another_user_or_group_can_be_written_to(workspace):
    owner = (4321, 4321) if os.geteuid() == 0 else (-1, next(iter(other_groups()), None))
    if owner[1] is None:  # then the temporary folder, which is root's, has to do
        program(workspace, "os.close(tempfile.mkstemp(dir='/var/tmp')[0])")
    else:
        path = workspace.write("team/run/x", "old")
        for each in (path, path.parent, path.parent.parent):
            os.chown(each, *owner)
        program(workspace, "write('team/run/x'); write('team/run/y')")
    before = files(workspace.root)
    run_to_the_end(workspace)
    assert files(workspace.root) == before


def other_groups():
    return set(os.getgroups()) - {os.getegid()}


@needs_namespaces
def test_new_cache_entries_are_kept_and_nothing_else_in_a_cache_changes(workspace, home):
    hub = ".cache/huggingface/hub/models--a--b"
    for name in (f"{hub}/blobs/old", f"{hub}/refs/main", "../project/compiled/results.csv"):
        workspace.write(f"../home/{name}", "old")
    program(
        workspace,
        f"""
        os.remove(Path.home() / "{hub}/blobs/old")
        for name in ("blobs/new", "blobs/half.incomplete", "refs/main"): write("~/{hub}/" + name)
        os.symlink("../blobs/new", Path.home() / "{hub}/refs/link")
        write("~/.cache/checkpoint")
        os.environ["XLA_PERSISTENT_CACHE_PATH"] = "compiled"
        for name in ("1" * 38, "results.csv", "log.txt"): write("compiled/" + name)
        """,
    )
    before = files(home.parent)
    run_to_the_end(workspace)
    assert files(home.parent) == before | {
        f"home/{hub}/blobs/new": b"new",
        f"home/{hub}/refs/link": Path("../blobs/new"),
        f"project/compiled/{'1' * 38}": b"new",
    }


def test_trackers_are_off_whatever_the_program_asks_for(workspace, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "the team's server")
    workspace.write("wandb.py", "def init(**options): return options\n")
    program(
        workspace,
        """
        import wandb
        os.environ["WANDB_MODE"] = "online"
        assert os.environ["WANDB_MODE"] == wandb.init(mode="online")["mode"] == "disabled"
        assert os.environ["MLFLOW_TRACKING_URI"].startswith("file://")
        """,
    )
    run_to_the_end(workspace)


def test_the_flag_lets_the_program_write(workspace):
    program(workspace, "write('a.txt')")
    found = only(verify(workspace, "--no-overlay", "bench.py")[1], "XLA101")
    assert found["measurements"]["overlay"] is False
    assert (workspace.root / "a.txt").read_text() == "new"
