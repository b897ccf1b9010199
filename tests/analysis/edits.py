"""Small projects, and random edits to them."""

from tests.analysis.marks import FIXTURES

PROJECTS = sorted((FIXTURES / "projects").glob("*.case"))
INSERTS = (
    "import torch_xla; torch_xla.sync()",
    "pass",
    "import elsewhere; elsewhere.call()",
    "def (",
    "import sys; sys.path.append('..')",
    "import time; time.time()",
)


def edit_at_random(root, originals, chance):
    name = chance.choice(sorted(originals))
    path = root / name
    lines = path.read_text().splitlines() if path.exists() else []
    action = chance.choice(
        ["delete line", "insert line", "insert line", "delete", "restore", "shadow"]
    )
    if action == "delete":
        path.unlink(missing_ok=True)
    elif action == "shadow":  # a package beats the module of the same name
        shadow = path.with_suffix("") / "__init__.py"
        shadow.parent.mkdir(exist_ok=True)
        shadow.unlink() if shadow.exists() else shadow.write_text("")
    elif action == "restore" or not lines:
        path.write_text(originals[name])
    else:
        at = chance.randrange(len(lines))
        indent = lines[at][: len(lines[at]) - len(lines[at].lstrip())]
        lines[at : at + 1] = (
            [] if action == "delete line" else [indent + chance.choice(INSERTS), lines[at]]
        )
        path.write_text("\n".join(lines) + "\n")
