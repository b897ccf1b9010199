"""What xlalint asks of the reaper, and the reaper's answer."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

T = TypeVar("T", bound="_Stored")


@dataclass
class _Stored:
    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls: type[T], path: Path) -> T:
        return cls(**json.loads(path.read_text(encoding="utf-8")))


@dataclass
class OverlayRequest(_Stored):
    """All paths are absolute, and have no links in them."""

    scratch: str  # the one folder that the program really writes to
    changes_folder: str  # an empty one, which takes the program's changes
    outcome: str  # the file for the reaper's answer
    assignments: str  # the file in which the program names the caches that it chooses
    project: list[str]  # the working folder, and those that were linted
    home: str
    shared: list[str]  # what `ownership.shared_paths` found
    compile_caches: dict[str, str]  # the variable that names each, and a pattern for its entries


@dataclass
class OverlayOutcome(_Stored):
    refusal: str = ""  # why there is no view, in which case the command was not run
    read_only: list[str] = field(default_factory=list)  # what is writable, but not in the view
    hidden: list[str] = field(default_factory=list)  # what is empty in the view
