"""A cached run says what an uncached one does, whatever has happened to the files or the cache."""

import json
import random
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import pytest

from tests.analysis.edits import PROJECTS, edit_at_random
from tests.analysis.marks import FIXTURES, Case
from tests.support import BAD_TIMER
from xlalint import Level, Position
from xlalint.check import codec


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("project", PROJECTS, ids=lambda path: path.stem)
def test_cached_equals_uncached_after_random_edits(workspace, project, seed):
    case, chance = Case.read(project), random.Random(seed)
    case.write(workspace.root)
    for _ in range(15):
        present = [name for name in sorted(case.files) if (workspace.root / name).exists()]
        target = chance.choice([".", *present])
        assert workspace.json(target) == workspace.json("--no-cache", target)
        edit_at_random(workspace.root, case.files, chance)


def test_the_settings_are_part_of_the_key(workspace):
    workspace.write("a.py", (FIXTURES / "unknowns/any_device_assumed.py").read_text())
    assert workspace.codes() == []
    assert workspace.codes("--assume-xla") == ["XLA202"]
    assert workspace.codes() == []


def test_a_cached_run_does_not_import_libcst(workspace):
    workspace.write("a.py", BAD_TIMER)
    script = "import sys; from xlalint.cli import main; main(['.']); print('libcst' in sys.modules)"
    runs = [
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True) for _ in "12"
    ]
    assert [run.stdout.split()[-1] for run in runs] == ["True", "False"]
    assert all("XLA101" in run.stdout for run in runs)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda _: b"",
        lambda _: b"\xff\x00[",
        lambda data: data.replace(b"XLA101", b"XLA102"),
    ],
    ids=["cut short", "empty", "not text", "altered"],
)
def test_a_damaged_cache_is_ignored(workspace, damage):
    workspace.write("a.py", BAD_TIMER)
    before = workspace.json()
    (cache,) = (workspace.root / ".xlalint_cache").glob("*.json")
    cache.write_bytes(damage(cache.read_bytes()))
    assert workspace.json() == before


def test_a_cache_that_cannot_be_written_is_no_error(workspace):
    workspace.write("a.py", BAD_TIMER)
    workspace.write(".xlalint_cache", "a file where the folder would be")
    assert workspace.codes() == ["XLA101"]


def test_runs_at_once_and_a_killed_one_leave_a_usable_cache(workspace):
    for number in range(8):
        workspace.write(f"a{number}.py", BAD_TIMER)
    command = [sys.executable, "-m", "xlalint", "--output-format", "concise"]
    killed, *others = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    killed.kill()
    killed.communicate()
    assert [run.communicate()[0].count(b"XLA101") for run in others] == [8, 8, 8]
    assert workspace.json() == workspace.json("--no-cache")


class Pair(NamedTuple):
    path: Path
    either: Position | Path | int | None


@dataclass(frozen=True)
class Record:
    """A record that the codec has never seen, with every kind of hint that it takes."""

    level: Level
    mode: Literal["lazy", "eager"]
    pairs: tuple[Pair, ...]
    by_key: Mapping[tuple[Path, int], set[str]]
    empty_is_not_none: frozenset[Path] | None
    inner: "list[Record]"
    share: float = field(default=0.5, kw_only=True)


def test_any_record_is_stored_by_its_type_hints():
    path = Path("/a b/\udcff.py")
    pairs = tuple(Pair(path, either) for either in (Position(1, 2), path, 0, None))
    inner = Record(Level.NOTE, "eager", (), {}, None, [])
    record = Record(Level.ERROR, "lazy", pairs, {(path, 1): {"x"}}, frozenset(), [inner], share=0.1)
    loaded = codec.load(Record, json.loads(json.dumps(codec.dump(record))))
    assert repr(loaded) == repr(record)


def test_a_hint_that_cannot_be_stored_is_named():
    class Odd(NamedTuple):
        number: complex

    with pytest.raises(TypeError, match="cannot store a <class 'complex'>"):
        codec.dump(Odd(1j))


@pytest.mark.parametrize("data", [None, 3, [], ["a"], ["a", [9, 0]], [4, None], ["a", None, 1]])
def test_data_of_another_shape_is_refused(data):
    with pytest.raises((TypeError, ValueError, LookupError)):
        codec.load(Pair, data)
