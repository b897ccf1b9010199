"""Make the renames and links work that an overlay refuses.

It cannot rename a folder that was there before it, nor rename or link from one overlay to another.
It answers as if they were on two disks, and `mv` then copies. So does this.
"""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .patching import replace_function
from .paths import absolute


def copy_where_refused() -> None:
    for name in ("rename", "replace"):
        replace_function(os, name, _rename)
    replace_function(os, "link", _link)


def _rename(original: Any, src: Any, dst: Any, **options: Any) -> None:
    if not (paths := _refused(original, src, dst, options)):
        return
    source, target = paths
    if source.is_dir() and not source.is_symlink():
        if os.path.lexists(target):
            target.rmdir()  # as the real call does, this refuses all but an empty folder
        target.mkdir()
        # One by one, so that a file which is open is still the one under the new name.
        for entry in list(source.iterdir()):
            _rename(original, entry, target / entry.name)
        shutil.copystat(source, target)
        source.rmdir()
        return
    # By way of a copy beside the target, so that the target is never half written.
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        original(shutil.copy2(source, Path(folder, "copy"), follow_symlinks=False), target)
    source.unlink()


def _link(original: Any, src: Any, dst: Any, **options: Any) -> None:
    if paths := _refused(original, src, dst, options):
        shutil.copy2(*paths)


def _refused(
    original: Any, src: Any, dst: Any, options: dict[str, Any]
) -> tuple[Path, Path] | None:
    """Make the call. Returns its two paths if it failed as it would between two disks."""
    try:
        original(src, dst, **options)
    except OSError as error:
        source = absolute(src, options.get("src_dir_fd"))
        target = absolute(dst, options.get("dst_dir_fd"))
        if error.errno != errno.EXDEV or not source or not target:
            raise
        return Path(source), Path(target)
    return None
