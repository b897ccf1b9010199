"""The edits that repair findings on PyTorch/XLA."""

from __future__ import annotations

from xlalint.fix.document import Document
from xlalint.fix.writer import RuntimeFixes
from xlalint.models.runtime import ApiStyle
from xlalint.runtimes.torch_xla.fixes import barriers, imports, reads, results, waits
from xlalint.runtimes.torch_xla.fixes.writer import XlaWriter


class _XlaFixes(RuntimeFixes):
    def style(self, document: Document) -> ApiStyle | None:
        return imports.own_style(document)

    writer = staticmethod(XlaWriter)
    complete_wait = staticmethod(waits.complete_wait)
    keep_result = staticmethod(results.keep_result)
    defer_read = staticmethod(reads.defer_read)
    remove_barrier = staticmethod(barriers.remove_barrier)
    add_barrier = staticmethod(barriers.add_barrier)


FIXES = _XlaFixes()
