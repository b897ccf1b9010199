"""Enums for the interpreter's inner loop, where the standard ones hash and test in Python code."""

from __future__ import annotations

import functools
from enum import Enum, Flag
from typing import TYPE_CHECKING


class FastEnum(Enum):
    __hash__ = object.__hash__  # each member is the only one with its value


class FastFlag(Flag):
    __hash__ = object.__hash__  # and so is each combination
    if not TYPE_CHECKING:
        __contains__ = functools.cache(Flag.__contains__)
