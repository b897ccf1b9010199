"""A copy-on-write view of all the files on the machine, made of overlay mounts.

A user namespace may not lay an overlay over a folder that has a mount inside it, and `/` is such a
folder. So each of those is rebuilt in memory, entry by entry, and what is in it is covered in turn.
"""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import shutil
import stat
from pathlib import Path

from . import kernel
from .messages import OverlayRequest
from .mounts import Mounts, is_memory, sockets

_ROOT = Path("/")
# Copies are made before every run, and some are kept in memory.
_MAX_COPY_BYTES = 64 << 20
_MAX_TOTAL_BYTES = 512 << 20
_MAX_COPY_ENTRIES = 2000


class View:
    def __init__(self, request: OverlayRequest) -> None:
        """Needs a mount namespace of its own. Raises OSError."""
        self.read_only: list[str] = []
        self.hidden: list[str] = []
        self._project = [Path(folder) for folder in request.project]
        self._known = [*self._project, Path(request.home), Path(request.scratch)]
        self._shared = [Path(path) for path in request.shared]
        self._mounts = Mounts()
        self._working_folder = Path.cwd()
        self._uppers: dict[Path, Path] = {}
        self._numbers = itertools.count()
        self._bytes_left = _MAX_TOTAL_BYTES
        changes_folder = Path(request.changes_folder)
        self._memory, self._root = (
            self._new_folder(changes_folder),
            self._new_folder(changes_folder),
        )
        kernel.mount_memory(self._memory)
        self._changes = self._place_for_changes(changes_folder)
        self._show(_ROOT)
        for socket in sockets():  # through an overlay, a socket refuses connections
            with contextlib.suppress(OSError):
                if socket.is_socket():
                    kernel.bind(socket, self._inside(socket))
        kernel.bind(Path(request.scratch), self._inside(Path(request.scratch)))

    def enter(self) -> None:
        kernel.change_root(self._root)
        os.chdir(self._working_folder)

    def changes_in(self, folder: Path) -> Path | None:
        """Where the files are that the program has written below a folder."""
        layer = next((each for each in (folder, *folder.parents) if each in self._uppers), None)
        return layer and self._uppers[layer] / folder.relative_to(layer)

    def _inside(self, path: Path) -> Path:
        return self._root / path.relative_to(_ROOT)

    def _new_folder(self, parent: Path) -> Path:
        folder = parent / str(next(self._numbers))
        folder.mkdir()
        return folder

    def _place_for_changes(self, changes_folder: Path) -> Path:
        """The disk, unless it cannot hold an overlay's changes, as a container's own cannot."""
        try:
            self._try_overlay(changes_folder)
        except OSError:
            self._try_overlay(self._memory)
            return self._memory
        return changes_folder

    def _try_overlay(self, place: Path) -> None:
        lower, upper, work, target = (self._new_folder(place) for _ in range(4))
        (lower / "folder").mkdir()
        kernel.mount_overlay(lower, upper, work, target)
        try:  # this fails where the place has no extended attributes
            (target / "folder").rmdir()
            (target / "folder").mkdir()
        except OSError as error:
            raise OSError(error.errno, error.strerror, "replacing a folder in an overlay") from None
        finally:
            kernel.unmount(target)

    def _show(self, path: Path) -> None:
        """Mount something that reads as `path` does over its place in the view."""
        inner = self._mounts.below(path)
        if self._mounts.is_automatic(path):  # only what has been mounted there so far
            if inner:
                self._rebuild(path, inner)
        elif not self._mounts.holds_files(path):
            kernel.bind(path, self._inside(path), recursive=True)
            covered: list[Path] = []
            for point in filter(self._mounts.holds_files, inner):
                if not any(map(point.is_relative_to, covered)):
                    covered.append(point)
                    self._show(point)
        elif not path.is_dir():
            self._show_file(path)
        elif inner:
            self._rebuild(path, inner)
        else:
            try:
                self._overlay(path, lower=path)
            except OSError:
                kernel.bind_read_only(path, self._inside(path))
                self.read_only.append(str(path))

    def _show_file(self, path: Path) -> None:
        if not path.is_file():  # a socket, a pipe or a device
            kernel.bind(path, self._inside(path))
            return
        kernel.bind_read_only(path, self._inside(path))
        if os.access(path, os.W_OK):
            self.read_only.append(str(path))

    def _overlay(self, folder: Path, lower: Path) -> None:
        # A data loader passes its batches through shared memory, and a disk would slow it.
        place = self._memory if is_memory(folder) else self._changes
        upper, work = self._new_folder(place), self._new_folder(place)
        _imitate(folder, upper)
        if lower == folder:
            self._copy_shared(folder, upper)
        kernel.mount_overlay(lower, upper, work, self._inside(folder))
        self._uppers[folder] = upper

    def _copy_shared(self, folder: Path, upper: Path) -> None:
        prefix = f"{folder}/"
        for path in (path for path in self._shared if str(path).startswith(prefix)):
            real, copy = folder, upper
            with contextlib.suppress(OSError):
                for name in path.relative_to(folder).parts:
                    real, copy = real / name, copy / name
                    if not real.is_dir():
                        self._copy(real, copy)
                    elif not copy.exists():
                        copy.mkdir()
                        _imitate(real, copy)

    def _rebuild(self, folder: Path, inner: list[Path]) -> None:
        stand_in, to_show = self._new_folder(self._memory), []
        for path in self._entries(folder, inner):
            with contextlib.suppress(FileNotFoundError, PermissionError):
                if not self._stand_in(path, stand_in / path.name, inner):
                    to_show.append(path)
        self._overlay(folder, lower=stand_in)
        for path in to_show:
            try:
                if os.access(path, os.X_OK if path.is_dir() else os.F_OK):
                    self._show(path)
            except OSError:
                if any(known.is_relative_to(path) for known in self._known):
                    raise
                self._hide(path)

    def _hide(self, path: Path) -> None:
        """Leave the empty stand-in: a mount that failed half-way may show real files."""
        try:
            while True:
                kernel.unmount(self._inside(path))
        except OSError as error:
            if error.errno != errno.EINVAL:  # which says that nothing is mounted there
                raise
        if os.path.lexists(path):
            self.hidden.append(str(path))

    def _entries(self, folder: Path, inner: list[Path]) -> list[Path]:
        try:
            return list(folder.iterdir())
        except PermissionError:  # it may still be passed through, as `/home` often may
            known = (path for path in (*inner, *self._known) if folder in path.parents)
            return list({folder / path.relative_to(folder).parts[0] for path in known})

    def _stand_in(self, path: Path, copy: Path, inner: list[Path]) -> bool:
        """Returns whether the copy is whole. If not, it is an empty place to mount on."""
        try:
            mode = path.lstat().st_mode
        except OSError as error:  # a mount whose server has gone
            raise FileNotFoundError(errno.ENOENT, error.strerror) from None
        if stat.S_ISLNK(mode):
            copy.symlink_to(path.readlink())
            return True
        if not stat.S_ISDIR(mode):
            is_copied = stat.S_ISREG(mode) and self._copy(path, copy)
            if not is_copied:
                copy.touch()
            return is_copied
        # A mount point cannot be renamed or removed, which programs do to their own folders.
        movable = any(path.is_relative_to(each) and each != _ROOT for each in self._project)
        if movable and not any(point.is_relative_to(path) for point in inner):
            is_live = any(path in known.parents for known in self._known)
            if not is_live and self._copy(path, copy):
                return True
        copy.mkdir(exist_ok=True)
        _imitate(path, copy)
        return False

    def _copy(self, path: Path, copy: Path) -> bool:
        """Copy a file or a folder, if it is small."""
        try:
            size = _size_if_plain(path)
            if size is None or size > min(_MAX_COPY_BYTES, self._bytes_left):
                return False
            if path.is_dir():
                shutil.copytree(path, copy, symlinks=True)
            else:
                shutil.copy2(path, copy)
            _imitate(path, copy)
        except OSError:
            if copy.is_file():  # half a copy would be read in place of the file
                copy.unlink()
            return False
        self._bytes_left -= size
        return True


def _size_if_plain(path: Path) -> int | None:
    """None if there are many entries, or any but files, folders and links."""
    found, size = [path], 0
    for each in found:
        status = each.lstat()
        if stat.S_ISDIR(status.st_mode):
            found += each.iterdir()
        elif not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            return None
        if len(found) > _MAX_COPY_ENTRIES:
            return None
        size += status.st_size
    return size


def _imitate(real: Path, copy: Path) -> None:
    """Let the program do to the copy just what it may do to the original."""
    status = real.stat()
    mode = stat.S_IMODE(status.st_mode)
    if os.geteuid():  # the copy is this user's, whoever owns the original
        rights = (right for right in (os.R_OK, os.W_OK, os.X_OK) if os.access(real, right))
        mode = mode & ~stat.S_IRWXU | sum(rights) << 6
    else:
        with contextlib.suppress(OSError):
            os.chown(copy, status.st_uid, status.st_gid)
    copy.chmod(mode)
