"""The command's flags."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from xlalint._version import VERSION
from xlalint.cli import mistakes, verify_flags
from xlalint.errors import UsageError
from xlalint.policy.settings.model import Flags
from xlalint.policy.settings.selection import Selection, code_prefixes, runtime_names
from xlalint.report.formats import FORMATS
from xlalint.runtimes import RUNTIMES
from xlalint.source.discovery import absolute, has_source_suffix

_STDIN = "-"

_DESCRIPTION = (
    "Find wrong timings, host stalls and needless barriers in PyTorch/XLA code, "
    "and wrong timings in JAX, CUDA and MLX code."
)
_EPILOG = """\
examples:
  xlalint src/                    lint a folder
  xlalint --fix bench.py          repair what is safe to repair
  xlalint --verify bench.py       run the program, and measure what each finding costs
  xlalint --profile train.py      run the program, and see where a step's time goes
  xlalint --explain XLA101        read a rule's page

exit status:
  0 no findings, or notes only; 1 errors or warnings; 2 bad usage, or an internal error
"""

# Each of these is a job of its own, and cannot be combined with the flags listed for it.
_CONFLICTS = {
    "verify": ("fix", "diff", "add_noqa", "update_baseline", "stdin"),
    "profile": ("verify", "fix", "diff", "add_noqa", "stdin"),
    "add_noqa": ("fix", "diff", "update_baseline", "ignore_noqa", "stdin"),
    # An entry does not say which runtime it is for, so the others' would be lost.
    "update_baseline": ("fix", "diff", "no_baseline", "stdin", "runtimes"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `xlalint --help`")


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Raises UsageError. `command` is what follows `--` under `--verify` or `--profile`."""
    own, rest = list(argv), []
    if "--" in own:
        own, rest = own[: own.index("--")], own[own.index("--") + 1 :]
    # A reason needs its `=`, as in ruff, so that a path is never taken for one.
    own = ["--add-noqa=" if word == "--add-noqa" else word for word in own]
    parser = _parser()
    arguments, extra = parser.parse_known_args(own)
    for word in extra:
        if word.startswith("-") and word != _STDIN:
            raise mistakes.unknown_flag(word, parser._option_string_actions)
    arguments.paths += extra  # paths that came after a flag
    runs_program = arguments.verify or arguments.profile
    arguments.command = rest if runs_program else []
    arguments.paths += [] if runs_program else rest
    arguments.stdin = _STDIN in arguments.paths or arguments.stdin_filename is not None
    given = {name for name, value in vars(arguments).items() if value != parser.get_default(name)}
    _check_combinations(arguments, given)
    mistakes.check_meant_as_paths(arguments.paths)
    arguments.argv = list(argv)  # for `--report`
    return arguments


def flags_from(arguments: argparse.Namespace) -> Flags:
    """Raises UsageError for an unknown code."""
    selection = Selection(
        select=None if arguments.select is None else code_prefixes(arguments.select, "--select"),
        extend_select=code_prefixes(arguments.extend_select or (), "--extend-select"),
        ignore=code_prefixes(arguments.ignore or (), "--ignore"),
    )
    return Flags(
        config=arguments.config and absolute(arguments.config),
        isolated=arguments.isolated,
        selection=selection,
        exclude=None if arguments.exclude is None else tuple(arguments.exclude),
        extend_exclude=tuple(arguments.extend_exclude or ()),
        force_exclude=arguments.force_exclude,
        assume_xla=arguments.assume_xla,
        baseline=arguments.baseline and absolute(arguments.baseline),
        no_baseline=arguments.no_baseline,
        ignore_noqa=arguments.ignore_noqa,
        runtimes=None
        if arguments.runtimes is None
        else runtime_names(arguments.runtimes, "--runtimes"),
    )


def _check_combinations(arguments: argparse.Namespace, given: set[str]) -> None:
    for job, others in _CONFLICTS.items():
        for other in others:
            if job in given and other in given:
                raise UsageError(f"{_spelling(job)} cannot be used with {_spelling(other)}")
    if arguments.stdin and set(arguments.paths) - {_STDIN}:
        raise UsageError("give either paths or standard input, not both")
    for name in ("python", "device", "report", "time_limit", "no_overlay"):
        if name in given and not (arguments.verify or arguments.profile):
            raise UsageError(f"{_spelling(name)} needs --verify or --profile")
    if arguments.statistics and arguments.output_format not in ("full", "concise", "json"):
        raise UsageError(f"--statistics has no {arguments.output_format} format")
    output = arguments.output_file
    if output and has_source_suffix(output.name) and output.exists():
        raise UsageError(f"--output-file would write the findings over {output}")


