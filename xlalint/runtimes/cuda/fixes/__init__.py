"""The edits that repair findings on CUDA, MPS and TorchTPU."""

from xlalint.fix.writer import RuntimeFixes
from xlalint.runtimes.cuda.fixes.writer import QueueWriter


class _QueueFixes(RuntimeFixes):
    writer = staticmethod(QueueWriter)


FIXES = _QueueFixes()
