"""The calls for namespaces and mounts, which `os` lacks. Each raises OSError."""

import contextlib
import ctypes
import os
from pathlib import Path

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000
_DETACH = 2


def _call(purpose: str, function: str, *arguments: object) -> None:
    converted = (os.fsencode(a) if isinstance(a, (str, Path)) else a for a in arguments)
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*converted):
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), purpose)


def _mount(source: str | Path, target: Path, kind: str, flags: int, options: str = "") -> None:
    _call(f"mounting {source}", "mount", source, target, kind, ctypes.c_ulong(flags), options)


def enter_user_namespace() -> None:
    """Gain the right to mount, in a namespace where users and groups keep their numbers."""
    pid, user, group = os.getpid(), os.geteuid(), os.getegid()
    entered, tell = os.pipe()
    if not (helper := os.fork()):
        # Root needs other users' files too, and only a process outside can map those users.
        os.close(tell)
        if os.read(entered, 1) and not user:
            _map_everyone(pid)
        os._exit(0)
    try:
        _call("making a user namespace", "unshare", _NEW_USERS | _NEW_MOUNTS)
        os.write(tell, b".")
    finally:
        os.close(tell)
        os.close(entered)
        os.waitpid(helper, 0)
    own = Path("/proc/self")
    if not (own / "uid_map").read_text():
        (own / "uid_map").write_text(f"{user} {user} 1")
    if not (own / "gid_map").read_text():
        (own / "setgroups").write_text("deny")
        (own / "gid_map").write_text(f"{group} {group} 1")
    # A disk that is mounted later must not appear in the view, where nothing would cover it.
    _mount("/", Path("/"), "", _RECURSIVE | _PRIVATE)


def _map_everyone(pid: int) -> None:
    for name in ("uid_map", "gid_map"):
        with contextlib.suppress(OSError):
            ranges = map(str.split, Path("/proc/self", name).read_text().splitlines())
            same = "".join(f"{first} {first} {count}\n" for first, _, count in ranges)
            Path(f"/proc/{pid}", name).write_text(same)


def mount_memory(target: Path) -> None:
    _mount("tmpfs", target, "tmpfs", 0, "mode=700")


def mount_overlay(lower: Path, upper: Path, work: Path, target: Path) -> None:
    with contextlib.ExitStack() as stack:
        options = "userxattr,volatile"  # nothing here has to reach the disk
        for name, folder in (("lowerdir", lower), ("upperdir", upper), ("workdir", work)):
            # By descriptor, since a comma or a colon in a name would split the options.
            descriptor = os.open(folder, os.O_PATH)
            stack.callback(os.close, descriptor)
            options += f",{name}=/proc/self/fd/{descriptor}"
        _mount("overlay", target, "overlay", 0, options)


def bind(source: Path, target: Path, recursive: bool = False) -> None:
    _mount(source, target, "", _BIND | (_RECURSIVE if recursive else 0))


def bind_read_only(source: Path, target: Path) -> None:
    bind(source, target)
    # A user namespace may not drop these, and their numbers are the same for `mount`.
    kept = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    _mount(source, target, "", _REMOUNT | _BIND | _READ_ONLY | kept)


def unmount(target: Path) -> None:
    _call(f"unmounting {target}", "umount2", target, _DETACH)


def change_root(folder: Path) -> None:
    """For this process alone. Unlike after `chroot`, no path leads back to the real files."""
    _call("making a mount namespace", "unshare", _NEW_MOUNTS)
    os.chdir(folder)
    _call("changing the root", "pivot_root", ".", ".")
    unmount(Path())
