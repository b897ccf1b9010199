"""Divert checkpoints to a temporary folder, where a later load finds them."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from .diversion import Diversion
from .hooks import ImportHooks
from .patching import map_argument


def divert_files(folder: str, hooks: ImportHooks) -> None:
    """For a run with no overlay. The libraries here open their files in native code."""
    diversion = Diversion(folder)
    diversion.install()

    def in_torch(serialization: Any) -> None:
        map_argument(serialization, "save", 1, "f", diversion.to_write)
        map_argument(serialization, "load", 0, "f", diversion.to_read)

    def in_safetensors(safetensors: Any) -> None:
        map_argument(safetensors, "serialize_file", 1, "filename", diversion.to_write)
        map_argument(safetensors, "safe_open", 0, "filename", diversion.to_read)

    hooks.after("torch.serialization", in_torch)
    hooks.after("torch.jit._serialization", in_torch)
    hooks.after("safetensors", in_safetensors)


def divert_buckets(folder: str, hooks: ImportHooks) -> None:
    """No overlay covers a URL."""
    buckets = _Buckets(Path(folder, "buckets"))

    def in_fsspec_storage(storage: Any) -> None:
        for kind, divert in (
            (storage.FsspecWriter, buckets.to_write),
            (storage.FsspecReader, buckets.to_read),
        ):
            map_argument(kind, "__init__", 1, "path", divert)
            map_argument(kind, "reset", 1, "checkpoint_id", divert)

    def in_manager(manager: Any) -> None:
        path_of = manager.CheckpointManager._get_path
        manager.CheckpointManager._get_path = lambda *args: buckets.to_write(path_of(*args))

    hooks.after("torch.distributed.checkpoint._fsspec_filesystem", in_fsspec_storage)
    hooks.after("torch_xla.experimental.distributed_checkpoint.manager", in_manager)


class _Buckets:
    """Local folders in place of URLs such as `gs://`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def to_write(self, path: Any) -> Any:
        if not isinstance(path, str) or "://" not in path:
            return path
        return str(self._folder / quote(path.rstrip("/"), safe=""))

    def to_read(self, path: Any) -> Any:
        local = self.to_write(path)
        if not isinstance(local, str) or Path(local).parent != self._folder:
            return path
        return local if Path(local).exists() else unquote(Path(local).name)
