"""Fix a program with the real command, and let the runtime compare it with the original."""

import contextlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from tests.fix.runtime import run_all
from tests.support import Workspace


@dataclass
class Trial:
    """`files` has a `main.py`. A program with `steps` already runs that many training steps."""

    files: dict
    modes: tuple = ("xla",)
    steps: int = 0
    flags: tuple = ()
    findings: list = field(default_factory=list)
    left: list = field(default_factory=list)
    fixed: dict = field(default_factory=dict)
    remarks: str = ""

    @property
    def is_changed(self):
        return self.fixed != self.files

    def fix(self, folder):
        """Leaves the program in `before/` and in `after/`."""
        self.folder = Path(folder).resolve()
        for side in ("before", "after"):
            workspace = Workspace(self.folder / side)
            for name, text in {**self.files, "xlalint.toml": ""}.items():
                workspace.write(name, text)
        with _working_in(workspace.root):
            self.findings = workspace.json("-n", *self.flags)
            result = workspace.run("-n", "--fix", "--output-format", "json", *self.flags)
            assert result.status in (0, 1), result.err
            self.left, self.remarks = json.loads(result.out), result.err
            assert workspace.run("-n", "--diff", *self.flags).out == "", "a second run fixes more"
        self.fixed = {name: (workspace.root / name).read_text() for name in self.files}
        return self

    def jobs(self):
        sides = ("before", "after")
        return [(self.folder / side / "main.py", mode) for mode in self.modes for side in sides]

    def faults(self, runs):
        """`runs` has the results before and after for each mode."""
        for mode, (before, after) in runs.items():
            if before["error"]:
                yield f"{mode}: the original fails: {before['error']}"
                return
            if after["error"]:
                yield f"{mode}: {after['error']}"
                return
            if before["output"] != after["output"]:
                yield f"{mode}: it printed {before['output']!r}, and now {after['output']!r}"
            if after["started"] and not before["started"]:
                yield f"{mode}: it now starts the XLA runtime"
            if self.steps and after["graphs"] >= before["graphs"] + self.steps:
                yield f"{mode}: it ran {before['graphs']} graphs, and now {after['graphs']}"
            is_on_device = mode not in ("cpu", "missing")
            if is_on_device and self._adds_a_wait() and after["waits"] == before["waits"]:
                yield f"{mode}: the new wait never runs"
            if mode.startswith("rank") and after["waits"].count([]) > before["waits"].count([]):
                yield f"{mode}: it now waits for the other ranks' devices"
        if "rank 0" in runs:
            gaps = [
                a["barriers"] - b["barriers"]
                for a, b in zip(runs["rank 0"], runs["rank 1"], strict=True)
            ]
            if gaps[0] != gaps[1]:
                yield f"rank 0 made {gaps[0]} more barriers than rank 1, and now {gaps[1]}"
        if re.search(r"sync\([^)]*reset_scope", "".join(self.fixed.values())):
            yield "torch_xla.sync has no reset_scope before 2.8"

    def _adds_a_wait(self):
        counts = (
            "".join(side.values()).count("wait_device_ops(") for side in (self.files, self.fixed)
        )
        return next(counts) < next(counts)


def judge(trials, scratch):
    """The faults of each of these trials, which have been fixed."""
    results = iter(run_all([job for trial in trials for job in trial.jobs()], scratch))
    return [
        list(trial.faults({mode: (next(results), next(results)) for mode in trial.modes}))
        for trial in trials
    ]


@contextlib.contextmanager
def _working_in(folder):
    previous = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(previous)
