"""Suppression comments, against hand-built findings."""

from pathlib import Path

import pytest

from tests.support import notebook, span
from xlalint.findings import Finding, Level
from xlalint.policy.suppressions import suppress
from xlalint.source.text import Source, decode_source

PATH = Path("/project/a.py")


def left(text, row=1, code="XLA101", is_enabled=lambda code: True):
    findings = [Finding(code, "name", Level.ERROR, "message", span(PATH, row, 1))] if row else []
    return [each.code for each in suppress(Source(PATH, text), findings, is_enabled)]


@pytest.mark.parametrize(
    "comment",
    [
        "# noqa",
        "# NOQA",
        "#noqa:XLA101",
        "# noqa : XLA101",
        "# noqa: XLA1",
        "# noqa: XLA",
        "# noqa: E501,XLA101",
        "# noqa: E501 XLA101 the trace is what we time",
        "# noqa: E501, , XLA101",
        "# noqa XLA202",
        "# type: ignore  # noqa: XLA101",
        "# xlalint: ignore",
        "# xlalint: ignore XLA traces here on purpose",
        "# xlalint: ignore[XLA101]",
        "#xlalint:ignore [ XLA101, ] we time the trace",
        "# noqa: E501  # xlalint: ignore[XLA1]",
    ],
)
def test_spellings_that_suppress(comment):
    assert left(f"f()  {comment}\n") == []


@pytest.mark.parametrize(
    "text",
    [
        "f()  # noqa: E501",
        "f()  # noqa:",
        "f()  # noqa: E501 see XLA101",
        "f()  # noqable",
        "f('# noqa')",
        "f('# xlalint: ignore[XLA101]')",
        "f(\n)  # noqa",
        "f()\n# flake8: noqa",
        "f()\n# ruff: noqa",
        "f()\ng()  # ruff: noqa: XLA101",
    ],
)
def test_what_does_not(text):
    assert left(text + "\n") == ["XLA101"]


@pytest.mark.parametrize("text", ['f("""\n""")  # noqa', "x = 1 + \\\n  2  # noqa: XLA101"])
def test_comment_after_a_long_string_or_a_backslash(text):
    assert left(text) == []


@pytest.mark.parametrize(
    "line",
    [
        "# xlalint: ignore-file",
        "# xlalint: ignore-file[XLA1] generated",
        "# xlalint: noqa",
        "# ruff: noqa: XLA101",
        "# flake8: noqa: XLA101",
    ],
)
def test_whole_file(line):
    assert left(f"{line}\nf()\n", row=2) == []


@pytest.mark.parametrize(
    ("comment", "codes"),
    [
        ("# noqa: XLA004, XLA002", []),
        ("# noqa", []),
        ("# noqa: E501", []),
        ("# noqa: XLA002", ["XLA004"]),
        ("# noqa: XLA999", ["XLA004"]),
        ("# xlalint: ignore", ["XLA004"]),
        ("# xlalint: ignore[E501]", ["XLA004"]),
        ("# xlalint: ignore-file[XLA002]", ["XLA004"]),
    ],
)
def test_unused(comment, codes):
    assert left(f"f()  {comment}\n", row=None) == codes


@pytest.mark.parametrize(
    "directive",
    [
        "ignore[]",
        "ignore[XLA101",
        "ignore XLA202",
        "ignore: XLA202",
        "ignore(XLA202)",
        "ignore-file=XLA202",
        "disable=XLA101",
    ],
)
def test_malformed_list_suppresses_nothing_and_says_so(directive):
    assert left(f"f()  # xlalint: {directive}\n") == ["XLA101", "XLA004"]


def test_not_unused_where_its_rule_is_off_or_the_file_is_broken():
    assert left("f()  # noqa: XLA002\n", row=None, is_enabled=lambda code: False) == []
    assert left("f()  # noqa: XLA003\n(", row=2, code="XLA002") == ["XLA002"]


@pytest.mark.parametrize(
    "cell", ["%time f()  # noqa: XLA101", "%%time\n# xlalint: ignore[XLA101]\nf()"]
)
def test_magics(cell):
    path = PATH.with_suffix(".ipynb")
    source = decode_source(path, notebook("f()", cell).encode())
    findings = [Finding("XLA101", "", Level.ERROR, "", span(path, 1, 1, cell=n)) for n in (1, 2)]
    assert suppress(source, findings, lambda code: True) == findings[:1]
