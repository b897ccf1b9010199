"""The HTML page."""

import subprocess
import sys
from html.parser import HTMLParser

import pytest

from tests.support import BAD_TIMER, STOP
from tests.verify.replays import needs_xla

pytestmark = [needs_xla, pytest.mark.usefixtures("home")]

MARKUP = "<img src=x onerror='alert(1)'>&amp;{{ 6 * 7 }}"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_users_text_stays_text(workspace):
    crash = f"import os\nif os.getpid(): raise SystemExit({MARKUP!r} + ' was raised\\x1b')\n"
    name = f"{MARKUP}.py"
    workspace.write(name, crash + BAD_TIMER.replace(STOP, f"{STOP}  # {MARKUP}\u202e"))
    workspace.run("--verify", "--report", "report.html", name, "--", "python", name)
    page = Page((workspace.root / "report.html").read_text("utf-8"))
    assert "img" not in page.tags and {"table", "pre"} <= page.tags
    assert f"XLA101 timer-stops-before-launch at {name}:" in page.text
    assert f"The end of its output\n{MARKUP} was raised\\x1b" in page.text
    assert page.text.count(f"{STOP}  # {MARKUP}\\u202e") == 2  # in the code, and in the fix
    assert not {"\x1b", "\u202e"} & set(page.text)


@pytest.mark.parametrize("flags", [[], ["--report", "report.html"]])
def test_only_a_report_loads_jinja(workspace, flags):
    workspace.write("a.py", "")
    argv = ["--verify", "a.py", *flags]
    script = f"import sys, xlalint.cli; xlalint.cli.main({argv}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert ("jinja2" in loaded) == bool(flags)
