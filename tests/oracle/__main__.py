"""Let the runtime judge xlalint: on the stored programs, on new ones, or on files like them."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import shelve
import sys
import tempfile
from pathlib import Path

from tests.oracle import environment, grammar, stored
from tests.oracle.judging import Run, judge
from tests.oracle.record import Outcomes, Record
from tests.oracle.rendering import render
from tests.oracle.tally import Tally


def _run(source: str, arguments: list[str], outcomes: Outcomes) -> Record | None:
    # The runtime reads its settings on import, and kept records do not need it at all.
    from tests.oracle import recorder

    return recorder.run(source, arguments, outcomes)


def _remembering(run: Run, records: shelve.Shelf[Record | None]) -> Run:
    def remembered(*path) -> Record | None:
        key = hashlib.sha256(repr(path).encode()).hexdigest()
        if key not in records:
            records[key] = run(*path)
        return records[key]

    return remembered


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.oracle", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="judge these too")
    parser.add_argument("--programs", type=int, help="so many new ones, in place of the stored")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--examples", type=int, default=1, help="to show of each disagreement")
    parser.add_argument("--json", type=Path, help="also write the counts to this file")
    parser.add_argument("--records", help="keep the runtime's records in this file, and reuse them")
    parser.add_argument(
        "--store", action="store_true", help="give the tests these programs and disagreements"
    )
    return parser.parse_args()


def main() -> int:
    options, tally = _options(), Tally()
    if options.programs is None:
        programs = stored.read_programs()
    else:
        programs = list(grammar.sample(options.programs, options.seed))
    sources = {f"program {n}": render(program).source() for n, program in enumerate(programs, 1)}
    sources |= {path.name: path.read_text() for path in options.files}
    with contextlib.ExitStack() as stack:
        dumps, project = (stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(2))
        environment.prepare(Path(dumps))
        run: Run = _run
        if options.records:
            run = _remembering(run, stack.enter_context(shelve.open(options.records)))
        for number, (name, source) in enumerate(sources.items(), 1):
            try:
                tally.add(name, source, judge(source, run, Path(project).resolve()))
            except Exception:
                print(source, file=sys.stderr)
                raise
            if number % 500 == 0:
                print(f"{number} programs judged", file=sys.stderr)
    print(tally.report(options.examples))
    if options.json:
        tally.write(options.json)
    if options.store:
        stored.write_programs(programs)
        lines = [line for line in tally.disagreements if line.startswith("program ")]
        stored.DISAGREEMENTS.write_text("".join(f"{line}\n" for line in lines))
    return int(bool(tally.disagreements))


if __name__ == "__main__":
    sys.exit(main())
