"""Read the path arguments of Python's file functions."""

# These are the functions that pathlib is built on.
# ruff: noqa: PTH100, PTH115, PTH118

from __future__ import annotations

import os
import re
from typing import Any

_DEVICE = re.compile(r"/dev/(?!shm/)|/proc/|/sys/")


def absolute(path: Any, dir_fd: int | None = None) -> str | None:
    """None for what is no path, such as a descriptor."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return None
    try:
        folder = "" if dir_fd is None else os.readlink(f"/proc/self/fd/{dir_fd}")
        text = os.fsdecode(path)
        return os.path.abspath(os.path.join(folder, text)) if text and "\0" not in text else None
    except OSError:
        return None


def is_device(path: str) -> bool:
    return bool(_DEVICE.match(path))
