"""How far the analysis goes. Past a soft limit a call counts as unresolved."""

from __future__ import annotations

from xlalint.analysis.machine import Machine
from xlalint.analysis.python.hidden_barriers import holds_barrier
from xlalint.analysis.state.values import Function

MAX_CALL_DEPTH = 20
MAX_RECURSION = 2
# A step is a statement or a call. They are counted afresh for each function that nothing calls.
STEPS_AT_FULL_DEPTH = 20_000
STEPS_AT_ANY_DEPTH = 40_000
SHALLOW_DEPTH = 3
# To run out of steps this deep in a file's own functions is beyond real code, and is reported.
RUNAWAY_DEPTH = 15
# One call into another file gets this many, unless it turns out to use the device.
STEPS_IN_OTHER_FILE = 600
STEPS_IN_ONE_CALL = 8_000  # if it does
# However many are spent, such a call still gets a few: enough to pick a device or make a barrier.
STEPS_OF_A_HELPER = 40
STEPS_FOR_HELPERS = 60_000
# Once a file has taken this many steps a character, its later functions stay shallow.
STEPS_PER_CHARACTER = 1
# So they do once those that never used the device have taken this many, until they use it.
IDLE_STEPS = 8_000
# Loops nested deeper than these are not unrolled, and then get one pass only.
MAX_UNROLLED_NESTING = 2
MAX_REPEATED_NESTING = 5
MAX_UNROLLED_ITEMS = 6


def may_follow(m: Machine, function: Function) -> bool:
    active = [one for one in m.frames if one.function and one.function.node is function.node]
    # Recursion is followed only while known values decide it, as when it goes down a container.
    if active and (len(active) > MAX_RECURSION or len(m.guards) > active[0].guards):
        return False
    file = function.scope.file
    is_own = file is m.facts.entry or (file.is_sketch and not m.budget.other_file)
    if _within_own_budget(m, function) if is_own else _within_shared_budget(m, function):
        return True
    if not m.budget.other_file or m.device_uses != m.budget.other_file.device_uses:
        m.budget.cut_short = m.budget.cut_short or m.site(m.frame.statement)
    return False


def _within_own_budget(m: Machine, function: Function) -> bool:
    """What other files have used up does not count, so a large library cannot starve a script."""
    depth, steps = len(m.calls), m.budget.own_steps
    if _has_room(m, function, steps):
        return True
    if (
        steps >= STEPS_AT_FULL_DEPTH
        and depth >= RUNAWAY_DEPTH
        and all(frame.scope.file is m.facts.entry for frame in m.frames)
    ):
        m.facts.ran_away = m.facts.ran_away or m.calls[0].site
    return False


def _within_shared_budget(m: Machine, function: Function) -> bool:
    budget, call = m.budget, m.budget.other_file
    spent = budget.steps - call.steps if call else 0
    if spent < STEPS_OF_A_HELPER and budget.steps < STEPS_FOR_HELPERS:
        return len(m.calls) < MAX_CALL_DEPTH
    is_idle = call is not None and m.device_uses == call.device_uses
    if spent > (STEPS_IN_OTHER_FILE if is_idle else STEPS_IN_ONE_CALL):
        return spent < 2 * STEPS_IN_ONE_CALL and _decides_launches(m, function, budget.steps)
    return _has_room(m, function, budget.steps)


def _has_room(m: Machine, function: Function, steps: int) -> bool:
    depth = len(m.calls)
    if depth < MAX_CALL_DEPTH and steps < STEPS_AT_FULL_DEPTH and not _is_spent(m):
        return True
    is_shallow = depth < SHALLOW_DEPTH and steps < STEPS_AT_ANY_DEPTH
    return is_shallow or _decides_launches(m, function, steps)


def _decides_launches(m: Machine, function: Function, steps: int) -> bool:
    has_room = steps < STEPS_AT_ANY_DEPTH and len(m.calls) < RUNAWAY_DEPTH and not _is_spent(m)
    return has_room and holds_barrier(m, function)


def _is_spent(m: Machine) -> bool:
    if m.budget.idle_steps >= IDLE_STEPS and not m.device_uses:
        return True
    allowance = STEPS_AT_ANY_DEPTH + STEPS_PER_CHARACTER * len(m.facts.entry.source.text)
    return m.budget.steps_before >= allowance


def may_repeat(m: Machine) -> bool:
    steps = m.budget.steps if m.budget.other_file else m.budget.own_steps
    return len(m.iterations) <= MAX_REPEATED_NESTING and steps < STEPS_AT_ANY_DEPTH
