"""The docs say what the product does."""

import re

import pytest

from tests.support import REPOSITORY
from xlalint.policy.settings.schema import KEYS
from xlalint.report import pages as manual
from xlalint.rule import all_rules
from xlalint.source import limits

SECTIONS = ["What it finds", "Why it matters", "Bad", "Good", "Fix safety"]
PAGES = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")]


def read(name):
    return (REPOSITORY / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("code", all_rules())
def test_a_rules_examples_are_what_they_claim(workspace, code):
    page = all_rules()[code].page
    assert re.findall(r"^## (.*)", page, re.MULTILINE) == SECTIONS
    for heading, expected in (("Bad", {code}), ("Good", set())):
        workspace.write("a.py", blocks(page.partition(f"## {heading}\n")[2], "python")[0])
        found = set(workspace.codes("--no-cache"))
        assert expected <= found if expected else not found


def test_generated_pages_are_fresh():
    folder = REPOSITORY / "docs" / "rules"
    on_disk = {path.name: path.read_text("utf-8") for path in folder.iterdir()}
    assert on_disk == manual.documents(), "run `make docs`"


def test_explain_and_list_rules(workspace):
    assert re.findall(r"^XLA\d+", workspace.run("--list-rules").out, re.M) == list(all_rules())
    page = workspace.run("--explain", "xla002").out
    assert page == workspace.run("--explain", "syntax-error").out and "## Bad" in page


def test_the_readme_shows_real_output(workspace):
    workspace.write("examples/benchmark.py", read("examples/benchmark.py"))
    assert workspace.run("examples/benchmark.py").out == blocks(read("README.md"), "text")[0]


def test_the_timing_recipes_are_clean(workspace):
    for program in blocks(read("docs/timing.md"), "python"):
        workspace.write("a.py", program)
        assert workspace.codes("--no-cache") == []


def test_every_setting_and_flag_is_documented(workspace):
    page = read("docs/settings.md")
    assert [key for key in KEYS if f"`{key}`" not in page] == []
    workspace.write("a.py", "")
    workspace.write("pyproject.toml", blocks(page, "toml")[0])
    assert workspace.run("--no-baseline").status == 0
    flags = set(re.findall(r"--[a-z-]+", workspace.module("xlalint", "--help").out))
    assert flags - set(re.findall(r"--[a-z-]+", read("docs/command.md"))) == set()


def test_every_limit_is_documented():
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            figure = f"{value // limits.MEGABYTE} MB" if name.endswith("BYTES") else f"{value:,}"
            assert f"| {figure} |" in read("docs/limits.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
