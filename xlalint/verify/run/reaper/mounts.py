"""What is mounted where, and which of it can hold a user's files."""

import os
import re
from pathlib import Path

_KERNEL_FOLDERS = (Path("/proc"), Path("/sys"), Path("/dev"))
_SHARED_MEMORY = Path("/dev/shm")
_KERNEL_TYPES = frozenset(
    {"autofs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "debugfs", "devpts", "devtmpfs"}
    | {"hugetlbfs", "mqueue", "nsfs", "proc", "rpc_pipefs", "sysfs", "tracefs"}
)


class Mounts:
    def __init__(self) -> None:
        self._types = {Path("/"): ""}  # in a chroot, the root is not listed
        for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
            fields = line.split(b" ")
            point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), fields[4])
            self._types[Path(os.fsdecode(point))] = os.fsdecode(fields[fields.index(b"-") + 1])
        self._below: dict[Path, list[Path]] = {}
        for mounted in sorted(self._types):
            for folder in mounted.parents:
                self._below.setdefault(folder, []).append(mounted)

    def below(self, folder: Path) -> list[Path]:
        """The mount points inside a folder, outermost first."""
        return self._below.get(folder, [])

    def holds_files(self, path: Path) -> bool:
        """Whether the path is on a writable mount that is not the kernel's own."""
        if any(map(path.is_relative_to, _KERNEL_FOLDERS)):
            return path.is_relative_to(_SHARED_MEMORY) and _is_writable(path)
        point = next(folder for folder in (path, *path.parents) if folder in self._types)
        return self._types[point] not in _KERNEL_TYPES and _is_writable(path)

    def is_automatic(self, path: Path) -> bool:
        return self._types.get(path) == "autofs"

    def writable(self) -> list[Path]:
        return [point for point in sorted(self._types) if self.holds_files(point)]


def is_memory(path: Path) -> bool:
    return path.is_relative_to(_SHARED_MEMORY)


def _is_writable(path: Path) -> bool:
    try:
        return not os.statvfs(path).f_flag & os.ST_RDONLY
    except OSError:
        return os.access(path, os.F_OK)  # what cannot be reached cannot be harmed


def sockets() -> list[Path]:
    """The sockets that have a name on disk."""
    try:
        lines = Path("/proc/net/unix").read_bytes().splitlines()
    except OSError:
        return []
    names = {line.split(None, 7)[-1] for line in lines}
    return [Path(os.path.realpath(os.fsdecode(name))) for name in names if name.startswith(b"/")]
