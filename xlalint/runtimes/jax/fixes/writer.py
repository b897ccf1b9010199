"""Write `jax.block_until_ready`, which passes over a tracer and whatever else is no array."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from xlalint.analysis.facts import Inside, Op, Weight, builds_on
from xlalint.analysis.state.history import State
from xlalint.analysis.state.values import ANY_KEY, Mapping, Value
from xlalint.fix.document import Document, find
from xlalint.fix.edits import Code
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Moment, Point
from xlalint.fix.safety import Action
from xlalint.fix.spelling import LibraryModule, spell
from xlalint.runtimes.arrays.fixes import holders, trees
from xlalint.runtimes.arrays.fixes.writer import Due, Result, ResultWriter
from xlalint.source.answers import once_per_file

_NNX = LibraryModule("flax.nnx", "nnx")
_DONATION = re.compile(r"donate(_argnums|_argnames)?")
_QUEUED = (Weight.SCALAR, Weight.LIGHT, Weight.HEAVY)  # the rest may be ready at once


class JaxWriter(ResultWriter):
    module = LibraryModule("jax", "jax", ("flax", "optax", "equinox", "torchax"))
    function = "block_until_ready"
    gives_back = True

    def __init__(self, point: Point, dues: Sequence[Due] = ()) -> None:
        super().__init__(point, dues)
        if any(Inside.NETWORK in moment.place.inside for moment, _ in self.moments_due()):
            self.doubts.append("the result may be a tracer, for which the wait does nothing")

    def wait_for(self, texts: Sequence[str]) -> Code:
        tree = texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
        return Code([f"{self.name()}({tree})"], needs=self.needs)

    def action(self) -> Action:
        is_plain = all(one.text.isidentifier() for one in self.named)
        return Action.WAIT_ANYWHERE if is_plain else Action.WAIT_IN_PLAIN_CODE

    def is_relevant(self, moment: Moment, result: Result, due: Due) -> bool:
        """A view of the result will do too."""
        ops = self.ops(moment.latest, result.own)
        is_spare = any(due.spare >> op.index & 1 and op.weight in _QUEUED for op in ops)
        return is_spare or builds_on(ops, set(due.work))

    def unfinished(self, moment: Moment, results: Sequence[Result], work: Sequence[Op]) -> list[Op]:
        """A device runs its queue in order, so a later result covers the earlier ones."""
        awaited = _with_inputs(
            [op for one in results for op in self.ops(moment.latest, one.own)],
            min((op.at for op in work), default=0),
        )
        queued = [op for op in awaited if op.weight in _QUEUED]

        def is_ahead(op: Op) -> bool:
            guards = {*op.place.guards, *moment.place.guards}
            return any(one.at > op.at and guards.issuperset(one.place.guards) for one in queued)

        return [op for op in work if op not in awaited and not is_ahead(op)]

    def without_needless(self, moment: Moment, results: list[Result]) -> list[Result]:
        """Results that do not build on each other may be on different devices, so all stay."""
        plain = [one for one in results if not one.weights_of]
        ops = {one.text: self.ops(moment.latest, one.own) for one in results}
        if plain and not self.unfinished(moment, plain, [one[0] for one in ops.values()]):
            results = plain
        kept = list(results)
        for result in sorted(results, key=lambda one: (one.text != "_", -len(one.arrays))):
            others = [one for one in kept if one is not result]
            latest = ops[result.text][0]
            # Outputs of one call are named together, but not a list that collects one of them.
            may_be_sibling = result.text != "_" and len(result.arrays) <= 1
            later = [
                op
                for one in others
                if self.on_every_path(moment, one)
                for op in ops[one.text][:1]
                if op is not latest or not may_be_sibling
            ]
            if builds_on(later, {latest}) and not self.unfinished(moment, others, ops[result.text]):
                kept = others
        return kept

    def weights(self, moment: Moment, due: Due) -> Iterator[Result]:
        """Only the networks of `nnx` change in place. Before flax 0.11 they are not pytrees."""
        own = moment.earliest.weights.own & moment.earliest.work.in_flight
        if not own or (state := spell(self.point, _NNX, "state")).needs:
            return
        update = self.ops(moment.earliest, own)[0].place
        _, call = find(update.seen_by(moment.place))
        given = {ast.unparse(one) for one in getattr(call, "args", ())}
        for name in (
            one.text for one in holders.variables(self.point, moment) if trees.is_network(one.value)
        ):
            doubt = "" if name in given else f"`{name}` may not be the network that is updated"
            yield Result(f"{state.text}({name})", (), own, own, name, state.doubt or doubt)

    def doubt_about(self, result: Result, value: Value, state: State, until: int) -> str:
        program, name = self.point.program, result.described
        if any(map(_deletes_arrays, program.documents_with(".delete("))):
            return f"{name} may have been deleted"
        if program.mentions(_DONATION) and self._may_be_donated(result, state, until):
            return f"{name} may hold an array that has been donated"
        for part in trees.parts(program, state, value):
            keys = program.held(part.entries, state) if isinstance(part, Mapping) else ()
            if len({isinstance(key, str) for key in keys if key is not ANY_KEY}) > 1:
                return f"{name} has keys that JAX cannot sort"
        return ""

    def _may_be_donated(self, result: Result, state: State, until: int) -> bool:
        """Whether a compiled function has since been given one of its arrays, or may have been."""
        program = self.point.program
        for array in result.arrays:
            made = self.ops(state, program.held(array.lineage, state).own)[:1]
            runs = program.events.of(Op, made[0].at + 1 if made else array.made_at, until)
            if any(op.build and (not made or made[0] in op.inputs) for op in runs):
                return True
        return False


def _with_inputs(ops: list[Op], since: int) -> set[Op]:
    found, waiting = set(ops), list(ops)
    while waiting:
        new = {one for one in waiting.pop().inputs if one.at >= since} - found
        found |= new
        waiting += new
    return found


@once_per_file
def _deletes_arrays(document: Document) -> bool:
    calls = (node for node in document.nodes if isinstance(node, ast.Call))
    return any(callee_name(call) == "delete" and not call.args for call in calls)
