"""Let the runtime judge the fixes of generated programs: `python -m tests.fix --programs N`."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.fix import grammar
from tests.fix.judging import judge

AT_A_TIME = 100


def run(seeds, scratch):
    """Counts, and a description of each program that went wrong."""
    trials = {seed: grammar.trial(seed).fix(scratch / str(seed)) for seed in seeds}
    changed = {seed: trial for seed, trial in trials.items() if trial.is_changed}
    counts = Counter(programs=len(trials), changed=len(changed))
    for trial in trials.values():
        counts["taken back"] += trial.remarks.count("taken back")
        counts.update(
            one["fix"]["applicability"] if one["fix"] else "no fix" for one in trial.findings
        )
    counts["runs"] = sum(len(trial.jobs()) for trial in changed.values())
    verdicts = zip(changed.items(), judge(list(changed.values()), scratch), strict=True)
    return counts, [
        "\n".join([f"program {seed}:", *faults, *trial.fixed.values()])
        for (seed, trial), faults in verdicts
        if faults
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the number of the first program")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.programs)
    total = Counter(wrong=0)
    for start in range(0, len(seeds), AT_A_TIME):
        with tempfile.TemporaryDirectory() as scratch:
            counts, wrong = run(seeds[start : start + AT_A_TIME], Path(scratch))
        total.update(counts, wrong=len(wrong))
        print(*wrong, ", ".join(f"{name} {n}" for name, n in total.items()), sep="\n", flush=True)
    return int(total["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
