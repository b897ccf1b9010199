"""The runtime judges the fixes of a few generated programs. `python -m tests.fix` runs more."""

from tests.fix.__main__ import run
from tests.verify.replays import cpu_only, needs_xla

PROGRAMS = 100


@needs_xla
@cpu_only
def test_safe_fixes_change_no_output_and_keep_the_ranks_in_step(tmp_path):
    counts, wrong = run(range(PROGRAMS), tmp_path)
    assert not wrong, "\n".join(wrong)
    assert counts["changed"] > PROGRAMS / 3, "withholding every fix is no solution"
