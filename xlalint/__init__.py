"""Find wrong timings, host stalls and needless barriers in PyTorch/XLA code.

The names in `__all__` are the public API. Every submodule is private.
"""

from xlalint._version import VERSION as __version__
from xlalint.api import lint
from xlalint.errors import InternalError, UsageError
from xlalint.findings import Edit, Finding, Fix, Label, Level, Position, Span, Verdict, Verification

__all__ = [
    "Edit",
    "Finding",
    "Fix",
    "InternalError",
    "Label",
    "Level",
    "Position",
    "Span",
    "UsageError",
    "Verdict",
    "Verification",
    "__version__",
    "lint",
]
