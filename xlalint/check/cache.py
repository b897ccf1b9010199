"""Results from earlier runs, in `.xlalint_cache` at the project's root.

Each is kept with all that it depended on: the content of every file that was read, and the answer
to every import that was looked up. The cache is one JSON file that is replaced atomically, so two
runs at once can lose each other's additions and nothing worse.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from xlalint._version import VERSION
from xlalint.atomic import write_file
from xlalint.check import codec
from xlalint.check.results import EntryResult
from xlalint.project.workspace import Dependencies, Workspace

PARSED = "parsed"
FOLDER = ".xlalint_cache"
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


class Record(NamedTuple):
    scope: list[str]  # which functions were walked, for which runtime
    used: Dependencies
    result: EntryResult


class Cache:
    def __init__(self, workspace: Workspace, *, enabled: bool) -> None:
        self._workspace = workspace
        self._enabled = enabled
        self._recalled: dict[str, set[str]] = {}
        self._changed = False

    @functools.cached_property
    def _path(self) -> Path:
        return self._workspace.layout.root / FOLDER / f"{_hash(repr(self._workspace.options))}.json"

    @functools.cached_property
    def _content(self) -> dict[str, Any]:
        if not self._enabled:
            return {"files": {}}
        key = _hash(f"{_build()} {self._workspace.layout}")
        with contextlib.suppress(*_DAMAGE):
            checksum, _, text = self._path.read_text("ascii").partition("\n")
            if checksum == _hash(text) and (content := json.loads(text))["key"] == key:
                return dict(content)
        return {"key": key, "files": {}, "entries": {}}

    def recall(self, path: Path, key: str, compute: Callable[[], Any]) -> Any:
        """Plain data that depends only on the key and on one file's content."""
        answers, key = self._answers(path), key if key.isalpha() else _hash(key)
        self._recalled.setdefault(str(path), set()).add(key)
        if key not in answers:
            answers[key] = compute()
            self._changed = True
        return answers[key]

    def knows(self, path: Path, key: str) -> bool:
        return key in self._answers(path)

    def _answers(self, path: Path) -> dict[str, Any]:
        name, digest, files = str(path), self._workspace.digest(path), self._content["files"]
        if name not in files or files[name][0] != digest:
            files[name] = [digest, {}]
        answers: dict[str, Any] = files[name][1]
        return answers

    def load(self, entry: Path) -> Record | None:
        """It may be out of date."""
        if self._enabled:
            with contextlib.suppress(*_DAMAGE):
                return codec.load(Record, self._content["entries"][str(entry)])
        return None

    def store(self, entry: Path, record: Record) -> None:
        if self._enabled:
            self._changed = True
            self._content["entries"][str(entry)] = codec.dump(record)

    def save(self) -> None:
        """A cache that cannot be written is no reason to fail."""
        if not (self._enabled and self._changed):
            return
        content, self._changed = self._content, False
        for path, keys in self._recalled.items():
            digest, answers = content["files"][path]
            content["files"][path] = [
                digest,
                {key: answers[key] for key in answers if key in keys or key == PARSED},
            ]
        for part in ("files", "entries"):
            content[part] = {
                path: kept for path, kept in content[part].items() if os.path.lexists(path)
            }
        text = json.dumps(content, separators=(",", ":"))
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            self._path.with_name(".gitignore").write_text("*\n")
            write_file(self._path, f"{_hash(text)}\n{text}".encode("ascii"))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


@functools.cache
def _build() -> str:
    """What the results depend on beside the project: our code, and whatever is installed.

    Installing or removing a package, such as a third party's rules, touches its folder.
    """
    stamps: list[object] = [VERSION, sys.version]
    for name in ("xlalint", "xlalint_rules", "libcst"):
        spec = importlib.util.find_spec(name)
        for top in (spec and spec.submodule_search_locations) or ():
            if name == "libcst":
                stamps.append(os.stat(Path(top).parent).st_mtime_ns)  # noqa: PTH116
                continue
            for folder, subfolders, files in os.walk(top):
                subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
                stamps += [os.stat(f"{folder}/{file}").st_mtime_ns for file in sorted(files)]  # noqa: PTH116
    return repr(stamps)
