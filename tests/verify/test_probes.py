"""The parts of the probes that need no torch: instrumenting, and the diversion of checkpoints."""

import ast
import os
import subprocess
import sys
import tempfile
import textwrap
from contextlib import nullcontext
from pathlib import Path

import pytest

from xlalint.verify.probes.instrument import PROBES, insert_probes
from xlalint.verify.probes.protocol import AstSpan

PROGRAM = '''\
import asyncio
from contextlib import nullcontext

class Base:
    def size(self): return 2

class Box(Base):
    """Its docstring."""
    def size(self):
        """Kept too."""
        return super().size() + (extra := 1) + extra

def pairs(items):
    for index, item in enumerate(items):
        if item and index % 2 or not item:
            continue
        yield index, (yield f"{item!r:>{index + 2}} é {item}")
    else:
        return

async def wait():
    with nullcontext(1) as one, nullcontext(2):
        return await asyncio.sleep(0, one)

table = {key: [n * n for n in range(key) if n] for key in range(4)}
table[1], *rest = [0], 1, 2
table[2] += [*rest][:1]
del table[0]
while len(rest) < 4: rest.append(rest[-1] or "none")
match rest:
    case [1, *others] if others: pass
result = Box().size(), Box.size.__doc__, [*pairs("abc")], table, others, asyncio.run(wait())
'''


class Recorder:
    def __init__(self):
        self.events = []

    def enter(self, site):
        self.events.append("enter")
        return site

    def leave(self, site, value):
        self.events.append("leave")
        return value

    def step(self, site):
        self.events.append("step")
        return True

    def around(self, site):
        return nullcontext()

    around_item = body = around


def run(tree, recorder=None):
    names = {PROBES: recorder or Recorder()}
    exec(compile(tree, "program", "exec"), names)
    return names.get("result")


def place(node):
    return AstSpan("", (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset))


@pytest.mark.parametrize("role", ["read", "tensor", "work", "timer", "drop", "decorator", "loop"])
def test_a_probe_on_any_node_keeps_the_programs_meaning(role):
    nodes = [n for n in ast.walk(ast.parse(PROGRAM)) if isinstance(n, ast.expr | ast.stmt)]
    expected = run(ast.parse(PROGRAM))
    for node in nodes:
        if ast.unparse(node) == "'Kept too.'":  # a docstring
            continue
        tree = ast.parse(PROGRAM)
        insert_probes(tree, [((0, role), place(node))])
        assert run(tree) == expected, ast.unparse(node)


def test_the_truth_of_a_test_is_taken_once_and_inside_its_probe():
    tree = ast.parse(
        "class Tensor:\n"
        f"    def __bool__(self): {PROBES}.events.append('read'); return False\n"
        "if Tensor() and True: pass\n"
    )
    insert_probes(tree, [((0, "read"), place(tree.body[1].test.values[0]))])
    recorder = Recorder()
    run(tree, recorder)
    assert recorder.events == ["enter", "read", "leave"]


def with_diversion(tmp_path, program):
    (tmp_path / "work/run").mkdir(parents=True)
    for name in ("a.pt", "b.pt", "run/model.bin", "run/config.json"):
        (tmp_path / "work" / name).write_text("old")
    (tmp_path / "work/latest").symlink_to("a.pt")
    before = snapshot(tmp_path / "work")
    head = (
        "from xlalint.verify.probes.diversion import Diversion\n"
        f"Diversion({str(tmp_path / 'mirror')!r}).install()\n"
        "import glob, os, shutil\nfrom pathlib import Path\n"
    )
    command = [sys.executable, "-c", head + textwrap.dedent(program)]
    done = subprocess.run(command, cwd=tmp_path / "work", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return before, snapshot(tmp_path / "work")


def snapshot(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(sys.platform != "linux", reason="--verify needs Linux")
@pytest.mark.parametrize(
    "program",
    [
        "Path('a.pt').write_text('new!'); assert os.path.getsize('a.pt') == 4",
        "open('a.pt', 'a').write('er'); assert open('a.pt').read() == 'older'",
        "open('c.pt', 'w').close(); assert sorted(glob.glob('*.pt')) == ['a.pt', 'b.pt', 'c.pt']",
        "os.remove('a.pt'); assert [p.name for p in Path().glob('*.pt')] == ['b.pt']",
        "os.rename('a.pt', 'z'); assert open('z').read() == 'old' and not os.path.exists('a.pt')",
        "open('t', 'w').write('new'); os.replace('t', 'b.pt'); assert open('b.pt').read() == 'new'",
        "open('c.pt', 'w').write('new'); shutil.copy2('c.pt', 'a.pt')",
        "open('run/model.bin', 'w').write('new')",
        "shutil.rmtree('run'); assert not os.path.exists('run'); os.mkdir('run')",
        "open('c.pt', 'w').write('new'); os.link('c.pt', 'd'); assert open('d').read() == 'new'",
        "os.link('a.pt', 'd'); open('d', 'w').write('new'); assert open('a.pt').read() == 'new'",
        "os.remove('latest'); os.symlink('c.pt', 'latest'); open('c.pt', 'w').write('new');"
        "assert open('latest').read() == Path('latest').resolve().read_text() == 'new'",
        "os.rename('run', 'best'); assert open('best/model.bin').read() == 'old'",
    ],
)
def test_the_program_sees_its_changes_and_the_disk_does_not(tmp_path, program):
    before, after = with_diversion(tmp_path, program)
    assert after == before


@pytest.mark.skipif(sys.platform != "linux", reason="--verify needs Linux")
def test_other_files_are_really_written(tmp_path):
    program = "open('log', 'w').write('1'); os.rename('log', 'log.txt'); open('new.bin', 'w')"
    before, after = with_diversion(tmp_path, program)
    assert after == {**before, "log.txt": "1", "new.bin": ""}


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no shared memory folder")
def test_a_checkpoint_in_shared_memory_is_no_device(tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        checkpoint = Path(folder, "model.pt")
        checkpoint.write_text("old")
        with_diversion(tmp_path, f"open('{checkpoint}', 'a').write('er')")
        assert checkpoint.read_text() == "old"
