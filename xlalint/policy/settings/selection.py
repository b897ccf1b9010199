"""Which rules are on, by ruff's logic."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xlalint.errors import UsageError, did_you_mean
from xlalint.rule import all_rules
from xlalint.runtimes import RUNTIMES

# A file that was not checked must not look clean, so only an `ignore` turns these off.
NOT_CHECKED = ("XLA001", "XLA002", "XLA003")


@dataclass(frozen=True)
class Selection:
    """One layer of choices, from a settings file or from the flags. Entries are code prefixes."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def enables(self, code: str, otherwise: bool) -> bool:
        """The longest matching prefix wins, and `ignore` wins a tie."""
        selected = _longest_match(code, (*(self.select or ()), *self.extend_select))
        ignored = _longest_match(code, self.ignore)
        if max(selected, ignored) >= 0:
            return selected > ignored
        return otherwise if self.select is None or code in NOT_CHECKED else False


def code_prefixes(words: Iterable[str], where: str) -> tuple[str, ...]:
    """Raises UsageError unless each word starts the code of some rule."""
    return tuple(_code_prefix(word, where) for word in words)


def _code_prefix(word: str, where: str) -> str:
    if word == "ALL":
        return ""
    if word == "XLA":
        return word  # known without loading the rules
    rules = all_rules()
    if word and any(code.startswith(word) for code in rules):
        return word
    raise UsageError(f"{where}: unknown rule code `{word}`{_hint(word)}")


def _hint(word: str) -> str:
    if "," in word:
        return "; give each code a string of its own"
    rules = all_rules()
    named = [code for code, rule in rules.items() if rule.name == word]
    meant = named[0] if named else word.upper().rstrip("X*")  # `XLA1xx` is the prefix `XLA1`
    if meant and any(code.startswith(meant) for code in rules):
        return f"; did you mean `{meant}`?"
    is_another_tools = word[:1].isalpha() and word[1:].isdigit()  # as flake8's `E501`
    return ("" if is_another_tools else did_you_mean(word, rules)) or "; see `xlalint --list-rules`"


def _longest_match(code: str, prefixes: Iterable[str]) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)


def runtime_names(names: Iterable[str], origin: str) -> tuple[str, ...]:
    """Raises UsageError, which names `origin`."""
    known = [runtime.name for runtime in RUNTIMES]
    choices = f"the runtimes are {', '.join(known)}"
    given = tuple(name.lower().replace("-", "_") for name in names)
    if not given:
        raise UsageError(f"{origin} names no runtime, so nothing would be checked; {choices}")
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known) or f"; {choices}"
            raise UsageError(f"{origin}: unknown runtime `{name}`{hint}")
    return given
