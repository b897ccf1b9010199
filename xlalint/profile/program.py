"""Choose the program to profile, and say which code is the user's."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from xlalint.project.layout import Layouts
from xlalint.source.paths import display_path
from xlalint.source.text import SourceError
from xlalint.verify.errors import CannotVerify
from xlalint.verify.plan.entry_points import EntryPoint, EntryPoints
from xlalint.verify.plan.environment import RuntimeEnvironment
from xlalint.verify.plan.notebooks import NotebookScripts
from xlalint.verify.plan.sources import Sources
from xlalint.verify.probes.protocol import ProfilePlan
from xlalint.verify.request import VerifyRequest


def choose_entry(
    files: Sequence[Path],
    request: VerifyRequest,
    environment: RuntimeEnvironment,
    sources: Sources,
    scripts: NotebookScripts,
) -> EntryPoint:
    """The user's command, or else the one file that was linted. Raises CannotVerify."""
    if environment.command:
        return EntryPoint.of_command(request.command, environment.command)
    if len(files) != 1:
        paths = shlex.join(map(display_path, request.paths))
        raise CannotVerify(
            "--profile runs one program: name its script or notebook alone, or give its command, "
            f"as in `xlalint --profile {paths} -- python SCRIPT ARGUMENTS`"
        )
    try:
        entry_points = EntryPoints(request.paths, sources, scripts)
        return entry_points.for_script(files[0], environment.interpreter.path)
    except SourceError as error:
        raise CannotVerify(f"{display_path(files[0])}: {error.message}") from None


def plan_for(
    paths: Iterable[Path], scripts: NotebookScripts, modules: dict[str, str]
) -> ProfilePlan:
    """The user's code is the projects of the paths that were named."""
    layouts, own = Layouts(), [*scripts.notebooks]
    for path in paths:
        layout = layouts.of_folder(path if path.is_dir() else path.parent)
        own += [path, *([layout.root] if layout.recursive else layout.files)]
    return ProfilePlan(list(dict.fromkeys(map(os.path.realpath, own))), modules)
