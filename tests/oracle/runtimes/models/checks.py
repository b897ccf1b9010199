"""For each effect, what the real call has to do."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from enum import Enum

from tests.oracle.runtimes.models.calls import RUNS, WRAPPINGS
from tests.oracle.runtimes.models.entry import Entry
from xlalint.models.api import Effect, Trait
from xlalint.runtimes.arrays.table import ArrayEffect

Check = Callable[[Entry], None]
CHECKS: dict[Enum, Check] = {}
_UNUSED_SIZES = itertools.count(100)


def checks(*effects: Enum) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CHECKS.update(dict.fromkeys(effects, check))
        return check

    return register


@checks(Effect.OPAQUE)
def _exists(entry: Entry) -> None:
    assert entry.target is not None


@checks(Effect.DATA, Effect.METADATA, Effect.MAKE, Effect.PARTIAL)
def _stays_on_host(entry: Entry) -> None:
    outcome = entry.observe(should_wait=False)
    is_plain = entry.api.effect is not Effect.MAKE and not entry.has(Trait.GIVES_ANYTHING)
    assert not (is_plain and outcome.arrays), "it gives an array"


@checks(Effect.SAME, ArrayEffect.KEY, ArrayEffect.INITIALISE, ArrayEffect.UPDATE_WEIGHTS)
@checks(ArrayEffect.PARAMETERS, ArrayEffect.LEAVES)
def _does_not_wait(entry: Entry) -> None:
    entry.observe(should_wait=False)


@checks(ArrayEffect.COMPUTE, ArrayEffect.VIEW, ArrayEffect.FACTORY)
@checks(ArrayEffect.APPLY, ArrayEffect.MAP_TREE)
def _leaves_work(entry: Entry) -> None:
    outcome = entry.observe(should_wait=entry.has(Trait.MAY_WAIT))
    assert outcome.arrays, "it gives no array"
    assert outcome.outstanding or entry.has(Trait.MAY_WAIT), "its result is ready"
    assert not entry.has(Trait.REDUCES) or outcome.result.ndim == 0, "it does not give a scalar"


@checks(ArrayEffect.FROM_DATA)
def _uploads(entry: Entry) -> None:
    outcome = entry.observe(should_wait=False)
    assert outcome.arrays, "it gives no array"
    assert bool(outcome.outstanding) == entry.has(Trait.CASTS), "it is wrong about making an op"
    if not entry.name.endswith(".load"):
        assert entry.observe(False, "target(x)").outstanding, "it finishes an array"


@checks(ArrayEffect.DELEGATE)
def _delegates(entry: Entry) -> None:
    assert entry.observe(False, "target(x)").outstanding, "its result is ready"
    assert not entry.observe(True, "target([x])").arrays, "a list gives an array"


@checks(Effect.READ_SCALAR, Effect.READ_COPY, Effect.SAVE, Effect.LAUNCH)
def _reads(entry: Entry) -> None:
    assert not entry.observe(should_wait=True).arrays, "it gives an array"


@checks(Effect.WAIT_FOR)
def _waits_for(entry: Entry) -> None:
    gives_arrays = bool(entry.observe(should_wait=True).arrays)
    assert gives_arrays != entry.has(Trait.TO_HOST), f"it gives arrays: {gives_arrays}"


@checks(Effect.WAIT)
def _launches_nothing(entry: Entry) -> None:
    entry.observe(False, "target()")


@checks(ArrayEffect.LAYER)
def _makes_layer(entry: Entry) -> None:
    if entry.name.endswith((".Module", ".Sequential")):
        assert isinstance(entry.target, type)
        return
    outcome = entry.observe(should_wait=False)
    assert callable(outcome.result)
    assert outcome.outstanding or not entry.has(Trait.RANDOM), "its weights are ready"


def _counted(entry: Entry, traces: list, call: Callable[[], object]) -> int:
    with entry.device.counting_compiles(traces) as compiles:
        before = len(compiles)
        call()
        return len(compiles) - before


def _wrap(entry: Entry, function: Callable, options: str = "") -> Callable:
    expression = entry.look_up(WRAPPINGS) or f"target(f{options})"
    return entry.evaluate(expression, entry.device.samples() | {"f": function})


@checks(Effect.COMPILE_FUNCTION)
def _compiles(entry: Entry) -> None:
    names, traces = entry.device.samples(), []
    x, taller = (names["xp"].ones((1, next(_UNUSED_SIZES))) for _ in range(2))
    compiles = functools.partial(_counted, entry, traces)

    def function(array, number=1):
        traces.append(array.shape)
        return names["xp"].tanh(array)

    kept = _wrap(entry, function)
    kept(x)
    traced = len(traces)
    compiled_again = compiles(lambda: kept(x))
    assert len(traces) == traced, "it is traced in each call"
    assert not compiled_again, "the same call compiles again"
    assert compiles(lambda: kept(taller)), "a new shape does not compile"
    if not entry.look_up(WRAPPINGS) and "pmap" not in entry.name:
        kept(x, 2)
        bakes = bool(compiles(lambda: kept(x, 3)))
        assert bakes == entry.has(Trait.BAKES_NUMBERS), f"a new number compiles: {bakes}"
    kept = None  # MLX keeps the traces for as long as this lives

    def rebuilds(make: Callable[[], Callable]) -> bool:
        return [compiles(lambda: _wrap(entry, make())(x)) for _ in range(3)][-1] > 0

    anew = rebuilds(lambda: function)
    assert anew == entry.has(Trait.NEVER_CACHED), f"the same function compiles anew: {anew}"
    if not entry.has(Trait.CACHED_BY_CODE):
        assert rebuilds(lambda: lambda array: function(array)), "a new lambda does not compile"
        if keyword := entry.api.switch.keyword:
            static = _wrap(entry, function, f", {keyword}=1")
            static(x, 2)
            assert compiles(lambda: static(x, 3)), "a new static argument does not compile"

    timed, may_wait = _wrap(entry, function), entry.has(Trait.MAY_WAIT)
    outcome = entry.device.observe(lambda names: timed(names["x"][None]), may_wait)
    assert outcome.finished == may_wait, f"a call of the compiled function waits: {not may_wait}"


@checks(Effect.RUN_TRACED)
def _runs_traced(entry: Entry) -> None:
    names = entry.device.samples() | {"never": lambda x: x[0, 0] < 0}

    def new_body() -> Callable:
        if entry.name.endswith("scan"):
            return lambda x, _: (x, None)
        return lambda *arguments: arguments[-1]

    def compiles(body: Callable) -> int:
        return _counted(entry, [], lambda: entry.evaluate(entry.look_up(RUNS), names | {"f": body}))

    body = new_body()
    compiles(body)
    again = bool(compiles(body))
    assert again == entry.has(Trait.NEVER_CACHED), f"the same body compiles again: {again}"
    assert compiles(new_body()), "a new body does not compile"


@checks(ArrayEffect.TRANSFORM, ArrayEffect.DIFFERENTIATE)
def _transforms(entry: Entry) -> None:
    calls = []

    def function(array):
        calls.append(None)
        return array.sum()

    transformed = _wrap(entry, function)
    outcome = entry.device.observe(lambda names: transformed(names["x"]), False)
    assert not outcome.finished, "it waits"
    assert outcome.outstanding, "its result is ready"
    assert isinstance(outcome.result, tuple) == bool(entry.api.value), "the value is mixed up"
    before = len(calls)
    transformed(entry.device.samples()["x"])
    assert len(calls) > before, "it does not run the function in each call"
