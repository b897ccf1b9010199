"""Write `mx.eval`, which runs only what it is given, and fails under `compile` and `vmap`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from operator import or_

from xlalint.analysis.facts import Inside, Op
from xlalint.fix.edits import Code
from xlalint.fix.points import Moment, Point
from xlalint.fix.refusal import NoFix
from xlalint.fix.spelling import LibraryModule
from xlalint.runtimes.arrays.fixes.writer import Due, Result, ResultWriter, bits
from xlalint.runtimes.mlx.fixes.weights import weights_at


class MlxWriter(ResultWriter):
    module = LibraryModule("mlx.core", "mx", ("mlx_lm",))
    function = "eval"
    gives_back = False

    def __init__(self, point: Point, dues: Sequence[Due] = ()) -> None:
        super().__init__(point, dues)
        if any(Inside.TRACE in moment.place.inside for moment in point.moments):
            raise NoFix("the line also runs under `mx.compile`, which allows no evaluation")
        if any(Inside.NETWORK in moment.place.inside for moment in point.moments):
            self.doubts.append("it may run under `mx.vmap` or `mx.compile`, where it would fail")

    def launch_and_wait(self) -> Code:
        try:
            return super().launch_and_wait()
        except NoFix:
            due = list(self.moments_due())
            if not due or any(
                bits(one.main) & ~at.earliest.work.surely_in_flight for at, one in due
            ):
                raise
            return Code([f"{self.name('synchronize')}()"], needs=self.needs)  # it was all launched

    def wait_for(self, texts: Sequence[str]) -> Code:
        return Code([f"{self.name()}({', '.join(texts)})"], needs=self.needs)

    def weights(self, moment: Moment, due: Due) -> Iterator[Result]:
        return weights_at(self.point, moment, due)

    def unfinished(self, moment: Moment, results: Sequence[Result], work: Sequence[Op]) -> list[Op]:
        """A compiled step is one op, but its loss does not need the weights that it updates."""
        awaited, updates = _graph(results), moment.latest.weights.own
        if not any(one.weights_of for one in results):
            awaited &= ~sum(1 << op.index for op in work if op.build and updates >> op.index & 1)
        return [op for op in work if not awaited >> op.index & 1]

    def without_needless(self, moment: Moment, results: list[Result]) -> list[Result]:
        """What is computed from a tree may need only part of it, unless it is an update."""
        networks = {one.weights_of for one in results if one.text != one.weights_of}
        kept = [one for one in results if one.text not in networks]
        for result in sorted(kept, key=lambda one: -len(one.arrays)):
            others = [one for one in kept if one is not result and self.on_every_path(moment, one)]
            if result.weights_of or result.own & ~_graph(others):
                continue
            shared = {array for one in others for array in one.arrays}
            updated = _graph(one for one in others if one.weights_of)
            ops = self.ops(moment.latest, result.own)
            is_gradient = all(op.is_backward and not op.build for op in ops)
            if (is_gradient and not result.own & ~updated) or all(
                array in shared or not array.maybe_container for array in result.arrays
            ):
                kept.remove(result)
        return kept


def _graph(results: Iterable[Result]) -> int:
    return functools.reduce(or_, (one.graph for one in results), 0)
