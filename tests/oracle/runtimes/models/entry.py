"""One entry of a model, and the real thing that it names."""

from __future__ import annotations

import functools
import operator
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from tests.oracle.runtimes.models.calls import ARGUMENTS, STAND_INS, USUAL_ARGUMENTS
from tests.oracle.runtimes.models.outcome import Outcome
from xlalint.models.api import Api, Trait

_RECEIVERS = {
    "jax.Array": "x",
    "mlx.core.array": "x",
    "mlx.nn.Module": "network",
    "mlx.optimizers.Optimizer": "optimizer",
}


@dataclass
class Entry:
    name: str
    api: Api
    device: ModuleType
    folder: Path

    def has(self, trait: Trait) -> bool:
        return trait in self.api.traits

    def look_up(self, table: dict[str, str]) -> str | None:
        parts = self.name.split(".")
        endings = (".".join(parts[first:]) for first in range(len(parts)))
        return next((table[ending] for ending in endings if ending in table), None)

    @functools.cached_property
    def target(self):
        """A method takes its receiver first. Raises AttributeError if there is no such thing."""
        owner, _, member = self.name.rpartition(".")
        if self.name in STAND_INS:
            return eval(STAND_INS[self.name], self.device.samples())
        if owner not in _RECEIVERS:
            return pkgutil.resolve_name(self.name)
        receiver = self.device.samples()[_RECEIVERS[owner]]
        found = getattr(receiver, member)
        is_method = callable(found) and found is not receiver
        assert is_method != self.has(Trait.ATTRIBUTE), "a method and an attribute are mixed up"
        return getattr(type(receiver), member) if is_method else operator.attrgetter(member)

    def evaluate(self, expression: str, names: dict[str, object]):
        return eval(expression, {**names, "target": self.target, "folder": self.folder})

    def _call(self) -> str:
        if given := self.look_up(ARGUMENTS):
            return f"target({given})"
        receiver = _RECEIVERS.get(self.name.rpartition(".")[0], "x")
        for arguments in USUAL_ARGUMENTS if receiver == "x" else (receiver,):
            try:
                self.evaluate(f"target({arguments})", self.device.samples())
            except (TypeError, ValueError, AttributeError, IndexError):
                continue
            return f"target({arguments})"
        raise AssertionError("it needs a row in ARGUMENTS")

    def observe(self, should_wait: bool, expression: str = "") -> Outcome:
        """Make the call, and hold it to waiting or not waiting for what it is given."""
        call = functools.partial(self.evaluate, expression or self._call())
        outcome = self.device.observe(call, should_wait)
        assert outcome.finished == should_wait, f"it waits: {outcome.finished}"
        assert not outcome.launched_bystander, "it runs an array that it was not given"
        return outcome
