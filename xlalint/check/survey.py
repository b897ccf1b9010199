"""What a run has to say beside its findings: what it checked, and what it left out."""

from __future__ import annotations

from pathlib import Path

from xlalint.check.baselines import Baselines
from xlalint.check.projects import Projects
from xlalint.check.run import Linter, Results
from xlalint.coverage import Subject, Survey
from xlalint.findings import Finding

# With all of these switched off, nothing of that kind is checked.
_CODES = {Subject.TIMER: ("XLA101", "XLA102"), Subject.STEP_LOOP: ("XLA202", "XLA304")}


def take_survey(linter: Linter, results: Results) -> Survey:
    files = [path for path in results.files if path not in results.crashes]
    examined = [
        one
        for path in files
        for one in linter.projects_of(path).examined(path)
        if _is_wanted(linter, path, one.judgement.subject)
    ]
    return Survey(examined, _elsewhere(linter, files, {*results.files}))


def _is_wanted(linter: Linter, path: Path, subject: Subject) -> bool:
    settings = linter.settings.for_file(path)
    return any(settings.is_enabled(path, code) for code in _CODES[subject])


def _elsewhere(linter: Linter, causes: list[Path], named: set[Path]) -> list[Finding]:
    groups: dict[Projects, list[Path]] = {}
    for path in causes:
        groups.setdefault(linter.projects_of(path), []).append(path)
    by_file: dict[Path, list[Finding]] = {}
    for projects, paths in groups.items():
        for finding in projects.caused_by(paths):
            by_file.setdefault(finding.span.path, []).append(finding)
    others = Results()
    for path in sorted(by_file.keys() - named):
        if not linter.settings.for_file(path).excludes_with_folders(path):
            others.files.append(path)
            # A suppression there may be for what some other caller causes.
            shown = linter.reported(path, by_file[path])
            others.findings += (one for one in shown if not one.code.startswith("XLA0"))
    return Baselines(linter).subtract(others).findings
