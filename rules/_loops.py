"""Questions about a loop that several rules ask."""

from __future__ import annotations

from xlalint.analysis.facts import Barrier, Launch, Loop, LoopKind, May, Unseen


def _is_own(loop: Loop, barrier: Barrier) -> bool:
    """Whether it is in no inner loop, apart from those over the parts of one step."""
    inner = barrier.place.iterations[len(loop.place.iterations) + 1 :]
    return all(one.loop.over is LoopKind.STRUCTURE for one in inner)


def has_own_barrier(loop: Loop) -> bool:
    return any(_is_own(loop, barrier) for barrier in loop.events(Barrier))


def has_inner_barrier(loop: Loop) -> bool:
    return not all(_is_own(loop, barrier) for barrier in loop.events(Barrier))


def may_launch_otherwise(loop: Loop) -> bool:
    """Than by a barrier that was seen."""
    return bool(loop.events(Launch)) or any(May.LAUNCH in one.may for one in loop.events(Unseen))
