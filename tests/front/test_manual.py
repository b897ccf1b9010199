"""The docs say what the product does."""

import importlib
import os
import re

import pytest

from tests.support import REPOSITORY, SET_UP, TIMER, WAIT
from xlalint.policy.settings.schema import KEYS
from xlalint.report import pages as manual
from xlalint.rule import all_rules

SECTIONS = ["What it finds", "Why it matters", "Bad", "Good", "Fix safety"]
PAGES = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")]
# Each limit's constant, in whichever module it is, and how its row in docs/limits.md begins.
LIMITS = {
    "MAX_CODE_BYTES": "A Python file",
    "MAX_NOTEBOOK_BYTES": "A notebook, with",
    "MAX_CELLS": "Cells",
    "MAX_JSON_BRACKETS": "`[` and `{`",
    "MAX_TOKENS": "Tokens of any",
    "MAX_ANALYSED_TOKENS": "Tokens of an analysed",
    "MAX_BRACKETS": "Brackets",
    "MAX_OPERATORS": "Operators",
    "MAX_ELIFS": "`elif`s",
    "MAX_SEARCH_STEPS": "Variables",
    "MAX_FINDINGS": "Findings from",
    "MAX_FIXES": "Findings with a fix",
    "MAX_CALL_DEPTH": "Calls inside",
    "STEPS_AT_FULL_DEPTH": "Steps before calls",
    "SHALLOW_DEPTH": "Depth of calls",
    "STEPS_AT_ANY_DEPTH": "Steps before no call",
    "STEPS_PER_CHARACTER": "Further steps",
    "IDLE_STEPS": "Steps of its functions",
    "RUNAWAY_DEPTH": "Depth, in a file's own",
    "STEPS_IN_OTHER_FILE": "Steps of one call",
    "STEPS_IN_ONE_CALL": "Steps of one that does",
    "STEPS_OF_A_HELPER": "Steps that such a call always gets",
    "STEPS_FOR_HELPERS": "Steps before it gets none",
    "MAX_RECURSION": "Levels of recursion",
    "_TEXT_FOR_ONE_ENTRY": "Code that one",
    "MAX_REPEATED_NESTING": "Loops inside",
    "MAX_UNROLLED_ITEMS": "Items",
    "MAX_UNROLLED_NESTING": "Such loops",
    "INDIRECT_KILOBYTES": "Code, in all",
}


