"""The edits that repair findings on MLX."""

from xlalint.runtimes.arrays.fixes.repairs import ResultFixes
from xlalint.runtimes.mlx.fixes.writer import MlxWriter

FIXES = ResultFixes(MlxWriter)
