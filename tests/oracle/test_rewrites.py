"""A rewrite that keeps what a program does keeps its findings."""

import ast

import pytest

from tests.oracle import linting, stored
from tests.oracle.rendering import Style, render

STYLES = {
    "renamed": Style(renamed=True),
    "reformatted": Style(reformatted=True),
    "dotted imports": Style(imports="dotted"),
    "aliased imports": Style(imports="aliased"),
    "direct imports": Style(imports="direct"),
    "lines in helpers": Style(lines_in_helpers=True),
    "helpers in another module": Style(tools_in_module=True),
    "lines in another module": Style(lines_in_helpers=True, tools_in_module=True),
    "all at once": Style("direct", True, True, True, True),
}


def found(program, style, folder):
    """Each finding as its code and the statement that it is on, wherever that has moved."""
    rendering = render(program, style)
    sources = {name: rendering.source(name) for name in rendering.files}
    for source in sources.values():
        ast.parse(source)
    return {
        (rendering.tag(name, row), code) for name, row, code in linting.findings(sources, folder)
    }


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals").resolve()
    programs = stored.read_programs()[:100]
    findings = {program: found(program, Style(), folder) for program in programs}
    assert sum(map(bool, findings.values())) > len(findings) / 3
    return findings


@pytest.mark.parametrize("name", STYLES)
def test_a_rewrite_changes_no_finding(name, originals, tmp_path):
    for program, expected in sorted(originals.items(), key=lambda item: len(repr(item[0]))):
        rewritten = render(program, STYLES[name])
        shown = "\n".join(map(rewritten.source, rewritten.files))
        assert found(program, STYLES[name], tmp_path.resolve()) == expected, shown