def read(name):
    return (REPOSITORY / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def rows(text):
    """The cells of the first table, without its heading."""
    table = re.search(r"^\| --- .*\n((?:\|.*\n)+)", text, re.MULTILINE)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


@pytest.mark.parametrize("code", all_rules())
def test_a_rules_examples_are_what_they_claim(workspace, code):
    page = all_rules()[code].page
    headings = re.findall(r"^## (.*)", page, re.MULTILINE)
    assert [one for one in headings if one != "Other runtimes"] == SECTIONS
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


def test_the_timing_recipe_is_clean_and_the_example_is_real(workspace):
    recipe, example, *_ = blocks(read("docs/timing.md"), "python")
    workspace.write("a.py", recipe)
    assert workspace.codes("--no-cache") == []
    workspace.write(
        "a.py", program := re.sub(r" *#.*", "", read("fixtures/verify/language_model.py"))
    )
    assert example in program
    (shown,) = blocks(read("docs/timing.md"), "diff")
    assert changes(workspace.run("--diff", "a.py").out) == changes(shown)


@pytest.mark.parametrize(
    ("runtime", "code"), [("JAX", "XLA102"), ("MLX", "XLA101"), ("CUDA", "XLA102")]
)
def test_each_runtimes_recipe_needs_its_wait(workspace, runtime, code):
    recipe = blocks(read("docs/timing.md").partition(f"\n## {runtime}")[2], "python")[0]
    workspace.write("a.py", recipe)
    assert workspace.codes("--no-cache") == []
    workspace.write("a.py", re.sub(r".*# Wait\.\n", "", recipe))
    assert code in workspace.codes("--no-cache")


def changes(diff):
    return re.findall(r"^[+-](?![+-]).*", diff, re.MULTILINE)


def test_what_the_manual_says_of_compiled_and_eager_modes(workspace):
    modes = rows(read("docs/timing.md").partition("| `f` is |")[2])
    assert len(modes) > 3
    for spelling, _, code in modes:
        function, *before = re.findall(r"`(.*?)`", spelling)
        lines = ["model = torch.nn.Linear(64, 64).to(device)", *before, f"f = {function}"]
        warm = SET_UP + "\n".join(lines) + f"\ny = f(x)\n{WAIT}"
        workspace.write("a.py", warm + TIMER.replace("x @ x", "f(x)"))
        assert workspace.codes() == [code], spelling
        dropped = TIMER.replace("y = x @ x\n", f"f(x)\n{WAIT}")
        workspace.write("a.py", f"{warm}{dropped}for _ in range(99):\n    x = f(x)\n")
        assert workspace.codes() == (["XLA106", "XLA304"] if code == "XLA101" else []), spelling


def test_the_example_of_a_rule_reports_its_pitfall(workspace):
    page = read("CONTRIBUTING.md")
    workspace.write("../site/house_rules.py", blocks(page, "python")[0])
    metadata = "../site/house_rules-1.0.dist-info"
    workspace.write(f"{metadata}/METADATA", "Name: house-rules\nVersion: 1.0\n")
    workspace.write(f"{metadata}/entry_points.txt", "[xlalint.rules]\nhouse = house_rules\n")
    workspace.write("a.py", SET_UP + "xm.save(y @ x, 'pending.pt')\n")
    site = {"PYTHONPATH": str(workspace.root.with_name("site"))}
    assert "XLA901" in workspace.module("xlalint", "a.py", env=os.environ | site).out


def test_every_setting_and_flag_is_documented(workspace):
    page = read("docs/usage.md")
    assert [key for key in KEYS if f"`{key}`" not in page] == []
    workspace.write("a.py", "")
    workspace.write("pyproject.toml", blocks(page, "toml")[0])
    assert workspace.run().status == 0
    flags = set(re.findall(r"--[a-z-]+", workspace.module("xlalint", "--help").out))
    assert flags - set(re.findall(r"--[a-z-]+", page)) == set()


def test_every_json_field_is_documented(workspace):
    workspace.write("a.py", SET_UP + TIMER)
    fields = [row[0] for row in rows(read("docs/usage.md").partition("## JSON")[2])]
    assert set(re.findall(r"\w+", " ".join(fields))) == workspace.json()[0].keys()


def constants():
    """Each numeric constant of the package, as its module's name and its own."""
    for path in (REPOSITORY / "xlalint").rglob("*.py"):
        module = ".".join(path.relative_to(REPOSITORY).with_suffix("").parts)
        for name in re.findall(r"^([A-Z_]+)(?:: \w+)? = \d", read(path), re.MULTILINE):
            yield module, name


def test_the_table_of_sizes_has_the_codes_figures():
    table = rows(read("docs/limits.md").partition("## Sizes")[2])
    homes = {name: module for module, name in constants()}
    assert LIMITS.keys() - homes.keys() == set(), "renamed or removed: change LIMITS above"
    assert len(table) == len(LIMITS)
    for name, beginning in LIMITS.items():
        (figure,) = [figure for what, figure, _ in table if what.startswith(beginning)]
        value = getattr(importlib.import_module(homes[name]), name)
        assert figure in (f"{value:,}", f"{value / 2**20:g} MB", f"{value / 10**6:g} MB"), name


def test_every_constant_in_a_file_of_limits_is_in_the_table():
    names = {name for module, name in constants() if module.endswith(".limits")}
    assert {name for name in names - LIMITS.keys() if not name.startswith("_")} == {"MEGABYTE"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page_and_the_code_names_no_other():
    pages = {f"docs/{page.name}" for page in (REPOSITORY / "docs").glob("*.md")}
    assert {
        page for page in pages if page not in read("README.md") + read("CONTRIBUTING.md")
    } == set()
    files = [*(REPOSITORY / "xlalint").rglob("*.py"), *(REPOSITORY / "rules").glob("*.py")]
    assert {name for file in files for name in re.findall(r"docs/\w+\.md", read(file))} <= pages
