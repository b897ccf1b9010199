"""The edits that repair findings on JAX."""

from xlalint.runtimes.arrays.fixes.repairs import ResultFixes
from xlalint.runtimes.jax.fixes.writer import JaxWriter

FIXES = ResultFixes(JaxWriter)
