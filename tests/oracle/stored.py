"""The programs that the test suite judges, as data, so that no generator can change them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from tests.oracle.grammar import Block, Body, Program

PROGRAMS = Path(__file__).with_name("programs.jsonl")
DISAGREEMENTS = Path(__file__).with_name("disagreements.txt")


def read_programs() -> list[Program]:
    rows = map(json.loads, PROGRAMS.read_text().splitlines())
    return [Program(_body(body), *rest) for body, *rest in rows]


def write_programs(programs: Iterable[Program]) -> None:
    PROGRAMS.write_text("".join(f"{json.dumps(program)}\n" for program in programs))


def _body(statements: list) -> Body:
    return tuple(one if isinstance(one, str) else _block(*one) for one in statements)


def _block(kind: str, body: list, detail: str | int, otherwise: list) -> Block:
    return Block(kind, _body(body), detail, _body(otherwise))
