"""Let JAX or MLX judge xlalint's findings: on generated programs, or on files like them."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from tests.oracle.runtimes import programs
from tests.oracle.runtimes.judging import judge
from tests.oracle.runtimes.vocabulary import VOCABULARIES
from tests.oracle.tally import Tally


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.oracle.runtimes", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="judge these too")
    parser.add_argument("--runtime", choices=VOCABULARIES, required=True)
    parser.add_argument("--programs", type=int, default=200, help="how many to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--examples", type=int, default=1, help="to show of each disagreement")
    parser.add_argument("--json", type=Path, help="also write the counts to this file")
    return parser.parse_args()


def main() -> int:
    """Fails on a false finding. A miss is only counted."""
    options, tally = _options(), Tally()
    drawn = programs.sample(VOCABULARIES[options.runtime], options.programs, options.seed)
    sources = {f"program {number}": source for number, source in enumerate(drawn, 1)}
    sources |= {path.name: path.read_text() for path in options.files}
    with tempfile.TemporaryDirectory() as project:
        for number, (name, source) in enumerate(sources.items(), 1):
            try:
                tally.add(name, source, judge(source, options.runtime, Path(project).resolve()))
            except Exception:
                print(source, file=sys.stderr)
                raise
            if number % 500 == 0:
                print(f"{number} programs judged", file=sys.stderr)
    print(tally.report(options.examples))
    if options.json:
        tally.write(options.json)
    return int(bool(tally.counts["false"]))


if __name__ == "__main__":
    sys.exit(main())
