"""Splicing, rounds of fixes and safe writing, with hand-built edits."""

import codecs
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import notebook, span
from xlalint.apply.diff import unified_diff
from xlalint.apply.draft import Change, Draft
from xlalint.apply.fixer import fix_all
from xlalint.apply.splice import CannotEdit, apply_edits
from xlalint.atomic import write_file
from xlalint.check.run import Linter, Results
from xlalint.findings import Edit, Finding, Fix, Level
from xlalint.policy.settings.model import Flags

PATH = Path("/project/a.py")
NOTEBOOK = Path("/project/a.ipynb")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\n", b"a\nwait()\nb\n"),
        (b"a\r\nb", b"a\r\nwait()\r\nb"),
        (b"a\rb\r", b"a\rwait()\rb\r"),
        (b"a\nb\r\nc\n", b"a\nwait()\r\nb\r\nc\n"),
        (b"a", b"a\nwait()"),
        (b"\x0ca  \nb\t\n", b"\x0ca  \nwait()\nb\t\n"),
        (codecs.BOM_UTF8 + b"a\nb\n", codecs.BOM_UTF8 + b"a\nwait()\nb\n"),
        (b"# coding: latin-1\n'\xe9\x85'\n", b"# coding: latin-1\nwait()\n'\xe9\x85'\n"),
    ],
)
def test_bytes_outside_the_edit_are_kept(before, after):
    assert apply_edits(PATH, before, [Edit(span(PATH, 2, 1), "wait()\n")]) == after


@pytest.mark.parametrize(
    ("data", "content", "words"),
    [
        (b"a\n", "(", "would not be valid"),
        (b"# coding: ascii\n", "#é", "cannot hold"),
        (b"# coding: cp932\n'\x87\x90'\n", "#", "would change other bytes"),
    ],
)
def test_refused_edits(data, content, words):
    with pytest.raises(CannotEdit, match=words):
        apply_edits(PATH, data, [Edit(span(PATH, 1, 1), content)])


@pytest.mark.parametrize(
    "save",
    [
        lambda document: json.dumps(document, indent=1, ensure_ascii=False) + "\n",
        lambda document: json.dumps(document, indent=2).replace("\n", "\r\n"),
        lambda document: "\ufeff" + json.dumps(document, separators=(",", ":")),
    ],
    ids=["jupyter", "windows", "compact"],
)
@pytest.mark.parametrize("form", [list, "".join], ids=["lines", "string"])
def test_only_the_cells_source_changes(save, form):
    def saved(*lines):
        outputs = [{"source": "decoy", "text": ["é ]}", 1e-07]}]
        cell = {"outputs": outputs, "cell_type": "code", "source": form(lines)}
        other = {"cell_type": "code", "source": ["a = 'é'"]}
        return save({"metadata": {"cells": []}, "cells": [other, cell, other]}).encode()

    edit = Edit(span(NOTEBOOK, 3, 1, cell=2), "wait()\n")
    edited = apply_edits(NOTEBOOK, saved("%%time\n", "y = 'é'"), [edit])
    assert edited == saved("%%time\n", "y = 'é'\n", "wait()")


def test_a_notebook_keeps_its_encoding_or_is_left_alone():
    edits = [Edit(span(NOTEBOOK, 2, 1, cell=1), "wait()\n")]
    before, after = notebook("é\nb"), notebook("é\nwait()\nb")
    assert apply_edits(NOTEBOOK, before.encode("utf-16"), edits) == after.encode("utf-16")
    with pytest.raises(CannotEdit, match="would change other bytes"):
        apply_edits(NOTEBOOK, codecs.BOM_UTF16_BE + before.encode("utf-16-be"), edits)


@pytest.mark.parametrize("content", ["wait()\n", "# comment\n"])
def test_nothing_goes_above_a_cell_magic(content):
    edit = Edit(span(NOTEBOOK, 1, 1, cell=1), content)
    with pytest.raises(CannotEdit):
        apply_edits(NOTEBOOK, notebook("%%time\nf()").encode(), [edit])


def fix_words(path, replacements, *, unsafe=False, safe=True, target=None, lints=None):
    """Fix a file under a toy rule, which replaces words and adds an import."""
    linter, draft = Linter(Flags()), Draft()

    def lint():
        text = linter.source(path).text
        findings = []
        if lints is not None:
            lints.append(text)
        for old, new in replacements.items():
            for row, line in enumerate(text.split("\n"), 1):
                for match in re.finditer(old, line):
                    place = span(target or path, row, match.start() + 1, row, match.end() + 1)
                    edits = [Edit(place, new)]
                    if "import new" not in text:
                        edits.append(Edit(span(path, 1, 1), "import new\n"))
                    fix = Fix("", safe, tuple(edits))
                    findings.append(Finding("XLA101", "", Level.ERROR, "", place, fix=fix))
        return Results([path], findings)

    outcome = fix_all(lint, linter, draft, unsafe=unsafe)
    assert draft.save() == []
    return outcome


