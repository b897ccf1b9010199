"""Which pending work will never run, because no tensor that needs it is alive.

Statements name the tensors that they let go of. Whether anything else still holds those is only
looked up at a barrier or a clock read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import or_

from xlalint.analysis.events import Place
from xlalint.analysis.state.store import Cell, Store
from xlalint.analysis.state.values import Constant, Deferred, Function, Scope, Tensor, Value
from xlalint.source.limits import MAX_SEARCH_STEPS
from xlalint.source.model import SourceError

# In variables looked at.
_COST_OF_A_VALUE = 3
_COST_OF_A_HOLDER = 10


class Liveness:
    def __init__(self, store: Store, roots: Callable[[], Iterable[Value]]) -> None:
        # By a tensor's own work: where it was let go, and its graph.
        self.drops: dict[int, tuple[Place, int]] = {}
        self.assigned_at: dict[int, Place] = {}  # the same key: where it was last assigned
        self._searched = 0
        self._store = store
        self._roots = roots
        self._maybe_dead = Cell(0, or_)
        self._dead = Cell(0, or_)
        self._escaped = Cell(0, or_)

    @property
    def escaped(self) -> int:
        """Held by something that the analysis cannot see into."""
        return self._escaped.value

    def escape(self, graph: int) -> None:
        if graph:
            self._store.set(self._escaped, self.escaped | graph)

    def drop(self, place: Place, own: int, graph: int) -> None:
        if graph & ~self.escaped:
            self.drops[own.bit_length() - 1] = place, graph
            self._store.set(self._maybe_dead, self._maybe_dead.value | graph)

    def keep_alive(self, graph: int) -> None:
        """A value on its way out of a function is in no variable, yet alive."""
        if self._maybe_dead.value & graph:
            self._store.set(self._maybe_dead, self._maybe_dead.value & ~graph)

    def dead(self, pending: int) -> int:
        if maybe_dead := self._maybe_dead.value & pending & ~self.escaped:
            for tensor in self.tensors():
                if not (maybe_dead := maybe_dead & ~tensor.lineage.value.graph):
                    break
            self._store.set(self._dead, self._dead.value | maybe_dead)
            self._store.set(self._maybe_dead, 0)
        return self._dead.value

    def tensors(self) -> Iterator[Tensor]:
        """Those of the innermost call come first. Raises SourceError."""
        if self._searched > MAX_SEARCH_STEPS:
            limit = f"the limit of {MAX_SEARCH_STEPS:,} steps"
            raise SourceError("XLA003", f"finding the live tensors takes more than {limit}")
        stack = list(self._roots())
        seen = set(stack)
        while stack:
            holder = stack.pop()
            self._searched += _COST_OF_A_HOLDER
            for part in self._variables(holder) if type(holder) is Scope else holder.parts():
                if type(part) is Tensor:
                    yield part
                elif type(part) is not Constant and part not in seen:
                    seen.add(part)
                    stack.append(part)

    def _variables(self, scope: Scope) -> list[Value]:
        """Most are functions, which lead only to a module, and imports that were never used."""
        values = [
            value
            for cell in scope.variables.values()
            if (
                value.scope.parent or value.attributes
                if type(value := cell.value) is Function
                else type(value) is not Deferred or value.result
            )
        ]
        self._searched += len(scope.variables) + _COST_OF_A_VALUE * len(values)
        return [*values, scope.parent] if scope.parent else values

    def forget(self) -> None:
        self.drops.clear()
        self.assigned_at.clear()
