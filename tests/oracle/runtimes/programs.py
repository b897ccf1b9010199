"""Random JAX and MLX programs, as text."""

from __future__ import annotations

import itertools
import random
import re
import string
import textwrap
from collections.abc import Callable, Iterator, Sequence

from tests.oracle.grammar import FLAGS, MATRICES
from tests.oracle.runtimes.vocabulary import Vocabulary

_CLOCKS = ("time.perf_counter()", "time.time()", "time.monotonic()", "time.perf_counter_ns()")
_VARIABLES = (*MATRICES, "s", "cache", "total", "params", "opt_state")


def _indented(body: str) -> str:
    return textwrap.indent(body, "    ")


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _uses(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){name}\b", text))


def needed(definitions: dict[str, str], text: str) -> list[str]:
    """Those that the text uses, and those that they use. Each comes after what it needs."""
    found: list[str] = []
    for name, definition in reversed(definitions.items()):
        if _uses(name, _joined(text, *found)):
            found.insert(0, definition)
    return found


class _Draw:
    def __init__(self, words: Vocabulary, seed: str) -> None:
        self._words = words
        self._random = random.Random(seed)
        self._numbers = itertools.count(1)

    def _pick(self, options: Sequence):
        # Only `random()` is promised to give the same numbers in every release of Python.
        return options[int(self._random.random() * len(options))]

    def _maybe(self, chance: float, text: str) -> str:
        return text if self._random.random() < chance else ""

    def _fill(self, lines: Sequence[str], **given: str) -> str:
        roles = {role: self._pick(MATRICES) for role in "pqry"}
        roles |= {"f": self._pick(self._words.unary), "g": self._pick(self._words.binary)}
        return string.Template(self._pick(lines)).substitute(roles | given)

    def program(self) -> str:
        weights = {
            self._benchmark: 6,
            self._medley: 4,
            self._steps: 4,
            self._harness: 2,
            self._training: 2,
            self._traced_clock: 1,
        }
        family = self._pick([one for one, weight in weights.items() for _ in range(weight)])
        body = _joined(self._maybe(0.2, self._line()), family())
        body = _joined(body, self._maybe(0.2, self._benchmark()))
        body = _joined(self._set_up(body), body)
        if self._pick((False, True)):
            body = f"def main():\n{_indented(body)}\nmain()"
        return _joined(*needed(self._words.definitions, body), body) + "\n"

    def _set_up(self, body: str) -> str:
        state = {name: f"{name} = {self._pick(self._words.matrices)}" for name in MATRICES}
        lines = needed(state | self._words.state, body)
        names = [line.split(" = ")[0] for line in lines]
        arrays = [name for name in names if name in (*_VARIABLES, "model", "encoder")]
        settle = self._fill([self._words.settle], y=f"[{', '.join(arrays)}]")
        return _joined(*lines, self._maybe(0.7, settle))

    # Statements

    def _ending(self, result: str) -> str:
        """A wait for the result, something that looks like one, or nothing."""
        words = self._words
        lines = self._pick((words.waits, words.waits, words.waits, words.look_alikes, [""]))
        return self._fill(lines, y=result)

    def _line(self) -> str:
        words = self._words
        work = [f"$p = {product}" for product in words.products]
        return self._fill(
            self._pick((work, work, words.other_work, words.waits, words.look_alikes))
        )

    # Blocks

    def _timer(self, body: str, passes: int | None = None) -> str:
        number, clock = next(self._numbers), self._pick((*_CLOCKS, "now()"))
        start, watch = f"start{number}", f"watch{number}"
        span = f"({clock} - {start}) / {passes}" if passes else f"{clock} - {start}"
        inline = _joined(f"{start} = {clock}", body)
        spellings = (
            f'{inline}\nprint(f"{{{span}:.4f}}")',
            f'{inline}\nelapsed = {span}\nprint("took", elapsed)',
            f"{inline}\nend{number} = {clock}\nprint({span.replace(clock, f'end{number}')})",
        ) * 2 + (
            f"with Stopwatch():\n{_indented(body)}",
            f'with timing("region {number}"):\n{_indented(body)}',
            _joined(f"{watch} = Stopwatch()", f"{watch}.start()", body, f"{watch}.stop()"),
            self._helper(body, "@timed"),
        )
        return self._pick(spellings)

    def _helper(self, body: str, decorator: str = "") -> str:
        name = f"stage{next(self._numbers)}"
        state = ", ".join(one for one in _VARIABLES if _uses(one, body))
        inside = _joined(body, state and f"return {state}")
        call = f"{state} = {name}({state})" if state else f"{name}()"
        return _joined(decorator, f"def {name}({state}):", _indented(inside), call)

    def _loop(self, body: str, passes: int | None = None, counter: str = "_") -> str:
        return f"for {counter} in range({passes or self._pick((2, 3, 5))}):\n{_indented(body)}"

    def _branch(self, body: str) -> str:
        otherwise = self._maybe(0.5, f"else:\n{_indented(self._line())}")
        return _joined(f"if flags[{self._pick(range(FLAGS))}]:", _indented(body), otherwise)

    def _sometimes(self, chance: float, block: Callable[[str], str], body: str) -> str:
        return self._maybe(chance, body and block(body)) or body

    # Families

    def _benchmark(self) -> str:
        """A warm-up and a timed run of the same work, either of which may lack its wait."""
        result, product = self._pick(MATRICES), self._fill(self._words.products)
        work = f"{result} = {product}"
        warm_up = self._pick(
            (
                *(_joined(work, self._ending(result)),) * 3,
                _joined(self._loop(work), self._ending(result)),
                self._fill(self._words.waiting, y=product),
                product,
                "",
            )
        )
        ending = self._sometimes(0.1, self._branch, self._ending(result))
        once = _joined(self._sometimes(0.1, self._helper, work), self._maybe(0.15, self._line()))
        passes = self._pick((3, 5, 10))
        gathered = self._fill([self._words.settle], y="results")
        timed = self._pick(
            (
                *(self._timer(_joined(once, ending)),) * 3,
                self._timer(_joined(self._loop(once, passes), ending), passes),
                self._timer(self._loop(_joined(once, ending), passes), passes),
                self._timer(_joined(f"results.extend([{product} for _ in range(3)])", gathered), 3),
                self._loop(self._timer(_joined(once, ending))),
                _joined(self._timer(once), ending),
            )
        )
        return _joined(self._sometimes(0.1, self._branch, warm_up), timed)

    def _harness(self) -> str:
        """The work is a function that something else times."""
        product = self._fill(self._words.products)
        call = self._pick((product, self._fill(self._words.waiting, y=product)))
        warm_up = self._maybe(0.6, self._fill(self._words.waiting, y=product))
        run = self._pick(("run()", "out = run()", self._fill([self._words.settle], y="run()")))
        clock = self._pick(_CLOCKS)
        measure = _joined(
            self._maybe(0.6, self._pick((run, self._loop(run)))),
            f"began = {clock}",
            self._loop(run, 5),
            self._maybe(0.5 * run.startswith("out"), self._fill([self._words.settle], y="out")),
            f"return ({clock} - began) / 5",
        )
        return self._pick(
            (
                _joined(warm_up, f"print(timeit.timeit(lambda: {call}, number=5) / 5)"),
                _joined(warm_up, f"print(min(timeit.repeat(lambda: {call}, number=2, repeat=3)))"),
                *(f"def measure(run):\n{_indented(measure)}\nprint(measure(lambda: {call}))",) * 2,
            )
        )

    def _steps(self) -> str:
        """A loop that may compile in each pass."""
        carried = self._pick(MATRICES)
        body = self._fill(self._words.step_bodies, p=carried)
        state = ", ".join(one for one in _VARIABLES if _uses(one, body))
        ending = self._maybe(0.6, self._fill([self._words.settle], y=f"[{state}]"))
        body = _joined(self._sometimes(0.25, self._helper, body), ending)
        loop = self._loop(self._sometimes(0.1, self._timer, body), self._pick((8, 10)), "i")
        return self._sometimes(0.3, self._timer, loop)

    def _training(self) -> str:
        words, passes = self._words, self._pick((8, 10))
        step = self._sometimes(0.25, self._helper, self._fill(words.training_steps))
        warm_up = self._maybe(0.4, _joined(step, self._fill(words.step_endings[:4])))
        body = _joined(step, self._maybe(0.8, self._fill(words.step_endings)))
        loop = self._loop(self._sometimes(0.3, self._timer, body), passes, "i")
        run = _joined(loop, self._maybe(0.5, self._pick(("print(s)", words.step_endings[1]))))
        return _joined(warm_up, self._maybe(0.6, self._timer(run, self._pick((passes, 0)))) or run)

    def _traced_clock(self) -> str:
        inside = self._timer(self._pick(("x = x @ x", "x = layer(x)")))
        while "@timed" in inside:  # a helper is only given the program's own variables
            inside = self._timer("x = x @ x")
        kernel = f"def kernel(x):\n{_indented(inside)}\n    return x"
        call = self._fill(["$p = compute($p)"])
        made = f"compute = {self._fill(self._words.transforms, f='kernel')}"
        return _joined(kernel, made, self._sometimes(0.5, self._loop, call))

    def _medley(self, depth: int = 2) -> str:
        """Any statements, in any blocks."""
        blocks = (self._timer, self._timer, self._timer, self._helper, self._loop, self._branch)
        return _joined(
            *(
                self._pick(blocks)(self._medley(depth - 1))
                if self._pick(range(5)) < depth
                else self._line()
                for _ in range(self._pick(range(1 + (depth == 2), 4 + depth)))
            )
        )


def sample(words: Vocabulary, count: int, seed: int) -> Iterator[str]:
    """Different programs, the same ones for the same seed."""
    seen: set[str] = set()
    for number in itertools.count():
        if len(seen) == count:
            return
        source = _Draw(words, f"{seed}/{number}").program()
        if source not in seen:
            seen.add(source)
            yield source