def test_identical_edits_apply_once_and_overlapping_ones_wait(workspace):
    path = workspace.write("a.py", "\nold(1)\ndef f(): old(2)\n")
    outcome = fix_words(path, {"old": "fresh", r"(old|fresh)\(2": "fresh(3"})
    assert path.read_text() == "import new\n\nfresh(1)\ndef f(): fresh(3)\n"
    assert (outcome.fixed, outcome.results.findings) == (3, [])


def test_unsafe_fixes_need_asking_for(workspace):
    path = workspace.write("a.py", "\nold\n")
    assert fix_words(path, {"old": "fresh"}, safe=False).fixed == 0
    assert fix_words(path, {"old": "fresh"}, safe=False, unsafe=True).fixed == 1


def test_a_fix_that_breaks_the_file_is_refused_alone(workspace):
    path = workspace.write("a.py", "\nbad\nold\n")
    ((_, reason),) = fix_words(path, {"bad": "(", "old": "fresh"}).refusals
    assert path.read_text() == "import new\n\nbad\nfresh\n" and "not be valid" in reason


def test_a_file_that_was_not_named_is_not_touched(workspace):
    path, other = (workspace.write(name, "\nold\n") for name in ("a.py", "b.py"))
    ((_, reason),) = fix_words(path, {"old": "fresh"}, target=other).refusals
    assert path.read_text() == other.read_text() == "\nold\n" and "b.py" in reason


def test_a_fix_that_leaves_its_finding_is_taken_back_alone(workspace):
    path = workspace.write("a.py", "\ntick\ndef f(): old\n")
    outcome = fix_words(path, {"tick": "tock", "tock": "tick", "old": "fresh"})
    assert path.read_text() == "import new\n\ntick\ndef f(): fresh\n"
    ((finding, reason),) = outcome.refusals
    assert (finding.span.start.row, outcome.fixed) == (3, 1) and "did not remove" in reason


def test_so_is_one_that_keeps_bringing_new_findings(workspace):
    path = workspace.write("a.py", "\ndef f():\n  old\ndef g():\n  grow\n")
    outcome = fix_words(path, {"grow": "pass\n  grow", "old": "fresh"})
    assert path.read_text() == "import new\n\ndef f():\n  fresh\ndef g():\n  grow\n"
    ((_, reason),) = outcome.refusals
    assert outcome.fixed == 1 and "brought a new XLA101" in reason


def test_the_fix_to_blame_is_found_by_halves(workspace):
    words = ["old"] * 150 + ["grow"] + ["old"] * 49
    text = "import new\n" + "".join(f"def f{n}():\n  {word}\n" for n, word in enumerate(words))
    path, lints = workspace.write("a.py", text), []
    outcome = fix_words(path, {"old": "fresh", "grow": "pass\n  grow"}, lints=lints)
    assert path.read_text() == text.replace("old", "fresh")
    assert len(outcome.refusals) == 1 and len(lints) < 50


def test_a_new_finding_that_is_fixed_in_turn_is_not_counted(workspace):
    path = workspace.write("a.py", "\nfirst\n")
    outcome = fix_words(path, {"first": "pass\nsecond", "second": "third"})
    assert path.read_text() == "import new\n\npass\nthird\n"
    assert (outcome.fixed, outcome.refusals) == (1, [])


def test_a_file_that_changed_during_the_run_is_left_alone(workspace):
    path, draft = workspace.write("a.py", "old"), Draft()
    draft.write(path, draft.read(path) + b" fixed")
    path.write_text("saved by an editor")
    assert "changed it" in draft.save()[0] and path.read_text() == "saved by an editor"


def test_so_is_one_that_changed_between_the_lint_and_the_edit(workspace):
    path, draft = workspace.write("a.py", "old"), Draft()
    draft.watch([path])
    path.write_text("saved by an editor")
    draft.write(path, draft.read(path) + b" fixed")
    assert "changed it" in draft.save()[0] and path.read_text() == "saved by an editor"


def test_mode_and_links_survive(workspace):
    path = workspace.write("a.py", "old")
    path.chmod(0o750)
    (workspace.root / "link.py").symlink_to(path)
    write_file(workspace.root / "link.py", b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o750)
    assert sorted(each.name for each in workspace.root.iterdir()) == ["a.py", "link.py"]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize("handler", ["SIG_IGN", "SIG_DFL"], ids=["no room", "killed"])
def test_a_write_that_stops_halfway_leaves_the_old_file(workspace, handler):
    path = workspace.write("a.py", "old")
    program = (
        "import pathlib, resource, signal\n"
        "from xlalint.atomic import write_file\n"
        f"signal.signal(signal.SIGXFSZ, signal.{handler})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "write_file(pathlib.Path('a.py'), b'#' * 10000)\n"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert path.read_text() == "old"
    if handler == "SIG_IGN":
        assert "too large" in done.stderr and list(workspace.root.iterdir()) == [path]
    else:
        assert done.returncode < 0


def test_git_applies_the_diff(workspace):
    before, after = b"# \xe9\r\na\r\nb", b"# \xe9\r\na\r\nwait()\r\nb"
    path = workspace.write("a.py", before)
    patch = unified_diff(Change(path, before, after)).encode("utf-8", "surrogateescape")
    subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=patch, check=True)
    assert path.read_bytes() == after
