"""The output formats, on hand-built findings."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.support import notebook, span
from xlalint.check.run import Linter
from xlalint.findings import Edit, Finding, Fix, Label, Level, Verdict, Verification
from xlalint.policy.settings.model import Flags
from xlalint.report import formats
from xlalint.report.context import Context

PROGRAM = "start = now()\n\n\n\ny = f(x)\n\nif 時間:\n\tprint('時', now() - start)\n"
CONFIRMED = Verification(
    Verdict.CONFIRMED, "CPU", "530 times longer", {"ratio": 530}, {"torch": "2"}
)


def render(name, *findings, colour=False):
    return formats.render(name, findings, Context(Linter(Flags()).source, colour))


@pytest.fixture
def finding(workspace):
    path = workspace.write("src/a.py", PROGRAM)
    helper = workspace.write("src/b.py", "def f(x):\n    return (x\n        @ x)\n")
    related = (
        Label(span(path, 5, 5, 5, 9), "called here"),
        Label(span(helper, 2, 13, 3, 12), "traced here"),
        Label(span(path, 1, 9, 1, 14), "starts here"),
    )
    fix = Fix("wait first", True, (Edit(span(path, 8, 1), "\twait()\n"),))
    place = span(path, 8, 13, 8, 18)
    return Finding(
        "XLA101", "early", Level.ERROR, "100% too early", place, "stops here", "wait", related, fix
    )


def test_full(finding):
    assert render("full", replace(finding, verification=CONFIRMED)) == (
        "error[XLA101]: 100% too early\n"
        " --> src/a.py:8:13\n"
        "  |\n"
        "1 | start = now()\n"
        "  |         ----- starts here\n"
        "...\n"
        "5 | y = f(x)\n"
        "  |     ---- called here\n"
        "6 |\n"
        "7 | if 時間:\n"
        "8 |     print('時', now() - start)\n"
        "  |                 ^^^^^ stops here\n"
        "  |\n"
        " ::: src/b.py:2:13\n"
        "  |\n"
        "2 |     return (x\n"
        "  |             - traced here\n"
        "  |\n"
        "  = help: wait\n"
        "  = fix: wait first\n"
        "  = verify: confirmed on CPU: 530 times longer\n"
        "\n"
    )


def test_colour_changes_nothing_else(finding):
    coloured = render("full", finding, colour=True)
    assert "\x1b[1;31merror[XLA101]" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == render("full", finding)


def test_long_line_is_cut_around_the_finding(workspace, finding):
    path = workspace.write("long.py", "x = [" + "1, " * 9000 + "here, " + "2, " * 9000 + "]\n")
    finding = replace(finding, span=span(path, 1, 27006, 1, 27010), related=())
    line, marks = render("full", finding).split("\n")[3:5]
    assert len(line) < 160 and line.index("here") == marks.index("^^^^")


def test_concise(finding):
    assert render("concise", finding) == "src/a.py:8:13: XLA101 100% too early\n"


def test_json(workspace, finding):
    (item,) = json.loads(render("json", replace(finding, verification=CONFIRMED)))
    assert item["filename"] == str(workspace.root / "src/a.py")
    assert (item["location"], item["end_location"]["column"]) == ({"row": 8, "column": 13}, 18)
    assert (item["severity"], item["noqa_row"], item["cell"]) == ("error", 8, None)
    assert item["related"][1]["filename"].endswith("b.py")
    assert (item["fix"]["applicability"], item["fix"]["edits"][0]["content"]) == (
        "safe",
        "\twait()\n",
    )
    assert item["verification"]["measurements"] == {"ratio": 530}


def test_sarif_has_what_github_requires(workspace, finding, monkeypatch):
    workspace.write(".git/HEAD", "")
    monkeypatch.chdir("src")
    document = json.loads(render("sarif", finding))
    assert document["version"] == "2.1.0" and document["$schema"]
    (run,) = document["runs"]
    for rule in run["tool"]["driver"]["rules"]:
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert rule["id"] and rule["fullDescription"]["text"] and rule["help"]["text"]
    (result,) = run["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a.py"},
        "region": {"startLine": 8, "startColumn": 13, "endLine": 8, "endColumn": 18},
    }
    for related in result["relatedLocations"]:
        assert f"[{related['message']['text']}]({related['id']})" in result["message"]["text"]
    (replacement,) = result["fixes"][0]["artifactChanges"][0]["replacements"]
    assert replacement["insertedContent"] == {"text": "\twait()\n"}


def test_github(workspace, finding):
    path = workspace.write("a,b:c.py", PROGRAM)
    finding = replace(finding, span=replace(finding.span, path=path), related=())
    assert render("github", finding) == (
        "::error title=xlalint (XLA101),file=a%2Cb%3Ac.py,line=8,endLine=8,col=13,endColumn=18"
        "::a,b:c.py:8:13: XLA101 100%25 too early%0Ahelp: wait\n"
    )


def test_gitlab_fingerprints_survive_moved_lines_and_tell_copies_apart(workspace, finding):
    before = json.loads(render("gitlab", finding, finding))
    assert before[0]["location"] == {"path": "src/a.py", "lines": {"begin": 8}}
    assert before[0]["fingerprint"] != before[1]["fingerprint"]
    path = workspace.write("src/a.py", "import os\n" + PROGRAM)
    (after,) = json.loads(render("gitlab", replace(finding, span=span(path, 9, 13, 9, 18))))
    assert after["fingerprint"] == before[0]["fingerprint"]


def test_junit_fails_only_what_fails_the_run(finding):
    refuted = replace(finding, verification=replace(CONFIRMED, verdict=Verdict.REFUTED))
    root = ElementTree.fromstring(
        render("junit", finding, replace(finding, level=Level.NOTE), refuted)
    )
    assert [case[0].tag for case in root.iter("testcase")] == ["failure", "skipped", "skipped"]
    assert (root.get("tests"), root.get("failures")) == ("3", "1")
    assert len(list(ElementTree.fromstring(render("junit")).iter("testcase"))) == 1


@pytest.mark.parametrize("name", formats.FORMATS)
def test_every_format_shows_the_verdict(finding, name):
    text = render(name, replace(finding, verification=CONFIRMED))
    assert "confirmed" in text and "530 times longer" in text


@pytest.mark.parametrize("name", formats.FORMATS)
def test_every_format_names_the_cell(workspace, finding, name):
    path = workspace.write("a.ipynb", notebook("md:Title", "%time f(x)"))
    finding = replace(finding, span=span(path, 1, 1, 1, 6, cell=2), related=(), fix=None)
    assert re.search(r'cell(":)? 2', render(name, finding))


@pytest.mark.parametrize("name", formats.FORMATS)
def test_control_characters_never_get_out(workspace, finding, name):
    odd = "\x1b[2J\x07\x9b\u202e\n::error::<a>&"
    path = workspace.write(f"{odd}.py", f"x = '''{odd}'''\n")
    place = span(path, 1, 1, 1, 2)
    finding = replace(finding, span=place, message=odd, help=odd, related=(Label(place, odd),))
    text = render(name, finding)
    assert not re.search("[\x1b\x07\x9b\u202e]", text)
    assert not re.search("^::error::", text, re.MULTILINE)
    if name == "junit":
        assert "<a>&" in ElementTree.fromstring(text).find(".//failure").get("message")
