"""What a rule is, what it yields, and how the rules are found."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from types import ModuleType
from typing import TYPE_CHECKING

from xlalint.coverage import Judgement
from xlalint.findings import Finding, Fix, Level, Span
from xlalint.findings import Probe as Probe
from xlalint.models.runtime import Launches as Launches

if TYPE_CHECKING:
    from xlalint.analysis.facts import Facts
    from xlalint.source.tree import Site


LAZY = (Launches.AT_BARRIER, Launches.ON_DEMAND)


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
class Veto:
    """Proof that the rule is wrong about a line, whatever its other callers show."""

    site: Site


Acquittal = Veto  # its name in the first release


@dataclass(frozen=True)
class Tally:
    """Says whether a timer or a loop could be judged, for the closing count."""

    site: Site
    judgement: Judgement


Check = Callable[["Facts"], Iterable["Report | Veto | Tally"]]


@dataclass(frozen=True)
class Rule:
    """`page` is Markdown: a one-line summary, then sections."""

    code: str
    name: str
    level: Level
    page: str
    check: Check | None = None  # the tool's own codes, XLA0xx, have none
    outranks: tuple[str, ...] = ()  # codes that this one replaces on the same line
    probe: Probe | None = None  # without one, `--verify` gives its findings no verdict
    launches: tuple[Launches, ...] = (Launches.AT_BARRIER,)  # the kinds of runtime that it is for

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]


def rule(
    code: str,
    name: str,
    level: Level,
    *,
    outranks: tuple[str, ...] = (),
    probe: Probe | None = None,
    launches: tuple[Launches, ...] = Rule.launches,
) -> Callable[[Check], Rule]:
    """Make a rule of a function. Its module's docstring is its manual page."""

    def declare(check: Check) -> Rule:
        page = (check.__globals__["__doc__"] or "").strip()
        return Rule(code, name, level, page, check, outranks, probe, launches)

    return declare


@functools.cache
def all_rules() -> Mapping[str, Rule]:
    """Every rule by its code, in order: ours and third parties', from the entry points."""
    from importlib.metadata import entry_points  # slow to import, and a cached run needs no rule

    found = {
        value.code: value
        for entry in entry_points(group="xlalint.rules")
        for module in _modules(entry.load())
        for value in vars(module).values()
        if isinstance(value, Rule)
    }
    return dict(sorted(found.items()))


def tool_finding(
    code: str, message: str, span: Span, help: str = "", fix: Fix | None = None
) -> Finding:
    """A finding under one of the tool's own codes, XLA0xx."""
    rule = all_rules()[code]
    return Finding(code, rule.name, rule.level, message, span, help=help, fix=fix)


def _modules(root: ModuleType) -> Iterator[ModuleType]:
    yield root
    for child in pkgutil.iter_modules(getattr(root, "__path__", ())):
        yield importlib.import_module(f"{root.__name__}.{child.name}")
