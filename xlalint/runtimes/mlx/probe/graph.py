"""Ask MLX which arrays are pending. All that it offers for this is a drawing of their graph."""

from __future__ import annotations

import copy
import io
import re
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

_SINK = re.compile(r'rank=sink; "a(\d+)"')
_NODE = re.compile(r'(\d+) \[label ="([^"]*)"')
_VIEWS = ("Reshape", "Slice", "Transpose", "Broadcast", "Squeeze", "ExpandDims", "Flatten")
_FUSED = "Compiled"
_MAX_NAMES = 1000  # in one call, as keywords
# The drawing recurses through the graph, and a deep one would overflow an ordinary stack.
_SHALLOW_OPS = 2000
_LARGE_STACK = 1 << 30


class GraphDrawing(NamedTuple):
    pending: list[Any]
    text: str

    @property
    def ops(self) -> Collection[str]:
        return dict(_NODE.findall(self.text)).values()

    @property
    def kernels(self) -> set[str]:
        """Those that `mx.compile` has fused."""
        return {op for op in self.ops if op.startswith(_FUSED)} if _FUSED in self.text else set()


class PendingGraph:
    """The live arrays that ops have made, and that have not been seen to be launched."""

    def __init__(self, export: Callable[..., None]) -> None:
        self._export = export
        self._arrays: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._nodes = self._ops_since = 0

    def add(self, arrays: Iterable[Any], ops: int) -> None:
        self._ops_since += ops
        for array in arrays:
            self._arrays[id(array)] = array

    def forget(self, arrays: Iterable[Any]) -> None:
        for array in arrays:
            self._arrays.pop(id(array), None)

    def note_launch(self, arrays: Iterable[Any]) -> None:
        self.forget(arrays)
        if self._ops_since > max(_SHALLOW_OPS, self._nodes):
            self.survey()

    def piled_up(self) -> int:
        self.survey()
        return self._nodes

    def count_pending(self, arrays: list[Any]) -> int:
        return len(self.draw(arrays).pending)

    def follow_pending(self, skips_trifles: bool) -> Callable[[], int]:
        pending = self.survey().pending
        aliases = [copy.copy(array) for array in pending if array.size > 1 or not skips_trifles]

        def count() -> int:
            return sum(not (skips_trifles and op in _VIEWS) for op in self.draw(aliases).ops)

        before = count()
        return lambda: before - count()

    def survey(self) -> GraphDrawing:
        references = self._arrays.valuerefs()
        arrays = [array for reference in references if (array := reference()) is not None]
        drawing = self.draw(arrays)
        self.forget(arrays)
        self.add(drawing.pending, 0)
        self._nodes, self._ops_since = len(drawing.ops), 0
        return drawing

    def draw(self, arrays: Sequence[Any]) -> GraphDrawing:
        if not arrays:
            return GraphDrawing([], "")
        file, named = io.StringIO(), [(f"a{at}", array) for at, array in enumerate(arrays)]

        def export() -> None:
            for first in range(0, len(named), _MAX_NAMES):
                self._export(file, **dict(named[first : first + _MAX_NAMES]))

        if self._nodes + self._ops_since <= _SHALLOW_OPS:
            export()
        else:
            _on_large_stack(export)
        text = file.getvalue()
        return GraphDrawing([arrays[int(at)] for at in _SINK.findall(text)], text)


def _on_large_stack(action: Callable[[], None]) -> None:
    usual = threading.stack_size(_LARGE_STACK)
    try:
        thread = threading.Thread(target=action, name="xlalint")
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
