"""The vocabulary of the models: what a library call can do."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, TypeVar

from xlalint.models.enums import FastEnum, FastFlag


class Effect(FastEnum):
    """Each has one handler in `xlalint.analysis.effects`. A runtime may add an enum of its own."""

    # Host work
    HOST = auto()  # never touches the device; may hand back what it was given
    DATA = auto()  # the same, and the result is plain data
    OPAQUE = auto()  # might do anything
    ONLY_TRACES = auto()  # at most, as a network does
    CONSTANT = auto()  # returns `Api.value`
    SAME = auto()  # returns its subject
    METADATA = auto()  # tells of its subject, with no read
    MAKE = auto()  # returns an object whose methods are modelled under `Api.value`
    EXIT = auto()
    RANK = auto()  # differs from one process to the next
    LOOK_UP = auto()  # a setting from outside, whose default is its subject
    ADD_OPTION = auto()  # the same, for a parser to give later
    PARSE_OPTIONS = auto()
    GLOBAL_OPTIONS = auto()  # the same two, for a library that has one parser, named `Api.value`
    EXECUTE = auto()  # runs code that it is given as text
    INSTALLED = auto()  # says whether the package named by its subject is there

    # The runtime
    DEVICE = auto()
    DEVICES = auto()
    NAMED_DEVICE = auto()
    DEFAULT_DEVICE = auto()
    BARRIER = auto()
    WAIT = auto()
    WAIT_FOR = auto()  # runs the tensors it is given, and waits for them
    LAUNCH = auto()  # launches the tensors it is given, and nothing else
    RENDEZVOUS = auto()  # a barrier, then a wait
    PROFILER_SPAN = auto()
    OBSERVE = auto()  # looks at what has run, so the barrier before it is wanted
    DEVICE_LOADER = auto()  # a barrier with each batch, or with every so many, as its switch says
    HOST_LOADER = auto()
    UPLOAD = auto()
    COMPILE_FUNCTION = auto()  # traces its subject once for each shape. Its switch: what is static
    RUN_TRACED = auto()  # the same for the functions that it is given, which it runs at once

    # Reads
    READ_SCALAR = auto()
    READ_COPY = auto()
    SHOW = auto()
    LOG = auto()  # shows, if the logger's level is at most `Api.value`
    LOG_LEVEL = auto()
    SAVE = auto()

    # Clocks
    CLOCK = auto()
    START_TIMER = auto()
    STOP_TIMER = auto()
    NUMBER = auto()  # a conversion: a read of a tensor, and no change to a time
    DIFFERENCES = auto()  # of each item from the one before
    AGGREGATE = auto()  # max, sum, sorted and the like

    # Python itself
    RANGE = auto()
    LENGTH = auto()
    ENUMERATE = auto()
    ZIP = auto()
    PRODUCT = auto()
    MAP = auto()
    FOLD = auto()
    DISPATCH = auto()  # to the function that is registered for an argument's type
    MAP_LEAVES = auto()  # applies its last argument but one to all that its last holds
    ITERATE = auto()  # yields what its subject yields
    NEXT = auto()
    COLLECT = auto()  # list, tuple, set
    DICT = auto()
    CHILDREN = auto()  # yields the parts of a network, or of what may be a dict
    NAMESPACE = auto()
    RECORD_CLASS = auto()
    RECORD_CONTENTS = auto()
    RECORD_COPY = auto()
    IS_INSTANCE = auto()
    TYPE_OF = auto()
    IMPORT = auto()
    GET_ATTRIBUTE = auto()
    SET_ATTRIBUTE = auto()
    HAS_ATTRIBUTE = auto()
    SUPER = auto()
    METHOD_KIND = auto()  # staticmethod, classmethod, property
    PARTIAL = auto()
    IN_BACKGROUND = auto()  # runs its subject in another thread or process, with its switch
    DECORATOR = auto()  # returns a decorator that changes nothing
    FIELD = auto()
    COPY = auto()
    DISPLAY = auto()  # shows the value of the expression statement before it

    # For sketches
    USES_DEVICE = auto()  # is there evidence that a framework takes this runtime's device?
    REPEAT = auto()  # an iterable of unknown length that never touches the device
    DEFINES = auto()  # does the user's own code define this method?
    RUN = auto()  # calls a function, or runs a string of code in a dict of globals
    ENTER = auto()  # a context manager. Gives its value, and a function that leaves it
    UNWIND = auto()  # calls the functions in a list, from the last to the first
    KEEP = auto()  # holds on to tensors without reading them
    IS_DEVICE = auto()
    PREPARED = auto()  # a thing of unknown kind, made ready for the device


class Trait(FastFlag):
    NONE = 0
    ATTRIBUTE = auto()  # takes effect when it is looked up, with no call
    HEAVY = auto()  # work that dwarfs an elementwise op
    RANDOM = auto()
    BOOLEAN = auto()  # gives a mask
    REDUCES = auto()  # gives a scalar, unless a dimension is named
    MAY_READ = auto()  # on some devices it runs on the host, and reads its inputs
    LIKE = auto()  # takes its device from its first argument
    STATEFUL = auto()  # a network whose forward pass may update buffers in training mode
    NAMED = auto()  # yields (name, value) pairs
    ROBUST = auto()  # a statistic that one slow sample does not move
    TESTS = auto()  # takes the truth of what it is given
    MARKS_STEP = auto()  # it ends in a barrier
    LOSS = auto()  # reduces, however many arguments it has
    CASTS = auto()
    IN_PLACE = auto()  # though its name does not end in an underscore
    IN_PLACE_ON_LISTS = auto()
    MAY_TRACE = auto()  # it may leave some work pending, unless its switch is on
    GIVES_DEVICE = auto()
    TELLS_IF_ON_DEVICE = auto()
    OF_LAYERS = auto()  # a network that runs its arguments in turn
    AS_DICT = auto()
    TAKES_ARRAYS = auto()
    SPREADS = auto()  # each item is a tuple of arguments
    WITH_REST = auto()  # it gives the arguments that it did not know, too
    HAS_DEFAULT = auto()  # a dict whose first argument makes missing entries
    COMPARES = auto()
    SORTS = auto()
    GIVES_TEXT = auto()  # the text of its subject
    TAKES_FUNCTION = auto()  # a decorator that may be used without a call
    TESTS_PREFIX = auto()
    HARMLESS_ON_DATA = auto()
    ONLY_ARGUMENTS = auto()  # it may read or call what it is given, and makes no barrier of its own
    GIVES_ANYTHING = auto()  # though the call itself leaves the device alone
    TO_HOST = auto()
    TO_DEVICE = auto()
    DISPATCHES = auto()  # always waits for the dispatch
    COLLECTIVE = auto()  # every rank has to make the call
    MAY_NOT_MEET = auto()  # a collective that is not known to wait for the other ranks
    TAKES_GROUP = auto()  # of ranks
    OF_MASTER = auto()  # a test for the first rank, or a call that does nothing on the others
    MAY_WAIT = auto()  # for its own work, as a check of its result does
    NEVER_CACHED = auto()  # each call of it makes a function that compiles anew
    CACHED_BY_CODE = auto()  # even a new wrapper of the same function does not
    BAKES_NUMBERS = auto()  # every Python number is a static argument
    NAMES_OPS = auto()  # a profiler span that a barrier would end


@dataclass(frozen=True)
class Parameter:
    """Where to find an argument. A method's receiver is at position 0."""

    position: int | None
    keyword: str = ""


@dataclass(frozen=True)
class Api:
    """`subject` is the argument that the effect acts on; `switch` is one that changes it."""

    effect: Enum
    traits: Trait = Trait.NONE
    subject: Parameter = Parameter(0)
    switch: Parameter = Parameter(None)
    value: str | int | float | bool | None = None


class Sketch(NamedTuple):
    """A few lines of Python that do to the device what a library's class or function does.

    The analysis walks them like the user's code, and nothing ever runs them.
    """

    file: Path
    name: str


Table = dict[str, Api]


Row = TypeVar("Row")


def each(prefixes: str, names: str, row: Row) -> dict[str, Row]:
    """The same model for every name under every prefix. Both are separated by spaces."""
    return {f"{prefix}.{name}": row for prefix in prefixes.split() for name in names.split()}


def sketched(file: Path, prefixes: str, names: str) -> dict[str, Sketch]:
    """The definition of the same name in a sketch file, for every name under every prefix."""
    return {
        f"{prefix}.{name}": Sketch(file, name)
        for prefix in prefixes.split()
        for name in names.split()
    }
