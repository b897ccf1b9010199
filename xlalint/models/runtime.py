"""All that the rest of xlalint knows of a runtime. `xlalint.runtimes` has one of these for each."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from xlalint.models.catalog import Catalog
from xlalint.models.lowering import Lowering
from xlalint.options import AnalysisOptions

NOTHING = re.compile("(?!)")


class Launches(Enum):
    """When a runtime hands work to its device."""

    AT_BARRIER = auto()
    AT_ONCE = auto()
    ON_DEMAND = auto()  # a value is asked for, and only what it needs is run


class FirstRun(Enum):
    """What costs more the first time. A compiled function always does."""

    EVERY_OP = auto()
    FIRST_WORK = auto()  # of the process, which sets the device up
    NOTHING_ELSE = auto()


@dataclass(frozen=True)
class TensorLibrary:
    """The names of the library whose tensors the runtime holds."""

    package: str
    # The prefixes under which the table lists the methods of these.
    tensor: str
    network: str
    optimizer: str
    makers: Mapping[Enum, str]  # the effects of the classes that make one of those
    forward: str
    gradient: str
    weights: tuple[str, ...]  # a layer's attributes, of which only the first is always a tensor
    device_keyword: str
    # They take a device, or are named for one. With none, all tensors are on the device.
    placing_methods: tuple[str, ...]
    device_type: str  # the attribute of a device
    host_type: str
    may_draw: re.Pattern[str]  # ops and layers that draw random numbers with some options


@dataclass(frozen=True)
class DeviceNames:
    """How programs and people name the runtime's device."""

    title: str  # in a sentence
    type_name: str
    first: str
    strings: re.Pattern[str]  # that the library takes for this device
    # These two are the alternatives of a pattern, and only serve for guesses.
    words: str  # as values of a setting
    flag_words: str  # in the names of flags
    by_number: bool = False  # as in `x.to(0)`


@dataclass(frozen=True, eq=False)
class Trigger:
    """Text that a finding can start from: a clock, or what only matters inside a loop."""

    name: str
    is_in: Callable[[str], bool]
    applies_to: Callable[[str], bool] = bool  # the test of a whole file
    needs_loop: bool = False


def matching(hints: str | tuple[str, ...], pattern: str) -> Callable[[str], bool]:
    """A test of a file's text. Only the lines with a hint, and the next, are given the pattern."""
    search = re.compile(pattern, re.MULTILINE).search

    def is_near(hint: str, text: str) -> bool:
        at = text.find(hint)
        while at >= 0:
            end = text.find("\n", at) + 1 or len(text)
            if search(text, text.rfind("\n", 0, at) + 1, text.find("\n", end) + 1 or len(text)):
                return True
            at = text.find(hint, end)
        return False

    each = (hints,) if isinstance(hints, str) else hints
    return lambda text: any(is_near(hint, text) for hint in each)


def importing(*packages: str) -> Callable[[str], bool]:
    lead = r"\b(?:import +(?:[\w.]+(?: +as +\w+)? *, *)*|from +)"
    return matching(packages, rf"{lead}(?:{'|'.join(packages)})\b")


def _never(_: object) -> bool:
    return False


@dataclass(frozen=True)
class Evidence:
    """What a program's text must hold before the runtime can be in use. Calls go by last name."""

    package: str
    barrier_names: re.Pattern[str]  # dotted names that show that a function launches or waits
    aware_packages: re.Pattern[str]  # dotted names of other people's code that may do so
    is_imported: Callable[[str], bool]
    own_calls: frozenset[str] = frozenset()  # a function that makes one is written for this device
    names_device: Callable[[str], bool] = _never
    rules_out: Callable[[str], bool] = _never  # the file sets it up so that nothing can be wrong
    # With these, only code that reaches one is analysed. Without, all that reaches the device is,
    # and the fields below say what does.
    triggers: tuple[Trigger, ...] = ()
    device_calls: frozenset[str] = frozenset()  # they give the device, or tensors on it
    step_calls: frozenset[str] = frozenset()  # they launch, wait, or the like
    common_words: frozenset[str] = frozenset()  # those that count only when taken from the package
    frameworks: frozenset[str] = frozenset()  # they take the device wherever it is imported
    names_loader: Callable[[str], bool] = _never  # one that makes barriers, or a framework with one
    comparisons: re.Pattern[str] = NOTHING  # where the device's name is only tested or listed
    installed_flag: str = ""  # under which portable libraries make their barriers
    is_assumed: Callable[[AnalysisOptions], bool] = _never  # unknown devices are said to be this


@dataclass(frozen=True)
class ApiStyle:
    """The functions that advice names, as a file of some API generation would spell them."""

    # These two are parts of a sentence that starts with "call".
    wait: str  # for what was launched
    settle: str  # to leave the device idle
    barrier: str = ""
    closure: str = ""


@dataclass(frozen=True)
class KnownCalls:
    """What the proof of a fix's safety looks for in code that was not walked, by last name."""

    barriers: frozenset[str] = frozenset()
    for_effect: frozenset[str] = frozenset()  # their result is of no use
    collectives: frozenset[str] = frozenset()
    launchers: frozenset[str] = frozenset()  # they start a process or a thread for each rank
    compilers: frozenset[str] = frozenset()
    same_on_every_rank: frozenset[str] = frozenset()  # given arguments that are
    # Any such word, in a name or a string, shows that a program may have the trait.
    several_ranks: re.Pattern[str] = NOTHING
    seeded: re.Pattern[str] = NOTHING
    half_precision: re.Pattern[str] = NOTHING


@dataclass(frozen=True, eq=False)
class Runtime:
    """Its code is named here and not imported, since most runs need none of it."""

    name: str  # as the setting `runtimes` spells it
    folder: str  # in `xlalint/runtimes/`, which also holds its probe
    launches: Launches
    library: TensorLibrary
    catalog: Catalog
    device: DeviceNames
    evidence: Evidence
    style: ApiStyle  # for a file that shows no style of its own
    calls: KnownCalls = KnownCalls()
    first_run: FirstRun = FirstRun.EVERY_OP
    copies_wait: bool = False  # a copy either way waits for all that was launched
    lowering: Lowering = field(default_factory=Lowering)
    handlers: tuple[str, ...] = ()  # the modules that handle effects of its own
    fixes: str = ""  # the module whose `FIXES` writes its fixes, if it has any

    @property
    def has_barriers(self) -> bool:
        return self.launches is Launches.AT_BARRIER
