"""Write a `synchronize()`, under a test that is false on a machine without the device."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from xlalint.analysis.facts import Inside
from xlalint.findings import Edit, Fix
from xlalint.fix.edits import Code
from xlalint.fix.nodes import WITHS, callee_name
from xlalint.fix.points import Point, call_sites
from xlalint.fix.refusal import NoFix
from xlalint.fix.safety import Action, assessed
from xlalint.fix.safety.callers import WaysIn
from xlalint.fix.spelling import LibraryModule, Spelling, spell, spell_in_string
from xlalint.fix.writer import CallWriter
from xlalint.runtimes.cuda.fixes import devices

_TORCH = LibraryModule("torch", "torch", ("torchvision", "torchaudio", "timm"))
_IS_AVAILABLE = {
    "cuda": "cuda.is_available",
    "mps": "backends.mps.is_available",
    "torch_tpu": "accelerator.is_available",
}
# It starts nothing in a run on the CPU, and is false in a forked worker, where a wait would fail.
_IS_IN_USE = "cuda.is_initialized"
_CAPTURES = re.compile(r"capture_begin|make_graphed_callables")
_SENDS_AHEAD = re.compile(r"isend|irecv|batch_isend_irecv")


class _GuardedCall(Code):
    def expressions(self) -> str:
        """Its value is None on every machine, so a notebook shows nothing new."""
        return f"{self.statements[0]} if {self.guard} else None"


class QueueWriter(CallWriter):
    def __init__(self, point: Point) -> None:
        super().__init__(point)
        self._wait = f"{point.runtime.evidence.package.removeprefix('torch.')}.synchronize"
        self._is_cuda = point.runtime.name == "cuda"
        has_other_callers = bool(list(WaysIn(point).doubts()))
        is_sure = not self._is_cuda or (devices.takes_any_gpu(point) and not has_other_callers)
        self._test = _IS_AVAILABLE[point.runtime.name] if is_sure else _IS_IN_USE
        self.doubts += self._dangers()

    def launch_and_wait(self) -> Code:
        wait = self._used(spell(self.point, _TORCH, self._wait))
        has_several = self._is_cuda and devices.may_use_another_gpu(self.point)
        if has_several and (chosen := devices.device_in_use(self.point)):
            return _GuardedCall([f"{wait.text}({chosen.device})"], chosen.test, wait.needs)
        if has_several and devices.may_be_left_out(self.point):
            self.doubts.append("the work may be on another GPU than the one that it waits for")
        test = self._used(spell(self.point, _TORCH, self._test))
        needs = tuple(dict.fromkeys(wait.needs + test.needs))
        return _GuardedCall([f"{wait.text}()"], f"{test.text}()", needs)

    def launch_and_wait_in_string(self, *, sees_globals: bool) -> tuple[list[Edit], str]:
        if self._is_cuda and devices.may_be_left_out(self.point):
            self.doubts.append("a string of code cannot name the GPU to wait for")
        (wait, preamble), (test, _) = (
            spell_in_string(self.point, _TORCH, member, sees_globals=sees_globals)
            for member in (self._wait, self._test)
        )
        code = _GuardedCall([f"{self._used(wait).text}()"], f"{test.text}()")
        return list(dict.fromkeys(wait.needs + test.needs)), preamble + code.expressions()

    def is_written_in(self, text: str) -> bool:
        return "synchronize(" in text and " else None" in text

    def fix(self, message: str, edits: Iterable[Edit], action: Action | None = None) -> Fix:
        suits_any = self._test == _IS_IN_USE
        action = Action.WAIT_ANYWHERE if suits_any else Action.WAIT_IN_PLAIN_CODE
        return assessed(message, edits, self.point, action, self.doubts)

    def _used(self, spelling: Spelling) -> Spelling:
        self.doubts.append(spelling.doubt)
        return spelling

    def _dangers(self) -> Iterator[str]:
        point, program = self.point, self.point.program
        ways = (each for moment in point.moments for each in call_sites(moment.place))
        for document, node in ((point.document, point.statement), *ways):
            blocks = (one for one in document.ancestors(node) if isinstance(one, WITHS))
            if any(
                callee_name(item.context_expr) == "graph" for one in blocks for item in one.items
            ):
                raise NoFix("the line also runs while a graph is captured, which allows no wait")
        if program.mentions(_CAPTURES):
            yield "it may run while a graph is captured, where it would fail"
        if program.mentions(_SENDS_AHEAD):
            yield "it may wait for a transfer whose other end has not been started"
        if any(Inside.COMPILER in moment.place.inside for moment in point.moments):
            yield "it also runs under `torch.compile`"
