"""What one call did, given arrays whose work was outstanding."""

from __future__ import annotations

from typing import NamedTuple


class Outcome(NamedTuple):
    result: object
    finished: bool  # the work of an array that it was given
    arrays: int  # in the result
    outstanding: int  # of those
    launched_bystander: bool = False  # an array that it was not given
