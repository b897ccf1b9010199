"""Change the source of some cells, and nothing else in a notebook's JSON text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator

from xlalint.source.encoding import LINE_WITH_END

_DECODER = json.JSONDecoder()
_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")

Extent = tuple[int, int]  # of one JSON value in the text


def replace_sources(text: str, cells: Collection[int], edit: Callable[[int, str], str]) -> str:
    """`text` is a valid notebook. `edit` maps a cell's number and source to its new source."""
    cell_list, _ = _member(text, text.index("{"), "cells")
    pieces, done = [], 0
    for number, (cell, _) in enumerate(_children(text, cell_list), 1):
        if number in cells:
            start, end = _member(text, cell, "source")
            old = text[start:end]
            new = edit(number, "".join(json.loads(old)))
            pieces += [text[done:start], _spell_like(old, new)]
            done = end
    return "".join([*pieces, text[done:]])


def _spell_like(old: str, source: str) -> str:
    """Write a source as `old` is written: as one string, or as a list with the same layout."""
    escape = old.isascii() and "\\u" in old
    if old.startswith('"'):
        return json.dumps(source, ensure_ascii=escape)
    items = list(_children(old, 0))
    spellings = {json.loads(old[start:end]): old[start:end] for start, end in items}
    opening, closing = (old[: items[0][0]], old[items[-1][1] :]) if items else ("[", "]")
    separator = old[items[0][1] : items[1][0]] if len(items) > 1 else "," + opening[1:]
    lines = (
        spellings.get(line) or json.dumps(line, ensure_ascii=escape)
        for line in LINE_WITH_END.findall(source)
    )
    return opening + separator.join(lines) + closing


def _member(text: str, start: int, key: str) -> Extent:
    """Of a key that occurs twice the last counts, as in `json.loads`."""
    children = list(_children(text, start))
    names = (json.loads(text[begin:end]) for begin, end in children[::2])
    return dict(zip(names, children[1::2], strict=True))[key]


def _children(text: str, start: int) -> Iterator[Extent]:
    """The items of the array at `start`, or the keys and values of the object there, in turn."""
    end = start + 1
    while (gap := _BETWEEN_VALUES.match(text, end)) and text[gap.end()] not in "]}":
        _, end = _DECODER.raw_decode(text, gap.end())
        yield gap.end(), end
