"""The bodies of functions that a file's tree leaves out, each with a numbered name in its place."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xlalint.source.parse import parse_with_libcst

if TYPE_CHECKING:
    import libcst as cst

PLACEHOLDER = "__xlalint_body_"


class Bodies:
    def __init__(self) -> None:
        self.rest: str | None = None  # the file's text without them
        self.numbers: dict[int, int] = {}  # by the row of their `def`
        self.parsed: dict[int, cst.CSTNode] = {}
        self._texts: list[str] = []

    def add(self, row: int, text: str) -> str:
        """Returns the name to put in its place."""
        self.numbers[row] = len(self._texts)
        self._texts.append(text)
        return f"{PLACEHOLDER}{self.numbers[row]}"

    def take_over(self, earlier: Bodies) -> None:
        """Keep the trees that an edit has left alone. Two bodies never share one."""
        trees = {earlier._texts[number]: tree for number, tree in earlier.parsed.items()}
        for number, text in enumerate(self._texts):
            if text in trees:
                self.parsed[number] = trees.pop(text)

    def of(self, function: cst.FunctionDef | cst.Lambda) -> cst.CSTNode:
        """Raises SourceError."""
        number = placeholder_number(function.body) if self._texts else None
        if number is None:
            return function.body
        if number not in self.parsed:
            self.parsed[number] = parse_with_libcst(f"if _:\n{self._texts[number]}").body[0].body  # type: ignore[assignment]
        return self.parsed[number]

    def text_of(self, function: cst.FunctionDef | cst.Lambda) -> str | None:
        """Of a body that was left out."""
        number = placeholder_number(function.body) if self._texts else None
        return None if number is None else self._texts[number]

    def may_contain(self, function: cst.FunctionDef | cst.Lambda, word: str) -> bool:
        text = self.text_of(function)
        return text is None or word in text


def placeholder_number(block: object) -> int | None:
    line = (
        next(iter(getattr(block, "body", ())), None)
        if type(block).__name__ == "IndentedBlock"
        else None
    )
    statement = line.body[0] if line and type(line).__name__ == "SimpleStatementLine" else None
    name = getattr(getattr(statement, "value", None), "value", None)
    is_ours = isinstance(name, str) and name.startswith(PLACEHOLDER)
    return int(str(name).removeprefix(PLACEHOLDER)) if is_ours else None
