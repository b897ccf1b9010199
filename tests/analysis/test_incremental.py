"""A linter that is kept across edits says what a new one does, and does only the work it must."""

import gc
import random
import weakref

import pytest

from tests.analysis.edits import PROJECTS, edit_at_random
from tests.analysis.marks import Case
from tests.support import BAD_TIMER, SET_UP
from xlalint.check import entry
from xlalint.check.run import Linter
from xlalint.check.workers import Workers
from xlalint.policy.settings.model import Flags
from xlalint.source import bodies, lazy

FLAGS = Flags(isolated=True)


def findings(linter, root, overlays=None):
    linter.start_over(overlays or {})
    results = linter.check(linter.discover([root]))
    assert not results.crashes
    return results.findings


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("project", PROJECTS, ids=lambda path: path.stem)
def test_kept_equals_new_after_random_edits(workspace, project, seed):
    case, chance, root = Case.read(project), random.Random(seed), workspace.root
    case.write(root)
    kept, overlays = Linter(FLAGS), {}
    for _ in range(20):
        assert findings(kept, root, overlays) == findings(Linter(FLAGS), root, overlays)
        path = root / chance.choice(sorted(case.files))
        saved = path.read_bytes() if path.exists() else None
        edit_at_random(root, case.files, chance)
        if path in overlays and chance.random() < 0.3:
            del overlays[path]
        elif saved is not None and path.exists() and chance.random() < 0.7:
            overlays[path] = path.read_bytes()
            path.write_bytes(saved)


def record(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given[0]) or real(*given))
    return calls


def test_only_the_entries_that_read_a_file_are_analysed_again(workspace, monkeypatch):
    helpers = workspace.write("helpers.py", "def mean(t):\n    return t.mean()\n")
    workspace.write("user.py", SET_UP + "import helpers\nhelpers.mean(x @ x)\n")
    workspace.write("other.py", BAD_TIMER)
    linter = Linter(FLAGS)
    assert [one.code for one in findings(linter, workspace.root)] == ["XLA101"]
    analysed = record(monkeypatch, entry, "check_entry")
    edited = {helpers: b"def mean(t):\n    return t.mean().item()\n"}
    assert [one.code for one in findings(linter, workspace.root, edited)] == ["XLA202", "XLA101"]
    workspace.write("new.py", "")
    findings(linter, workspace.root, edited)
    assert [file.source.path.name for file in analysed] == ["user.py"]


def function(name, last_line):
    return f"def {name}():\n" + "    y = x @ x\n" * 5 + f"    {last_line}\n"


def test_only_an_edited_body_is_parsed_again(workspace, monkeypatch):
    same = function("second", "print(y)") + function("third", "print(y)")
    path = workspace.write("a.py", SET_UP + function("first", "pass") + same)
    linter = Linter(FLAGS)
    rows = [one.span.start.row for one in findings(linter, workspace.root)]
    outlines = record(monkeypatch, lazy, "parse_with_libcst")
    parsed = record(monkeypatch, bodies, "parse_with_libcst")
    edited = (SET_UP + function("first", "z = y\n    del z") + same).encode()
    moved = [one.span.start.row for one in findings(linter, workspace.root, {path: edited})]
    assert len(rows) == 2
    assert moved == [row + 1 for row in rows]
    assert outlines == []
    assert ["del z" in text for text in parsed].count(True) == 1
    assert len(parsed) <= 2  # one of the twins has to have a tree of its own


class Interrupted(BaseException):
    pass


class Impatient(Workers):
    patience = 0

    def check_in(self):
        self.patience -= 1
        if self.patience == 0:
            raise Interrupted


def test_a_run_can_be_ended_at_any_point_and_leaves_nothing_wrong_behind(workspace):
    workspace.write("helpers.py", "def mean(t):\n    return t.mean().item()\n")
    workspace.write("user.py", SET_UP + "import helpers\nhelpers.mean(x @ x)\n")
    counter = Impatient()
    expected = findings(Linter(FLAGS, workers=counter), workspace.root)
    assert [one.code for one in expected] == ["XLA202"]
    for patience in range(1, 1 - counter.patience):
        workers = Impatient()
        workers.patience, linter = patience, Linter(FLAGS, workers=workers)
        with pytest.raises(Interrupted):
            findings(linter, workspace.root)
        assert findings(linter, workspace.root) == expected


def test_the_facts_of_an_analysis_are_let_go(workspace, monkeypatch):
    workspace.write("a.py", BAD_TIMER + "import functools\nf = functools.partial(print, x)\n")
    facts, add = [], entry._add
    monkeypatch.setattr(
        entry, "_add", lambda to, one: facts.append(weakref.ref(one)) or add(to, one)
    )
    linter = Linter(FLAGS)
    assert findings(linter, workspace.root)[0].fix
    gc.collect()
    assert [one() for one in facts] == [None]
