"""The functions that take a checkpoint's path, which a replay has to divert."""

_READS, _WRITES = False, True
_FSSPEC = "torch.distributed.checkpoint._fsspec_filesystem"

CHECKPOINT_FILES = (
    ("torch.serialization", "save", 1, "f", _WRITES),
    ("torch.serialization", "load", 0, "f", _READS),
    ("torch.jit._serialization", "save", 1, "f", _WRITES),
    ("torch.jit._serialization", "load", 0, "f", _READS),
    ("safetensors", "serialize_file", 1, "filename", _WRITES),
    ("safetensors", "safe_open", 0, "filename", _READS),
)
CHECKPOINT_URLS = (
    (_FSSPEC, "FsspecWriter.__init__", 1, "path", _WRITES),
    (_FSSPEC, "FsspecWriter.reset", 1, "checkpoint_id", _WRITES),
    (_FSSPEC, "FsspecReader.__init__", 1, "path", _READS),
    (_FSSPEC, "FsspecReader.reset", 1, "checkpoint_id", _READS),
)
