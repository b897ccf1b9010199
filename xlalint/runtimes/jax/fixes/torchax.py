"""The edits that repair findings on torchax, whose tensors JAX would pass over."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xlalint.analysis.state.history import State
from xlalint.analysis.state.values import Tensor, Value
from xlalint.fix.edits import Code
from xlalint.fix.points import Moment
from xlalint.runtimes.arrays.fixes.repairs import ResultFixes
from xlalint.runtimes.arrays.fixes.writer import Due, Result
from xlalint.runtimes.jax.fixes.writer import JaxWriter


class TorchaxWriter(JaxWriter):
    def wait_for(self, texts: Sequence[str]) -> Code:
        """On another device, a tensor has no `jax`."""
        guard = " and ".join(f'hasattr({text}, "jax")' for text in texts)
        code = super().wait_for([f"{text}.jax()" for text in texts])
        return Code(code.statements, guard, code.needs)

    def ends_of_call(self, function: str) -> tuple[str, str]:
        self.doubts.append("the result may not be a tensor of torchax's")
        return f"(lambda t: ({function}(t.jax()), t)[1])(", ")"

    def weights(self, moment: Moment, due: Due) -> Iterator[Result]:
        return iter(())

    def result(self, text: str, value: Value, state: State, until: int) -> Result:
        return super().result(text, value if type(value) is Tensor else Value(), state, until)

    def doubt_about(self, result: Result, value: Value, state: State, until: int) -> str:
        if any(one.maybe_container for one in result.arrays):
            return f"{result.described} may be a container, in which the wait finds nothing"
        return super().doubt_about(result, value, state, until)


FIXES = ResultFixes(TorchaxWriter)
