"""Let JAX or MLX judge the fixes of generated programs: `python -m tests.fix.array_oracle jax`."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.fix.judging import Trial
from tests.oracle.runtimes import programs
from tests.oracle.runtimes.judging import claims_on
from tests.oracle.runtimes.vocabulary import VOCABULARIES

# A timer that still stops too early is not fixed, under whichever code.
FAULTS = {
    "XLA101": {"XLA101", "XLA102"},
    "XLA102": {"XLA101", "XLA102"},
    **{code: {code} for code in ("XLA104", "XLA106", "XLA304")},
}


def numbered(source):
    """A comment on each line shows where a fix has moved it."""
    lines = enumerate(source.splitlines(), 1)
    return "".join(f"{line}  # line {row}\n" for row, line in lines)


def first_row(fixed, row):
    return fixed.splitlines()[row - 1].partition("  # line ")[2]


def faults(trial, runtime):
    fixed = trial.fixed["main.py"]
    if "taken back" in trial.remarks:
        yield trial.remarks
    if fixed.count("  # line ") != trial.files["main.py"].count("\n"):
        yield "a comment is gone"
    try:
        claims = claims_on(fixed, runtime)
    except Exception as error:
        yield f"it raises {error!r}"
        return
    left = {(one["code"], first_row(fixed, one["location"]["row"])) for one in trial.left}
    for finding in trial.findings:
        code, row = finding["code"], str(finding["location"]["row"])
        if code in FAULTS and (code, row) not in left:
            for claim in claims:
                rows = {first_row(fixed, one) for one in claim.rows}
                if claim.due and claim.code in FAULTS[code] and rows == {row}:
                    yield f"{code} on line {row} is gone, but the runtime still shows {claim.code}"


def run(runtime, count, seed, flags=()):
    """Counts, and a description of each program that went wrong."""
    counts, wrong = Counter(programs=count), []
    for source in programs.sample(VOCABULARIES[runtime], count, seed):
        with tempfile.TemporaryDirectory() as scratch:
            trial = Trial({"main.py": numbered(source)}, flags=flags).fix(Path(scratch))
        counts.update(
            one["fix"]["applicability"] if one["fix"] else "no fix"
            for one in trial.findings
            if one["code"] in FAULTS
        )
        counts["changed"] += trial.is_changed
        if (trial.is_changed or "taken back" in trial.remarks) and (
            found := sorted(set(faults(trial, runtime)))
        ):
            wrong.append("\n".join([*found, trial.fixed["main.py"]]))
    return {**counts, "wrong": len(wrong)}, wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=VOCABULARIES)
    parser.add_argument("--programs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unsafe-fixes", action="store_true")
    arguments = parser.parse_args()
    flags = ("--unsafe-fixes",) * arguments.unsafe_fixes
    counts, wrong = run(arguments.runtime, arguments.programs, arguments.seed, flags)
    print(*wrong, json.dumps(counts), sep="\n")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
