"""What a file imports and which of its names may lead to a device, from its text alone.

A parse costs a hundred times as much, so this decides which files and functions get one. It may
say too much, but must not say too little.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple

from xlalint.models import guesses
from xlalint.source.lexical import STRING_OR_COMMENT, logical_line_end, words_in

_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+(\.*)[ \t]*([\w.]*)[ \t]+)?"
    r"import[ \t]*(\([^)]*\)|(?:[^\n;\\]|\\\n)*)",
    re.MULTILINE,
)
_DEFINITION_START = re.compile(
    r"^(?:([ \t]*)(?:(?:async[ \t]+)?(def|class)[ \t]+(\w+)|(@)\w)|(?=[^\s)\]}@]))", re.MULTILINE
)
_TYPE = r"""(?:[\w.| "']|\[(?:[^][]|\[(?:[^][]|\[[^][]*])*])*]){1,200}"""
_SIGNATURE = re.compile(r"\bdef \w+(\(.{0,20000}?\))(?: *->[^:]{1,200})?:", re.DOTALL)
_PARAMETER_TYPE = re.compile(rf"([(,]\s*\**\w+):{_TYPE}(?=\s*[,=)])")
_FIELD_TYPE = re.compile(rf"^([ \t]+\w+):{_TYPE}(?==|$)", re.MULTILINE)
_LINE_END = re.compile(r"(?<!\\)\n|\Z")
_COMMENT = re.compile(r"#.*")
_CHAIN = re.compile(r"\b\w+\.[\w.]+")
_ATTRIBUTE_SET = re.compile(r"\.(\w+)[ \t]*(?::[^=\n]+)?=(?!=)")
_REGISTRY_FILLED = re.compile(
    r"^[ \t]*(_*[A-Z][A-Z_]+)(?:\[.*\][ \t]*=(?!=)|\.append\()", re.MULTILINE
)
_REGISTERING_CALL = re.compile(r"^[ \t]*(\w*regist\w*)[(.]", re.MULTILINE | re.IGNORECASE)
_GLOBAL = re.compile(r"global[ \t]+([\w, ]+)")
_NAME_SET = re.compile(
    r"^[ \t]*\(?(\w[\w., \t]{0,200})\)?(?::[^=\n]{1,200})?[ \t]?=(?!=)|\bas[ \t]+(\w+)",
    re.MULTILINE,
)
_NAME_OR_CALL = r"[ \t]*(?:\w+\.)*(\w+)(?:\([^()\n]*\))?[ \t]*$"
_RETURNED = re.compile(rf"\breturn\b{_NAME_OR_CALL}", re.MULTILINE)
_ASSIGNED = re.compile(rf"(?<![=!<>])={_NAME_OR_CALL}", re.MULTILINE)


class Import(NamedTuple):
    """`names` is empty for `import a.b`. Each comes with the name that it is bound to."""

    level: int
    module: str
    names: tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class Definition:
    """A function or a class's head, with its decorators; or a top-level statement."""

    text: str
    function: str = ""
    owner: str = ""  # the class
    is_class: bool = False

    @functools.cached_property
    def _code(self) -> str:
        """Without imports and annotations, which name things and do nothing with them."""
        code = _IMPORT.sub("", self.text) if "import" in self.text else self.text
        if self.is_class:
            return _FIELD_TYPE.sub(_first_group, code)
        if self.function and (head := _SIGNATURE.search(code)):
            parameters = _PARAMETER_TYPE.sub(_first_group, head[1])
            return f"{code[: head.start(1)]}{parameters}:{code[head.end() :]}"
        return code

    @functools.cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words_in(self._code))

    @functools.cached_property
    def defines(self) -> frozenset[str]:
        """The names through which what happens here reaches other code."""
        if self.function:
            targets = _ATTRIBUTE_SET.findall(self.text)
            targets += _REGISTRY_FILLED.findall(self.text)
            targets += _GLOBAL.findall(self.text) if "global" in self.words else ()
        else:
            targets = ["".join(groups) for groups in _NAME_SET.findall(self._code)]
            targets += _REGISTERING_CALL.findall(self.text) + _REGISTRY_FILLED.findall(self.text)
        own = "" if self.function.startswith("__") else self.function
        return frozenset([own, self.owner, *words_in(" ".join(targets))])

    @functools.cached_property
    def hands_on(self) -> frozenset[str]:
        """`pick`, for `return hw.pick()` in a function, or `DEVICE = hw.pick()` outside one."""
        return frozenset((_RETURNED if self.function else _ASSIGNED).findall(self.text))

    def exports(self) -> Iterator[str]:
        """Those of them that another file can import."""
        if guesses.gives_only_a_truth(self.function):
            return iter(())
        if self.owner or (self.function and "global" not in self.words):
            return iter([self.owner or self.function])
        return filter(None, self.defines)

    @property
    def may_loop(self) -> bool:
        """A function in a top-level block is cut off from that block's head."""
        is_in_block = self.text[:1].isspace() and not self.owner
        return is_in_block or not self.words.isdisjoint(("for", "while"))

    @property
    def only_imports(self) -> bool:
        return self.text.startswith(("import ", "from ")) and ";" not in self.text


class Outline:
    def __init__(self, text: str) -> None:
        self.text = text

    @functools.cached_property
    def code(self) -> str:
        """Without comments and docstrings. Short strings stay: they name devices."""
        return STRING_OR_COMMENT.sub(_shorten, self.text)

    @functools.cached_property
    def imports(self) -> list[Import]:
        found = []
        for dots, module, listed in _IMPORT.findall(_from_import_lines(self.text)):
            items = [item.split() for item in listed.strip("()").replace("\\", " ").split(",")]
            names = tuple((intern(item[0]), intern(item[-1])) for item in items if item)
            if dots or module:
                found.append(Import(len(dots), intern(module), names))
            else:
                found += [
                    Import(0, name, (("", alias.partition(".")[0]),)) for name, alias in names
                ]
        return found

    def uses(self, names: set[str]) -> bool:
        """Whether the code does more with any of these than import and export it."""
        return any(
            any(name in definition.text for name in names)
            and not definition.text.startswith("__all__")
            and not names.isdisjoint(words_in(_IMPORT.sub("", definition.text)))
            for definition in self.definitions
        )

    def members_of(self, modules: set[str]) -> set[str]:
        """Every name after a dot in `a.b.c`, where `a` is one of the modules."""
        chains = (chain.split(".") for chain in set(_CHAIN.findall(self.text)))
        return {name for first, *rest in chains if first in modules for name in rest}

    @functools.cached_property
    def definitions(self) -> list[Definition]:
        code = self.code
        heads: list[tuple[int, str, str, bool]] = [(0, "", "", False)]
        owner, function_indent, decorated_at = "", None, None
        for match in _DEFINITION_START.finditer(code):
            indent, keyword, name = len(match[1] or ""), match[2], match[3] or ""
            if function_indent is not None and indent > function_indent:
                continue
            start = match.start() if decorated_at is None else decorated_at
            decorated_at = start if match[4] else None
            if match[4]:
                continue
            owner = name if keyword == "class" else owner if indent else ""
            function_indent = indent if keyword == "def" else None
            heads.append((start, name if keyword == "def" else "", owner, keyword == "class"))
        ends = [head[0] for head in heads[1:]] + [len(code)]
        return [
            Definition(code[start:end], function, cls, is_class)
            for (start, function, cls, is_class), end in zip(heads, ends, strict=True)
        ]


def _from_import_lines(text: str) -> str:
    """Only the statements with the word in them. One in a docstring does no harm."""
    kept, start = [], text.find("import")
    while start >= 0:
        end = logical_line_end(text, start) if "(" in text[start : start + 8] else -1
        end = max(end, _LINE_END.search(text, start).start())  # type: ignore[union-attr]
        kept.append(_COMMENT.sub("", text[text.rfind("\n", 0, start) + 1 : end]))
        start = text.find("import", end)
    return "\n".join(kept)


def _first_group(match: re.Match[str]) -> str:
    return match[1]


def _shorten(match: re.Match[str]) -> str:
    literal = match[0]
    if literal[0] == "#":
        return ""
    if "\n" in literal:
        # The fields of an f-string are code.
        return '"' + " ".join(re.findall(r"{(\w[^{}\n]*)}", literal)).replace('"', " ") + '"'
    return literal
