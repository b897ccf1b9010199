"""Keep what a replay has downloaded or compiled, so that the next run need not do it again.

Only new, finished files leave the view. Nothing in a cache is overwritten or removed, so a cache
that shares a folder with the user's results is no danger to them.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from .messages import OverlayRequest
from .view import View

_HUB = {".": r"(models|datasets|spaces)--.*"}
_HUGGING_FACE = {"hub": _HUB["."], "datasets": ".*"}
_TORCH = {"hub": ".*"}
# For each variable, the caches below the folder that it names, and the names of their entries.
DOWNLOAD_CACHES: dict[str, dict[str, str]] = {
    "XDG_CACHE_HOME": {
        **{f"huggingface/{folder}": names for folder, names in _HUGGING_FACE.items()},
        **{f"torch/{folder}": names for folder, names in _TORCH.items()},
    },
    "HF_HOME": _HUGGING_FACE,
    "HF_HUB_CACHE": _HUB,
    "HUGGINGFACE_HUB_CACHE": _HUB,
    "TRANSFORMERS_CACHE": _HUB,
    "HF_DATASETS_CACHE": {".": ".*"},
    "TORCH_HOME": _TORCH,
}
_UNFINISHED = re.compile(r"\.(incomplete|partial|lock|tmp)\b")


def keep_new_entries(view: View, request: OverlayRequest, environment: Mapping[str, str]) -> None:
    caches = DOWNLOAD_CACHES | {
        name: {".": names} for name, names in request.compile_caches.items()
    }
    chosen = [("XDG_CACHE_HOME", f"{request.home}/.cache")]
    chosen += [(name, environment[name]) for name in caches if environment.get(name)]
    with contextlib.suppress(OSError, ValueError):
        for line in Path(request.assignments).read_text(encoding="utf-8").splitlines():
            chosen.append(tuple(json.loads(line)))
    own = [Path(folder) for folder in (*request.project, request.home)]
    for variable, value in dict.fromkeys(chosen):
        for below, names in caches.get(variable, {}).items():
            cache = Path(os.path.realpath(Path(os.path.expanduser(value), below)))  # noqa: PTH111
            changes = view.changes_in(cache)
            # Where any name may be an entry, the user's own folders are no cache.
            if changes and not (names == ".*" and any(f.is_relative_to(cache) for f in own)):
                for entry in _finished_files(changes, names):
                    with contextlib.suppress(OSError):
                        _add(changes / entry, cache / entry)


def _finished_files(changes: Path, names: str) -> Iterator[Path]:
    for folder, _, files in os.walk(changes):
        for path in (Path(folder, name) for name in files):
            entry = path.relative_to(changes)
            is_entry = re.fullmatch(names, entry.parts[0]) and not _UNFINISHED.search(str(entry))
            if is_entry and (path.is_symlink() or path.is_file()):  # a device marks a deletion
                yield entry


def _add(written: Path, real: Path) -> None:
    if os.path.lexists(real):
        return
    real.parent.mkdir(parents=True, exist_ok=True)
    arriving = real.with_name(f".xlalint-{os.getpid()}.tmp")
    try:
        shutil.move(written, arriving)
        arriving.rename(real)
    finally:
        arriving.unlink(missing_ok=True)
