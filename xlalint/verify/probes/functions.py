"""Compare each compile of a whole function with the last at its line, to say why it was needed."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .changes import REBUILT, SHAPE, VALUE, OpChange, OpSite, Shape, difference
from .interface import CompiledCall

_MAX_SHAPES = 20_000
_PLAIN = (bool, int, float, str, type(None))
_MAX_SPELT = 40


@dataclass
class _LastCompile:
    function: Callable[[], object] | None  # a weak reference
    inputs: Sequence[Shape]
    outputs: Sequence[Shape]
    constants: Sequence[tuple[str, object]]
    older: Callable[[], object] | None = None  # the function before that one
    is_kept: bool | None = None  # whether the program keeps each function that it builds here
    pattern: object = None  # what differed last time
    streak: int = 0


class FunctionChanges:
    def __init__(self, report: Callable[[OpChange], None], patience: int) -> None:
        """A library's op is reported once it has changed in one way more than `patience` times.

        One line may apply it to each of a network's weights, and each new shape compiles, once.
        """
        self._report, self._patience = report, patience
        self._last: dict[OpSite, _LastCompile] = {}
        self._makers: dict[Shape, OpSite] = {}

    def note(self, stack: int, call: CompiledCall) -> None:
        """The call's `built_at` is used if it is a stack too."""
        site = OpSite(stack, call.source)
        last = self._last.get(site)
        now = _LastCompile(_weakly(call.function), call.inputs, call.outputs, call.constants)
        self._last[site] = now
        found = last and _compare(last, now, call)
        if not (last and found):
            return
        kind, text, now.pattern = found
        if kind == SHAPE and call.is_op:  # an op whose input has a new shape only follows its maker
            makers = (self._makers.get(shape) for shape in call.inputs if shape not in last.inputs)
            site = next(filter(None, makers), site)
        elif kind == REBUILT and isinstance(call.built_at, int) and not call.is_op:
            site = OpSite(call.built_at, call.source)
        now.streak = last.streak + 1 if now.pattern == last.pattern else 1
        if kind == SHAPE and len(self._makers) < _MAX_SHAPES:
            self._makers |= dict.fromkeys({*call.outputs} - {*last.outputs}, site)
        if now.streak > self._patience or not call.is_op or kind == REBUILT:
            self._report(OpChange(kind, site, text))


def _compare(
    last: _LastCompile, now: _LastCompile, call: CompiledCall
) -> tuple[str, str, object] | None:
    """The kind of change, its words, and a value that is equal for two changes of one sort."""
    is_new = last.function and now.function and last.function() is not call.function
    if is_new and not call.is_op:
        return None if _is_kept(last, now) else (REBUILT, "the function was built anew", REBUILT)
    if shape := _shape_change(last.inputs, now.inputs):
        return shape
    # An op's constants are its parameters, which include the shape of a slice.
    if call.is_op and (shape := _shape_change(last.outputs, now.outputs)):
        return shape
    if is_new:
        return REBUILT, "the function that it was given was built anew", REBUILT
    for (name, old), (_, new) in zip(last.constants, now.constants, strict=False):
        if text := _value_change(name, old, new):
            return VALUE, text, name
    return None


def _is_kept(last: _LastCompile, now: _LastCompile) -> bool:
    """A program that keeps them has a purpose for each, such as one for each layer."""
    now.older, now.is_kept = last.function, last.is_kept
    if last.is_kept is None and last.older:
        if last.older() is not None:
            gc.collect()
        now.is_kept = last.older() is not None
    return bool(now.is_kept)


def _shape_change(old: Sequence[Shape], new: Sequence[Shape]) -> tuple[str, str, object] | None:
    if len(old) != len(new):
        return SHAPE, f"it had {len(old)} arrays, now {len(new)}", len
    for before, after in zip(old, new, strict=True):
        if before != after:
            axes = [a != b for a, b in zip(before, after, strict=False)]
            return SHAPE, difference(before, after)[1], (len(before), len(after), axes)
    return None


def _value_change(name: str, old: object, new: object) -> str:
    if old is new:
        return ""
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        changes = (_value_change(name, a, b) for a, b in zip(old, new, strict=True))
        return next(filter(None, changes), "")
    if type(old) is type(new) and (old == new) is True:
        return ""
    if isinstance(old, _PLAIN) and isinstance(new, _PLAIN):
        return f"{name} was {_spelt(old)}, now {_spelt(new)}"
    return f"{name} is not equal to the last"


def _spelt(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else repr(value)[:_MAX_SPELT]


def _weakly(function: object) -> Callable[[], object] | None:
    try:
        return weakref.ref(function)
    except TypeError:
        return None
