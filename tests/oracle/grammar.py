"""Random PyTorch/XLA programs, as trees of statements."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MATRICES = ("a", "b", "c")
FLAGS = 2

# A word in braces is a name that `rendering` spells. `p`, `q` and `r` stand for matrices.
WORK = (
    "{p} = {q} @ {r}",
    "{p} = {q} @ {r}",
    "{p} = {matmul}({q}, {r})",
    "{p} = {product}({q}, {r})",
    "{p} = {q} + {r}",
    "{p} = {q}.relu()",
    "{s} = {q}.sum()",
    "{s} = ({q} @ {r}).sum()",
)
OTHER_WORK = (
    "{s} = {s} * 2",
    "{p} += 1",
    "{p}.mul_({q})",
    "{q} @ {r}",
    "{p} = {q}",
    "{p} = {q}.t()",
    "{p} = {ones}(2, 2, device={device})",
    "{p} = {rand}(2, 2, device={device})",
    "{p} = {ones}(2, 2).to({device})",
)
BARRIERS = ("{sync}()", "{mark_step}()", "{sync}(wait=True)", "{mark_step}(wait=True)")
WAITS = ("{wait}()", "{wait}()", "{settle}()", "{unlazy}([{p}])")
READS = (
    "{value} = {s}.item()",
    "{value} = float({s})",
    "{value} = {p}.sum().item()",
    "{value} = {fetch}({s})",
    "print({s}.item())",
    "{value} = {p}.cpu()",
    "{value} = {p}.tolist()",
    "print({p})",
    'print(f"loss {{{s}}}")',
    "{value} = {p}.shape",
    "{value} = not {s}",
    "{value} = 1 if {s} > 0 else 0",
)
TIMERS = ("inline", "function", "with", "methods")
NETWORK_WORK = (
    "{p} = {model}({q})",
    "{p} = {model}({q})",
    "{p} = {model}({q}).detach()",
    "{s} = {model}({q}).sum()",
    "{model}({q})",
)
CLOSURES = (
    "{add_closure}({fetch}, args=({s},))",
    "{add_closure}(lambda tensor: print(tensor), args=({p},))",
)
UPDATES = ("plain", "optimizer_step", "with barrier")


class Block(NamedTuple):
    """`kind` is one of `_DETAILS`. The body of `train` lies between backward pass and update."""

    kind: str
    body: Body
    detail: str | int = ""
    otherwise: Body = ()


Body = tuple["str | Block", ...]


class Program(NamedTuple):
    body: Body
    in_main: bool = False
    network: str = "layers"  # or "class": the user's own subclass of Module


_DETAILS: dict[str, Sequence[str | int]] = {
    "timer": TIMERS,
    "step": ("",),
    "helper": ("",),
    "loop": (2, 3, 4),
    "branch": range(FLAGS),
    "test": ("",),
    "no_grad": ("",),
    "train": UPDATES,
    "loader": ("device", "host"),
}
_BARE = (WORK, WORK, WORK, OTHER_WORK, BARRIERS, BARRIERS, WAITS, READS, READS)
_WITH_NETWORK = (NETWORK_WORK, NETWORK_WORK, CLOSURES, *_BARE[2:])
_STRAIGHT = ("timer", "timer", "timer", "step", "helper")
_FORKING = ("timer", "timer", "step", "helper", "loop", "loop", "branch", "branch", "test")
_TRAINING = ("timer", "timer", "step", "helper", "no_grad", "loop", "train", "train", "loader")
# Each family is the groups of lines, and the kinds of block, that its programs are drawn from.
_FAMILIES = (
    (_BARE, _STRAIGHT),
    (_BARE, _FORKING),
    (_WITH_NETWORK, (*_TRAINING, "loader", "loader")),
    (_WITH_NETWORK, (*_TRAINING, "loader", "branch")),
)


class _Draw:
    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed)
        self._groups, self._kinds = self._pick(_FAMILIES)

    def _pick(self, options: Sequence):
        # Only `random()` is promised to give the same numbers in every release of Python.
        return options[int(self._random.random() * len(options))]

    def program(self) -> Program:
        body = self._body(self._kinds, depth=2, fewest=2)
        return Program(body, self._pick((False, True)), self._pick(("layers", "class")))

    def _body(self, kinds: Sequence[str], depth: int, fewest: int = 1) -> Body:
        return tuple(
            self._block(kinds, depth) if self._pick(range(5)) < depth else self._line()
            for _ in range(self._pick(range(fewest, 3 + depth * 3 // 2)))
        )

    def _block(self, kinds: Sequence[str], depth: int) -> Block:
        kind = self._pick(kinds)
        if kind in ("no_grad", "train"):
            kinds = [one for one in kinds if one != "train"]
        body = self._body(kinds, depth - 1, fewest=kind != "train")
        otherwise = self._body(kinds, 0, 0) if kind in ("branch", "test") else ()
        return Block(kind, body, self._pick(_DETAILS[kind]), otherwise)

    def _line(self) -> str:
        line = self._pick(self._pick(self._groups))
        for role in "pqr":
            line = line.replace(f"{{{role}}}", f"{{{self._pick(MATRICES)}}}")
        return line


def sample(count: int, seed: int) -> Iterator[Program]:
    """Different programs, the same ones for the same seed."""
    seen: set[Program] = set()
    for number in itertools.count():
        if len(seen) == count:
            return
        program = _Draw(f"{seed}/{number}").program()
        if program not in seen:
            seen.add(program)
            yield program