def _spelling(name: str) -> str:
    return "standard input" if name == "stdin" else "--" + name.replace("_", "-")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="xlalint",
        usage="%(prog)s [OPTIONS] [PATH ...] [--verify | --profile [-- COMMAND ...]]",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or a new flag would break the scripts that abbreviate an old one
    )
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files, notebooks and folders (default: .), or - for standard input",
    )
    parser.set_defaults(stdin=False)
    parser.add_argument("-V", "--version", action="version", version=f"xlalint {VERSION}")
    parser.add_argument("--list-rules", action="store_true", help="list the rules, and exit")
    parser.add_argument("--explain", metavar="CODE", help="print a rule's page, and exit")
    parser.add_argument("--server", action="store_true", help="run as a language server")
    _add_rule_flags(parser.add_argument_group("rules"))
    _add_file_flags(parser.add_argument_group("files and settings"))
    _add_fix_flags(parser.add_argument_group("fixes"))
    _add_adoption_flags(parser.add_argument_group("old findings"))
    _add_output_flags(parser.add_argument_group("output"))
    verify_flags.add_arguments(parser)
    return parser


def _add_list(group: argparse._ArgumentGroup, *names: str, metavar: str, help: str) -> None:
    def split(text: str) -> list[str]:
        return [word.strip() for word in text.split(",") if word.strip()]

    group.add_argument(*names, metavar=metavar, help=help, type=split, action="extend")


def _add_rule_flags(group: argparse._ArgumentGroup) -> None:
    _add_list(group, "--select", metavar="CODES", help="only these codes or prefixes: XLA1,XLA202")
    _add_list(group, "--extend-select", metavar="CODES", help="these too")
    _add_list(group, "--ignore", "--extend-ignore", metavar="CODES", help="not these")
    names = ",".join(runtime.name for runtime in RUNTIMES)
    _add_list(group, "--runtimes", metavar="NAMES", help=f"only for these, of {names}")
    group.add_argument(
        "--assume-xla",
        action=argparse.BooleanOptionalAction,
        help="take a device that is chosen at run time to be XLA",
    )


def _add_file_flags(group: argparse._ArgumentGroup) -> None:
    _add_list(group, "--exclude", metavar="GLOBS", help="skip these, in place of the defaults")
    _add_list(group, "--extend-exclude", metavar="GLOBS", help="skip these too")
    group.add_argument(
        "--force-exclude",
        action=argparse.BooleanOptionalAction,
        help="skip excluded files even when they are named",
    )
    group.add_argument("--stdin-filename", metavar="PATH", help="the name of standard input")
    settings = group.add_mutually_exclusive_group()
    settings.add_argument("--config", metavar="FILE", type=Path, help="use this settings file")
    settings.add_argument("--isolated", action="store_true", help="use no settings file")
    group.add_argument("-n", "--no-cache", action="store_true", help="do not use the cache")


def _add_fix_flags(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--fix", action="store_true", help="apply the safe fixes")
    group.add_argument(
        "--unsafe-fixes", action="store_true", help="include fixes that may change behaviour"
    )
    group.add_argument("--diff", action="store_true", help="show the fixes, and write nothing")
    group.add_argument(
        "--exit-non-zero-on-fix", action="store_true", help="exit 1 if a file was changed"
    )


def _add_adoption_flags(group: argparse._ArgumentGroup) -> None:
    baseline = group.add_mutually_exclusive_group()
    baseline.add_argument(
        "--baseline", metavar="FILE", type=Path, help="report only findings that FILE lacks"
    )
    baseline.add_argument("--no-baseline", action="store_true", help="report old findings too")
    group.add_argument(
        "--update-baseline", action="store_true", help="record today's findings in the baseline"
    )
    group.add_argument(
        "--add-noqa",
        nargs="?",
        metavar="=REASON",
        help="suppress each finding with a comment on its line",
    )
    group.add_argument("--ignore-noqa", action="store_true", help="disregard suppression comments")


def _add_output_flags(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--output-format",
        choices=FORMATS,
        default="full",
        metavar="FORMAT",
        help=f"{', '.join(FORMATS)} (default: full)",
    )
    group.add_argument(
        "-o", "--output-file", metavar="FILE", type=Path, help="write the findings to FILE"
    )
    group.add_argument("--statistics", action="store_true", help="show a count for each rule")
    group.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        help="auto (the default) colours a terminal, unless NO_COLOR is set",
    )
    group.add_argument("-e", "--exit-zero", action="store_true", help="exit 0 despite findings")
    group.add_argument("-q", "--quiet", action="store_true", help="print the findings alone")
    group.add_argument(
        "-v",
        "--verbose",
        action="store_true",
        help="say which files use a runtime, and why a timer or a loop was not judged",
    )
