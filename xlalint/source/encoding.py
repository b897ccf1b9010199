"""Bytes to text. The standard library says which encoding a file has."""

from __future__ import annotations

import json
import re
import tokenize

from xlalint.findings import Position
from xlalint.source.model import SourceError

LINE_END = re.compile(r"\r\n?|\n")
# Only `\n` ends a line for git, and for a notebook's list of lines.
LINE_WITH_END = re.compile(r"[^\n]*\n|[^\n]+")
_LINE_OF_BYTES = re.compile(rb"[^\r\n]*(?:\r\n?|\n)?")


def document_encoding(data: bytes) -> str:
    """The one in which `json.loads` would read these bytes. It serves for TOML as well."""
    return json.detect_encoding(data)


def python_encoding(data: bytes) -> str:
    """Raises SourceError."""
    # `import` allows any bytes in a comment above or beside the coding line. `tokenize` does not.
    lines = (line[0].decode(errors="replace").encode() for line in _LINE_OF_BYTES.finditer(data))
    try:
        return tokenize.detect_encoding(lines.__next__)[0]
    except SyntaxError as error:
        raise SourceError(
            "XLA001",
            f"Python refuses the file's `# coding:` line ({error.msg}): it must name a known "
            "encoding, and `utf-8` if the file has a byte order mark",
        ) from None


def decode_python(data: bytes) -> str:
    """The text without its byte order mark, but with its own line ends. Raises SourceError."""
    encoding = python_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        rows = LINE_END.split(error.object[: error.start].decode(errors="replace"))
        raise SourceError(
            "XLA001",
            f"byte 0x{error.object[error.start]:02x} is not valid {encoding.removesuffix('-sig')}: "
            "save the file as UTF-8, or name its encoding in a `# coding:` line "
            "(Python cannot read UTF-16)",
            Position(len(rows), len(rows[-1]) + 1),
        ) from None
    except (LookupError, UnicodeError):
        raise SourceError("XLA001", f"cannot decode the file as `{encoding}`") from None


def encode_buffer(text: str) -> bytes:
    """Text that an editor or flake8 has decoded, as it would be saved."""
    text = text.removeprefix("\ufeff")
    as_utf8 = text.encode(errors="replace")
    try:
        return text.encode(python_encoding(as_utf8), "replace")
    except (SourceError, LookupError, UnicodeError):
        return as_utf8  # reading it reports the coding line


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
