"""Files as people save them, and files past a limit."""

import codecs
import os
from pathlib import Path

import pytest

from xlalint.source import limits
from xlalint.source.encoding import encode_buffer
from xlalint.source.parse import check_syntax, parse
from xlalint.source.text import Source, SourceError, decode_source, read_source

PATH = Path("/project/a.py")
TEXT = "# coding: {}\nnaïve = 'é'\n"


def failure(action, *arguments):
    with pytest.raises(SourceError) as caught:
        action(*arguments)
    return caught.value


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "cp1252", "mac-roman"])
def test_encodings_and_line_ends(encoding, line_end):
    text = "#!/usr/bin/env python\n" + TEXT.format(encoding)
    assert decode_source(PATH, text.replace("\n", line_end).encode(encoding)).text == text


def test_byte_order_mark_is_dropped():
    assert decode_source(PATH, codecs.BOM_UTF8 + b"x = 1\n").text == "x = 1\n"


@pytest.mark.parametrize(
    "top", ["# André\n# coding: latin-1\n", "# -*- coding: latin-1-unix -*- André\n"]
)
def test_any_bytes_in_a_comment_at_the_coding_line(top):
    data = top.encode("latin-1")
    compile(data, PATH, "exec")
    assert decode_source(PATH, data).text == top


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf8", "latin-1"])
def test_an_editors_buffer_is_read_as_it_is_shown(encoding, mark):
    text = TEXT.format(encoding)
    assert decode_source(PATH, encode_buffer(mark + text)).text == text


@pytest.mark.parametrize("encoding", ["utf-9", "rot13"])
def test_an_editors_buffer_with_a_bad_coding_line(encoding):
    assert encoding in failure(decode_source, PATH, encode_buffer(TEXT.format(encoding))).message


def test_coding_line_counts_only_at_the_top():
    text = "x = 1\n" + TEXT.format("latin-1")
    assert decode_source(PATH, text.encode()).text == text


@pytest.mark.parametrize(
    ("data", "words", "row"),
    [
        (b"x = 1\ny = '\xe9'\n", "0xe9 is not valid utf-8", 2),
        (b"# coding: utf-9\n", "utf-9", 1),
        (b"# coding: rot13\n", "rot13", 1),
        ("x = 1\n".encode("utf-16"), "UTF-16", 1),
        (codecs.BOM_UTF8 + b"x = 1\ny = '\xe9'\n", "0xe9 is not valid utf-8:", 2),
        (codecs.BOM_UTF8 + b"# coding: latin-1\n", "byte order mark", 1),
        (b"#!/bin/python\n# Andr\xe9\n", "0xe9 is not valid utf-8", 2),
    ],
)
def test_undecodable_file_names_the_cause(data, words, row):
    error = failure(decode_source, PATH, data)
    assert (error.code, error.position.row) == ("XLA001", row)
    assert words in error.message


def test_null_byte():
    error = failure(check_syntax, Source(PATH, "x = 1\ny\0 = 2\n"))
    assert (error.code, error.position.row, error.position.column) == ("XLA001", 2, 2)


def test_huge_file_is_not_read(tmp_path):
    path = tmp_path / "huge.py"
    with path.open("wb") as file:
        file.truncate(60 * limits.MEGABYTE)
    assert failure(read_source, path).code == "XLA003"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe_does_not_block(tmp_path):
    os.mkfifo(tmp_path / "pipe.py")
    assert "not a regular file" in failure(read_source, tmp_path / "pipe.py").message


NEWER = "type Pair[T] = tuple[T, T]\n"
TOO_MUCH = {
    "lists": "x = " + "[" * 5000 + "]" * 5000,
    "lists that Python accepts": "x = " + "[" * 150 + "]" * 150,
    "lists in an f-string": "x = f'{" + "[" * 150 + "]" * 150 + "}'",
    "additions": "x = 1" + " + 1" * 2000,
    "additions on many lines": "x = (1" + "\n + 1" * 2000 + ")",
    "additions in an f-string": "x = f'{1" + "+1" * 2000 + "}'",
    "endless additions": "x = 1" + "+1" * 200_000,
    "flat to Python, deep to LibCST": "x = a" + " or a" * 50_000,
    "calls": "x = a" + ".f()" * 900,
    "strings": "x = (" + "'a'\n" * 5000 + ")",
    "elifs": "if a: pass\n" + "elif a: pass\n" * 600,
    "blocks": "".join(" " * depth + "if a:\n" for depth in range(150)) + " " * 150 + "pass",
    "tokens": "x = [" + "1," * 260_000 + "]",
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit(name):
    assert failure(parse, Source(PATH, TOO_MUCH[name] + "\n")).code == "XLA003"


def test_a_long_data_file_is_checked_but_not_analysed():
    source = Source(PATH, "x = [" + "1," * (limits.MAX_ANALYSED_TOKENS // 2) + "]\n")
    check_syntax(source)
    assert f"{limits.MAX_ANALYSED_TOKENS:,} tokens" in failure(parse, source).message


def test_deep_nesting_behind_a_syntax_error_never_reaches_libcst():
    source = Source(PATH, "print 'x'\n" + TOO_MUCH["lists"])
    assert failure(check_syntax, source).code in ("XLA002", "XLA003")


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "[" * limits.MAX_BRACKETS + "]" * limits.MAX_BRACKETS,
        "x = 1" + " + 1" * 400,
        "if a: pass\n" + "elif a: pass\n" * limits.MAX_ELIFS,
        "if a: pass\nelif b: pass\n" * 600,
        "x = [" + "-a.b(1), " * 3000 + "]",
        "x = '" + "[" * 5000 + "'  # " + "(" * 5000,
        "x = f'''" + "{{ {a.b} }} (\n" * 300 + "'''",
        NEWER,
        "x = '\\d'",
    ],
    ids=lambda text: text[:24],
)
def test_within_the_limits(text, recwarn):
    source = Source(PATH, text + "\n")
    check_syntax(source)
    assert parse(source).body
    assert not recwarn


def test_syntax_error_has_its_place():
    error = failure(check_syntax, Source(PATH, "x = 1\ndef f(:\n"))
    assert (error.code, error.position.row) == ("XLA002", 2)
