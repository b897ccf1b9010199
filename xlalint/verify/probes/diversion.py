"""Copy-on-write for checkpoint files alone, where the system allows no overlay mount.

Programs do more than call `torch.save`: they open the file themselves, rename a temporary one
over the last, and delete the oldest. So Python's own file functions send every change to a
checkpoint to a mirror folder, and look there first. All ranks share the mirror.
"""

# These are the functions that pathlib is built on.
# ruff: noqa: PTH103, PTH107, PTH112, PTH118, PTH119, PTH120

from __future__ import annotations

import builtins
import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from typing import Any

from .patching import replace_function
from .paths import absolute, is_device

_CHECKPOINT = re.compile(r"\.(pt|pth|ckpt|safetensors|distcp|metadata|manager_metadata)(\.|$)")
# Other things have such names too. These are kept from harm if they exist, and are made if not.
_MAYBE_CHECKPOINT = re.compile(r"\.(bin|pkl|tar)$|checkpoint|ckpt|\.index\.json$", re.IGNORECASE)
_GONE = ".xlalint-gone"  # marks a deleted folder


def _exists(path: str) -> bool:
    return os.access(path, os.F_OK, follow_symlinks=False)


class _ScandirResult:
    """What `os.scandir` returns."""

    def __init__(self, entries: list[os.DirEntry[Any]]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[os.DirEntry[Any]]:
        return self

    def __next__(self) -> os.DirEntry[Any]:
        return next(self._entries)

    def __enter__(self) -> _ScandirResult:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def close(self) -> None:
        pass


class Diversion:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._written = os.path.join(folder, "written")
        self._deleted = os.path.join(folder, "deleted")  # an empty file marks each

    def install(self) -> None:
        builtins.open = replace_function(io, "open", self._open)
        replace_function(shutil, "rmtree", self._remove_tree)
        for names, replacement in (
            (("stat", "lstat", "chmod", "utime", "listxattr", "readlink"), self._inspect),
            (("remove", "unlink"), self._remove),
            (("rename", "replace"), self._rename),
            (("link",), self._link),
            (("symlink",), self._symlink),
            (("mkdir",), self._make_folder),
            (("listdir",), self._list_names),
            (("scandir",), self._list_entries),
        ):
            for name in names:
                replace_function(os, name, replacement)

    def to_read(self, path: Any, dir_fd: int | None = None) -> Any:
        """The file's copy, if the program has written or deleted it. Otherwise `path` itself."""
        real = absolute(path, dir_fd)
        return self._written + real if real and self._is_diverted(real) else path

    def to_write(self, path: Any) -> Any:
        real = absolute(path)
        if real is None or real.startswith(self._folder) or is_device(real):
            return path
        if not os.path.isdir(os.path.dirname(real)):
            return path  # let it fail as it would have
        os.makedirs(self._written + os.path.dirname(real), exist_ok=True)
        return self._written + real

    def _is_diverted(self, real: str) -> bool:
        return _exists(f"{self._deleted}{real}/{_GONE}") or any(
            _exists(root + real) and not _exists(root + real + "/.")
            for root in (self._written, self._deleted)
        )

    def _is_checkpoint(self, real: str | None) -> bool:
        if real is None or real.startswith(self._folder) or _exists(real + "/."):
            return False
        name = os.path.basename(real)
        linked = os.path.basename(os.path.realpath(real))
        return bool(
            self._is_diverted(real)
            or _CHECKPOINT.search(name)
            or _CHECKPOINT.search(linked)
            or (_MAYBE_CHECKPOINT.search(name) and _exists(real))
        )

    def _open(self, original: Any, file: Any, mode: Any = "r", *args: Any, **kwargs: Any) -> Any:
        if not isinstance(mode, str) or not set(mode) & set("wax+"):
            return original(self.to_read(file), mode, *args, **kwargs)
        real = absolute(file)
        # With an opener, as from `tempfile`, the name is not what is opened.
        if real and self._is_checkpoint(real) and not kwargs.get("opener"):
            file = self.to_write(file) if "w" in mode else self._mirrored(real)
        return original(file, mode, *args, **kwargs)

    def _mirrored(self, real: str) -> str:
        """The file's place in the mirror, with its present content."""
        copy: str = self.to_write(real)
        if copy != real and _exists(real) and not self._is_diverted(real):
            shutil.copyfile(real, copy)
        return copy

    def _inspect(self, original: Any, path: Any = None, *args: Any, **kwargs: Any) -> Any:
        return original(self.to_read(path, kwargs.get("dir_fd")), *args, **kwargs)

    def _remove(self, original: Any, path: Any, *, dir_fd: int | None = None) -> None:
        real = absolute(path, dir_fd)
        if real is None or not self._is_checkpoint(real):
            original(path, dir_fd=dir_fd)
            return
        os.lstat(real)  # raises if there is nothing to remove
        if _exists(self._written + real):
            original(self._written + real)
        self._mark_deleted(real)

    def _mark_deleted(self, real: str) -> None:
        if _exists(real):
            self._touch(self._deleted + real)

    @staticmethod
    def _touch(path: str) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY))

    def _rename(self, original: Any, src: Any, dst: Any, **folders: int | None) -> None:
        source = absolute(src, folders.get("src_dir_fd"))
        target = absolute(dst, folders.get("dst_dir_fd"))
        if source is None or target is None:
            original(src, dst, **folders)
        elif _exists(source + "/."):
            self._rename_folder(original, source, target)
        elif self._is_checkpoint(source) or self._is_checkpoint(target):
            if not os.path.lexists(source):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), src)
            copy = self.to_write(target)
            if self._is_diverted(source):
                original(self._written + source, copy)
                self._mark_deleted(source)
            else:
                shutil.copyfile(source, copy)
                os.remove(source)
        else:
            original(src, dst, **folders)

    def _link(self, original: Any, src: Any, dst: Any, **options: Any) -> None:
        source = absolute(src, options.get("src_dir_fd"))
        if not self._link_in_mirror(original, source, absolute(dst, options.get("dst_dir_fd"))):
            original(src, dst, **options)

    def _symlink(self, original: Any, src: Any, dst: Any, *args: Any, **options: Any) -> None:
        link = absolute(dst, options.get("dir_fd"))
        source = link and absolute(os.path.join(os.path.dirname(link), os.fsdecode(src)))
        if not self._link_in_mirror(original, source, link):
            original(src, dst, *args, **options)

    def _link_in_mirror(self, make_link: Any, source: str | None, link: str | None) -> bool:
        """Both ends are in the mirror, so no write through the link can reach a real file."""
        if not source or not link or _exists(source + "/."):
            return False
        if not self._is_checkpoint(source) and not self._is_checkpoint(link):
            return False
        if os.path.lexists(link):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), link)
        make_link(self._mirrored(source), self.to_write(link))
        return True

    def _rename_folder(self, original: Any, source: str, target: str) -> None:
        """Real checkpoints stay where they are, so then the files move one by one."""
        if not self._holds_checkpoints(source) and not self._holds_checkpoints(target):
            original(source, target)
            return
        for folder, _, names in list(os.walk(source)):
            new_folder = os.path.normpath(os.path.join(target, os.path.relpath(folder, source)))
            os.makedirs(new_folder, exist_ok=True)
            for name in names:
                shutil.copyfile(
                    os.path.join(folder, name), self.to_write(os.path.join(new_folder, name))
                )
        shutil.rmtree(source)

    def _holds_checkpoints(self, real: str) -> bool:
        return not real.startswith(self._folder) and (
            _exists(self._deleted + real)
            or any(
                self._is_checkpoint(os.path.join(folder, name))
                for folder, _, names in os.walk(real)
                for name in names
            )
        )

    def _remove_tree(self, original: Any, path: Any, *args: Any, **kwargs: Any) -> None:
        real = absolute(path, kwargs.get("dir_fd"))
        if real is None or not self._holds_checkpoints(real):
            original(path, *args, **kwargs)
            return
        # The files beside a checkpoint belong to it, so none of them is really removed.
        original(self._written + real, ignore_errors=True)
        for folder, _, names in list(os.walk(real)):
            for name in names:
                self._mark_deleted(os.path.join(folder, name))
            self._touch(f"{self._deleted}{folder}/{_GONE}")

    def _make_folder(self, original: Any, path: Any, *args: Any, **kwargs: Any) -> None:
        mark = f"{self._deleted}{absolute(path, kwargs.get('dir_fd'))}/{_GONE}"
        if _exists(mark):
            os.remove(mark)
        else:
            original(path, *args, **kwargs)

    def _changed_folder(self, path: Any) -> str | None:
        real = absolute(path) if not isinstance(path, bytes) else None
        changed = real and (_exists(self._written + real) or _exists(self._deleted + real))
        return real if changed else None

    def _list_entries(self, original: Any, path: Any = ".") -> Any:
        if (real := self._changed_folder(path)) is None:
            return original(path)
        with original(path) as found:
            entries = [e for e in found if not self._is_diverted(os.path.join(real, e.name))]
        if _exists(self._written + real):
            with original(self._written + real) as found:
                entries += [entry for entry in found if not entry.is_dir()]
        return _ScandirResult(entries)

    def _list_names(self, original: Any, path: Any = ".") -> Any:
        if self._changed_folder(path) is None:
            return original(path)
        return [entry.name for entry in os.scandir(path)]
