"""A caller of the first release's Python API, and a reader of its JSON."""

import dataclasses
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import xlalint
from tests.support import AGNOSTIC, BAD_TIMER, GOOD_TIMER, STOP_ROW, notebook
from xlalint import Edit, Finding, Fix, InternalError, Label, Level, Position, Span, UsageError

NAMES = "Edit Finding Fix InternalError Label Level Position Span UsageError __version__ lint"
PLACE_KEYS = {"filename", "cell", "location", "end_location"}
FINDING_KEYS = {"code", "name", "severity", "message", "label", "help", "noqa_row", "url"}


def test_its_names_are_exported(workspace):
    assert set(NAMES.split()) <= set(xlalint.__all__)
    assert workspace.module("xlalint", "--version").out.split() == ["xlalint", xlalint.__version__]


def test_every_argument_of_lint(workspace):
    def codes(*paths, **options):
        return [finding.code for finding in xlalint.lint(*paths, **options)]

    timer, agnostic = workspace.write("a.py", BAD_TIMER), workspace.write("b.py", AGNOSTIC)
    assert codes() == codes("a.py", agnostic) == ["XLA101"]
    assert codes(timer, select=["XLA2"]) == codes(timer, ignore=["XLA101"]) == []
    assert codes(agnostic, select="XLA101", assume_xla=True) == ["XLA101"]
    assert codes(timer, config=workspace.write("other.toml", 'ignore = ["XLA1"]')) == []
    workspace.write("xlalint.toml", 'ignore = ["XLA1"]')
    assert (codes(timer), codes(timer, isolated=True)) == ([], ["XLA101"])


def test_every_attribute_of_a_finding(workspace):
    path = workspace.write("a.py", BAD_TIMER)
    (finding,) = xlalint.lint(path)
    assert isinstance(finding, Finding) and finding.fails and finding.verification is None
    assert (finding.code, finding.level) == ("XLA101", Level.ERROR)
    assert all([finding.name, finding.message, finding.label, finding.help])
    assert finding.span == Span(path, Position(STOP_ROW, 11), Position(STOP_ROW, 30), None)
    assert {(type(label), label.span.path, bool(label.text)) for label in finding.related} == {
        (Label, path, True)
    }
    assert isinstance(finding.fix, Fix) and finding.fix.safe and finding.fix.message
    (edit,) = finding.fix.edits
    assert isinstance(edit, Edit) and "wait_device_ops()" in edit.content
    assert (edit.span.start.row, edit.span.start.column, edit.span.cell) == (STOP_ROW, 1, None)


def test_its_types_are_built_by_position_and_by_keyword():
    span = Span(Path("/a.ipynb"), Position(1, 2), Position(3, 4), 5)
    fix = Fix("message", True, (Edit(span, "content"),))
    finding = Finding("X", "n", Level("note"), "m", span, "l", "h", (Label(span, "text"),), fix)
    same_span = Span(path=span.path, start=Position(row=1, column=2), end=span.end, cell=5)
    same = Finding(
        code="X",
        name="n",
        level=Level.NOTE,
        message="m",
        span=same_span,
        label="l",
        help="h",
        related=(Label(span=span, text="text"),),
        fix=Fix(message="message", safe=True, edits=(Edit(span=span, content="content"),)),
        verification=None,
    )
    assert {finding} == {same} and span.start < span.end
    assert not finding.fails and dataclasses.replace(finding, level=Level.WARNING).fails
    assert [level.value for level in Level] == ["error", "warning", "note"]


def test_its_errors(workspace):
    workspace.write("a.py", GOOD_TIMER)
    with pytest.raises(UsageError, match=r"missing\.py"):
        xlalint.lint("missing.py")
    with pytest.raises(UsageError, match="XLA999"):
        xlalint.lint("a.py", select=["XLA999"])
    findings = xlalint.lint(workspace.write("b.py", BAD_TIMER))
    error = InternalError(failures=["one", "two"], findings=findings)
    assert (str(error), error.findings) == ("one\ntwo", findings)


def test_its_json_keys(workspace):
    workspace.write("a.ipynb", notebook("md:# Title", BAD_TIMER))
    (finding,) = workspace.json()
    assert finding.keys() >= FINDING_KEYS | PLACE_KEYS | {"related", "fix", "verification"}
    assert finding["location"] == {"row": STOP_ROW, "column": 11}
    assert finding["end_location"] == {"row": STOP_ROW, "column": 30}
    assert (finding["filename"], finding["cell"]) == (str(workspace.root / "a.ipynb"), 2)
    assert (finding["severity"], finding["noqa_row"]) == ("error", STOP_ROW)
    assert finding["related"][0].keys() >= PLACE_KEYS | {"message"}
    assert finding["fix"].keys() >= {"applicability", "message", "edits"}
    assert finding["fix"]["applicability"] == "safe"
    assert finding["fix"]["edits"][0].keys() >= PLACE_KEYS | {"content"}


def test_the_types_of_a_verification_have_been_exported_since():
    assert {"Verdict", "Verification"} <= set(xlalint.__all__)
    assert xlalint.Verification in get_args(get_type_hints(Finding)["verification"])
    refuted = xlalint.Verification(xlalint.Verdict("refuted"), "CPU", "it had finished")
    span = Span(Path("/a.py"), Position(1, 1), Position(1, 2))
    assert not Finding("XLA101", "", Level.ERROR, "", span, verification=refuted).fails
