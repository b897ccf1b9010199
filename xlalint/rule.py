"""What a rule is, and what it yields."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

from xlalint.findings import Fix, Level

if TYPE_CHECKING:
    from xlalint.analysis.facts import Facts
    from xlalint.source.tree import Site


class Role(str, Enum):
    """The places behind a finding that the verifier probes. They may be in other files."""

    # The call that reads the clock. For a library's timer (`timeit`, `%time`), its whole
    # call, `with` item or magic.
    START_CLOCK = "start_clock"
    STOP_CLOCK = "stop_clock"
    # The timer as its user spells it: a clock read, `with` item, `stop()` call or decorator.
    START = "start"
    STOP = "stop"
    DROP = "drop"  # the statement that throws a result away
    WORK = "work"  # an expression that traced the work
    READ = "read"  # the call, f-string, test or subscript that reads
    TENSOR = "tensor"  # the expression that is read: a tensor, or a container of them
    BARRIER = "barrier"  # the call
    LOOP = "loop"  # the head of the step loop, from its `for` or `while` on
    CALL = "call"  # with a number after it, each of the calls that lead to the finding


Repair = Callable[[], Fix | str | None]  # where no fix is sound, it may give the reason


@dataclass(frozen=True)
class Report:
    """A finding as its rule sees it: in terms of the tree, before positions are known."""

    site: Site
    message: str
    label: str
    help: str
    related: Sequence[tuple[Site, str]] = ()
    probes: Mapping[str, Site] = field(default_factory=dict)
    fix: Repair | None = None


@dataclass(frozen=True)
class Acquittal:
    """Proof that the rule is wrong about a line, whatever its other callers show."""

    site: Site


Check = Callable[["Facts"], Iterable["Report | Acquittal"]]


@dataclass(frozen=True)
class Rule:
    """`page` is Markdown: a one-line summary, then sections."""

    code: str
    name: str
    level: Level
    page: str
    check: Check | None = None  # the tool's own codes, XLA0xx, have none
    outranks: tuple[str, ...] = ()  # codes that this one replaces on the same line

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]


def rule(
    code: str, name: str, level: Level, *, outranks: tuple[str, ...] = ()
) -> Callable[[Check], Rule]:
    """Make a rule of a function. Its module's docstring is its manual page."""

    def declare(check: Check) -> Rule:
        page = (check.__globals__["__doc__"] or "").strip()
        return Rule(code, name, level, page, check, outranks)

    return declare
