"""Programs whose lines say which findings belong on them.

`# expect: XLA101` must be reported on its line and `# allow: XLA105` may be; `# allow-file:` holds
anywhere in its file. A first line of `# assume-xla` turns that option on. A folder whose name ends
in `.case` is one project.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import xlalint
from tests.support import REPOSITORY

FIXTURES = REPOSITORY / "fixtures"
# The others belong to the verifier and the fixer, whose programs need not be marked.
PLAIN_FOLDERS = ("timers", "reads", "barriers", "compiles")  # each runs alone, on one device
RUNTIME_FOLDERS = ("jax", "mlx", "cuda")
MARKED = (*PLAIN_FOLDERS, "ranks", "projects", "unknowns", "oracle", "frameworks", *RUNTIME_FOLDERS)
MARK = re.compile(r"#\s*(expect|allow|allow-file):\s*(XLA\d{3}(?:\s*,\s*XLA\d{3})*)")


@dataclass(frozen=True)
class Case:
    files: dict[str, str]

    @classmethod
    def read(cls, path):
        if path.is_file():
            return cls({"script.py": path.read_text("utf-8")})
        return cls(
            {one.relative_to(path).as_posix(): one.read_text("utf-8") for one in path.rglob("*.py")}
        )

    def marks(self, *kinds):
        return {
            (name, 0 if kind == "allow-file" else row, code)
            for name, text in self.files.items()
            for row, line in enumerate(text.splitlines(), 1)
            for kind, codes in MARK.findall(line)
            if kind in kinds
            for code in re.findall(r"XLA\d{3}", codes)
        }

    def rewritten(self, rewrite):
        return Case({name: rewrite(text) for name, text in self.files.items()})

    def write(self, root: Path):
        (root / ".git").mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(MARK.sub("", text), "utf-8")

    def findings(self, root: Path, *only):
        self.write(root)
        assume_xla = any(text.startswith("# assume-xla") for text in self.files.values())
        paths = [root / name for name in only] or [root]
        return {
            (one.span.path.relative_to(root.resolve()).as_posix(), one.span.start.row, one.code)
            for one in xlalint.lint(*paths, isolated=True, assume_xla=assume_xla)
        }

    def disagreements(self, root: Path):
        found, expected = self.findings(root), self.marks("expect")
        allowed = self.marks("expect", "allow", "allow-file")
        false = {one for one in found - allowed if (one[0], 0, one[2]) not in allowed}
        return [("missed", *one) for one in sorted(expected - found)] + [
            ("false", *one) for one in sorted(false)
        ]


def case_paths(*folders):
    return sorted(
        path
        for folder in folders or MARKED
        for path in (FIXTURES / folder).glob("*")
        if path.suffix in (".py", ".case")
    )


def case_id(path):
    return f"{path.parent.name}/{path.stem}"
