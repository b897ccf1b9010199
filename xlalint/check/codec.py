"""Values to JSON data and back, by a walk over their type hints.

A dataclass or a NamedTuple is the list of its fields, so a new field needs no edit here. Its
hint must resolve at run time. Loading builds only what the hints name, whatever the data says:
the cache lies in the checkout, so pickle would not do.
"""

from __future__ import annotations

import dataclasses
import functools
import types
from collections import abc
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

Value = TypeVar("Value")

_AS_IN_JSON = (str, int, float, bool, type(None), object, Any)
_BUILT_AS: dict[object, type] = {abc.Sequence: tuple, abc.Set: frozenset}
_load_path = functools.lru_cache(maxsize=4096)(Path)  # a few paths recur in every span


def dump(value: object) -> Any:
    """A dataclass or a NamedTuple as JSON data."""
    return _codec(type(value)).dump(value)


def load(kind: type[Value], data: Any) -> Value:
    """The inverse of `dump`. Data of another shape raises TypeError, ValueError or LookupError."""
    value: Value = _codec(kind).load(data)
    return value


class _Codec(NamedTuple):
    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]


def _codec(hint: Any) -> _Codec:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _AS_IN_JSON or origin is Literal:
        return _Codec(lambda value: value, lambda data: data)
    if hint is Path:
        return _Codec(str, _load_path)
    if origin in (Union, types.UnionType):
        return _union(arguments)
    if origin in (dict, abc.Mapping):
        return _mapping(*arguments)
    if origin is tuple and arguments[-1] is not Ellipsis:
        return _fixed_tuple(arguments)
    if origin in (tuple, list, set, frozenset, *_BUILT_AS):
        return _collection(_BUILT_AS.get(origin, origin), arguments[0])
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _Codec(lambda member: member.value, hint)
    if dataclasses.is_dataclass(hint) or hasattr(hint, "_fields"):
        return _record(hint)
    raise TypeError(f"the cache cannot store a {hint}")


def _record(kind: Any) -> _Codec:
    def dump_fields(value: Any) -> Any:
        return [codec.dump(getattr(value, name)) for name, codec in _fields(kind).items()]

    def load_fields(data: Any) -> Any:
        pairs = zip(_fields(kind).items(), data, strict=True)
        return kind(**{name: codec.load(item) for (name, codec), item in pairs})

    return _Codec(dump_fields, load_fields)


@functools.cache
def _fields(kind: Any) -> dict[str, _Codec]:
    """Worked out on first use, so a record may hold others of its own kind."""
    hints = get_type_hints(kind)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.init]
    else:
        names = kind._fields
    return {name: _codec(hints[name]) for name in names}


def _union(members: tuple[Any, ...]) -> _Codec:
    """None stays None. Any other value is stored with the number of its member."""
    codecs = [_codec(member) for member in members]
    classes = [get_origin(member) or member for member in members]

    def dump_member(value: Any) -> Any:
        if value is None:
            return None
        for number, kind in enumerate(classes):
            if isinstance(kind, type) and isinstance(value, kind):
                return [number, codecs[number].dump(value)]
        return [0, codecs[0].dump(value)]  # a literal, or an int for a float

    return _Codec(dump_member, lambda data: data and codecs[data[0]].load(data[1]))


def _fixed_tuple(hints: tuple[Any, ...]) -> _Codec:
    codecs = [_codec(hint) for hint in hints]
    return _Codec(
        lambda value: [codec.dump(item) for codec, item in zip(codecs, value, strict=True)],
        lambda data: tuple(codec.load(item) for codec, item in zip(codecs, data, strict=True)),
    )


def _collection(build: Callable[[Any], Any], item_hint: Any) -> _Codec:
    item = _codec(item_hint)
    return _Codec(
        lambda value: list(map(item.dump, value)), lambda data: build(map(item.load, data))
    )


def _mapping(key_hint: Any, value_hint: Any) -> _Codec:
    """As pairs, since a key in JSON can only be a string."""
    pair = _fixed_tuple((key_hint, value_hint))
    return _Codec(
        lambda value: list(map(pair.dump, value.items())), lambda data: dict(map(pair.load, data))
    )
