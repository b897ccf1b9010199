"""The rules' pages: for `--explain`, for an editor's hover, and for docs/rules/.

`python -m xlalint.report.pages FOLDER` writes them all.
"""

from __future__ import annotations

import sys
from pathlib import Path

from xlalint.errors import UsageError, did_you_mean
from xlalint.rule import Rule, all_rules

_NOTICE = "<!-- Generated from the docstrings in rules/ by `make docs`. Edit those instead. -->\n"
_INTRODUCTION = """\
Errors and warnings fail a run. Notes are shown, and do not. `xlalint --explain CODE` prints a page.
XLA1xx are timers, XLA2xx reads, XLA3xx barriers, XLA4xx compiles, XLA5xx ranks, and XLA0xx the
tool's own. A page speaks of PyTorch/XLA, unless it names
[another runtime](../../README.md#runtimes).
"""


def _page(rule: Rule) -> str:
    return f"# {rule.code}: {rule.name} ({rule.level.value})\n\n{rule.page}\n"


def explain(word: str) -> str:
    """The page of the rule with this code or name. Raises UsageError."""
    rules = {key: rule for rule in all_rules().values() for key in (rule.code, rule.name)}
    rule = rules.get(word) or rules.get(word.upper())
    if rule is None:
        family = [code for code in all_rules() if code.startswith(word.upper())]
        hint = f"; name one of {', '.join(family)}" if family else did_you_mean(word, rules)
        raise UsageError(f"unknown rule `{word}`{hint or '; see `xlalint --list-rules`'}")
    return _page(rule)


def rule_list() -> str:
    rules = all_rules().values()
    width = max(len(rule.name) for rule in rules)
    return "".join(
        f"{rule.code}  {rule.level.value:<7}  {rule.name:<{width}}  {rule.summary}\n"
        for rule in rules
    )


def documents() -> dict[str, str]:
    """The content of docs/rules/, by file name."""
    rules = all_rules().values()
    rows = "".join(
        f"| [{rule.code}]({rule.code}.md) | {rule.name} | {rule.level.value} | {rule.summary} |\n"
        for rule in rules
    )
    heading = "| code | name | level | finding |\n| --- | --- | --- | --- |\n"
    index = f"# Rules\n\n{_INTRODUCTION}\n{heading}{rows}"
    pages = {"README.md": index} | {f"{rule.code}.md": _page(rule) for rule in rules}
    return {name: f"{_NOTICE}\n{text}" for name, text in pages.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("XLA*.md"):
        stale.unlink()
    for file_name, content in documents().items():
        (folder / file_name).write_text(content, encoding="utf-8")
