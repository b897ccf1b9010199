"""Turn a finding into the places where its probes go."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from xlalint.findings import Finding, Position, Span
from xlalint.rule import Role
from xlalint.source.paths import display_path
from xlalint.source.text import is_notebook
from xlalint.verify.probes.locate import (
    COMPREHENSIONS,
    FUNCTIONS,
    LOOPS,
    ancestry,
    contains,
    end_of,
    is_main_guard,
    start_of,
)
from xlalint.verify.probes.notebook import MARKERS
from xlalint.verify.probes.protocol import (
    CALL,
    DECORATOR,
    OUTERMOST,
    START_GATE,
    STOP_GATE,
    TIMER,
    Place,
    Target,
)
from xlalint.verify.sources import Sources
from xlalint.verify.workspace import Workspace

# The verifier calls a probe off as soon as it has its samples. A line is cleared only if every pass
# was watched, so the probe of one that shows nothing goes on, up to this many passes.
_MAX_PASSES = 10_000
_TPU = re.compile(r"(?<![a-z])tpus?(?![a-z])", re.IGNORECASE)

_TIMER_CODES = ("XLA101", "XLA102", "XLA103", "XLA104", "XLA105", "XLA106")
_REQUIRED_ROLES = {
    **dict.fromkeys(_TIMER_CODES, (Role.START, Role.STOP)),
    **dict.fromkeys(("XLA201", "XLA202", "XLA203", "XLA204", "XLA205"), (Role.READ,)),
    **dict.fromkeys(("XLA301", "XLA302", "XLA303"), (Role.BARRIER,)),
    "XLA304": (Role.LOOP,),
}
_USED_ROLES = {
    "XLA1": (Role.START, Role.STOP, Role.START_CLOCK, Role.STOP_CLOCK, Role.WORK, Role.DROP),
    "XLA2": (Role.READ, Role.TENSOR, Role.LOOP),
    "XLA3": (Role.BARRIER, Role.LOOP),
}
_SAMPLED_ROLES = ("stop", TIMER, DECORATOR, "read", "barrier", "loop")


def is_replayable(finding: Finding) -> bool:
    """The tool's own codes and third parties' rules make no claim that the probes can test."""
    required = _REQUIRED_ROLES.get(finding.code)
    return required is not None and all(role.value in finding._probes for role in required)


def place_of(span: Span, sources: Sources) -> Place:
    """Raises SourceError, and IndexError if the file has changed."""
    source = sources.source(span.path)
    lines = source.text.split("\n")

    def offset(position: Position) -> tuple[int, int]:
        before = lines[position.row - 1][: position.column - 1]
        return position.row, len(before.encode(errors="surrogatepass"))

    start, end = source.position(span)
    return Place(str(span.path), offset(start), offset(end))


def make_target(finding: Finding, sources: Sources, workspace: Workspace) -> Target:
    places = {
        role.value: place_of(finding._probes[role.value], sources)
        for role in _USED_ROLES[finding.code[:4]]
        if role.value in finding._probes
    }
    is_timer = finding.code in _TIMER_CODES
    is_even = True
    if is_timer:
        _shape_timer(places, sources)
        is_even = "start" not in places or _is_even(places["start"], places["stop"], sources)
    if finding.code == "XLA304":
        places = {"loop": places["loop"]}
    places |= {role: place_of(span, sources) for role, span in calls_to(finding, sources).items()}
    line = next(places[role] for role in _SAMPLED_ROLES if role in places)
    repeaters = _repeaters(line, sources)
    # One call of `timeit` is many passes.
    runs_once = repeaters == [] and TIMER not in places and finding.code != "XLA304"
    deferring = (*FUNCTIONS, ast.Lambda, ast.GeneratorExp)
    is_top_level = not any(isinstance(node, deferring) for node in repeaters or ())
    if repeaters and is_top_level and isinstance(loop := repeaters[0], LOOPS):
        places[OUTERMOST] = Place(line.path, start_of(loop), end_of(loop))
    return Target(
        finding.code,
        {role: _as_run(place, sources, workspace) for role, place in places.items()},
        calls=0 if finding.code == "XLA304" else 1 if runs_once else _MAX_PASSES,
        steps=0 if is_timer or runs_once else _MAX_PASSES,
        runs_once=runs_once,
        is_even=is_even,
    )


def calls_to(finding: Finding, sources: Sources) -> dict[str, Span]:
    """The calls that lead to it, outermost first. A property or an operator is not probed."""

    def is_call(span: Span) -> bool:
        chain = ancestry(sources.tree(span.path), place_of(span, sources))
        return bool(chain) and isinstance(chain[-1], ast.Call)

    probes = finding._probes.items()
    return {role: span for role, span in probes if role.startswith(CALL) and is_call(span)}


def find_test_for_tpu(paths: Iterable[Path], sources: Sources) -> str | None:
    """The first place where the program asks whether it is on a TPU."""
    for path in dict.fromkeys(paths):
        for node in ast.walk(sources.tree(path)):
            test = node.test if isinstance(node, (ast.If, ast.IfExp)) else node
            is_test = test is not node or isinstance(node, ast.Compare)
            if is_test and isinstance(test, ast.expr) and _mentions_tpu(test):
                return display_path(path) + ("" if is_notebook(path) else f":{test.lineno}")
    return None


def _mentions_tpu(test: ast.expr) -> bool:
    fields = (value for node in ast.walk(test) for _, value in ast.iter_fields(node))
    return any(isinstance(value, str) and _TPU.search(value) for value in fields)


def _repeaters(place: Place, sources: Sources) -> list[ast.expr | ast.stmt] | None:
    """What is around a line and can run it again, outermost first. None if that is not known."""
    path = Path(place.path)
    chain = ancestry(sources.tree(path), place)
    if not chain or is_notebook(path):  # there `%timeit` repeats a line
        return None
    return [n for n in chain if isinstance(n, (*FUNCTIONS, *LOOPS, *COMPREHENSIONS, ast.Lambda))]


def _is_even(start: Place, stop: Place, sources: Sources) -> bool:
    """Both edges are in one function, and nothing leaves it between them."""
    first, second = (_scope(edge, sources) for edge in (start, stop))
    exits = (node for node in ast.walk(first) if isinstance(node, (ast.Return, ast.Continue)))
    return first is second and not any(start.end < end_of(node) < stop.start for node in exits)


def _scope(place: Place, sources: Sources) -> ast.AST:
    tree = sources.tree(Path(place.path))
    return next((n for n in ancestry(tree, place)[::-1] if isinstance(n, FUNCTIONS)), tree)


def _as_run(place: Place, sources: Sources, workspace: Workspace) -> Place:
    path = Path(place.path)
    if is_notebook(path):
        path = workspace.notebook_script(path, sources.source(path).text)
    return Place(str(path.resolve()), place.start, place.end)


def _shape_timer(places: dict[str, Place], sources: Sources) -> None:
    for edge in ("start", "stop"):
        if marker := _magic_marker(places[edge], edge, sources):
            places[edge] = places[f"{edge}_clock"] = marker
    start, stop = places["start"], places["stop"]
    for edge, gate_role in (("start", START_GATE), ("stop", STOP_GATE)):
        if places.get(f"{edge}_clock") == places[edge]:
            del places[f"{edge}_clock"]
        if gate := _gate(places[edge], places.get("work"), sources):
            places[gate_role] = gate
    if start == stop:
        del places["start"], places["stop"]
        places[DECORATOR if _is_decorator(start, sources) else TIMER] = start


def _magic_marker(place: Place, edge: str, sources: Sources) -> Place | None:
    """A timing magic's place runs from its first marker statement to its last."""
    row = (place.start if edge == "start" else place.end)[0]
    line = sources.source(Path(place.path)).text.split("\n")[row - 1]
    if not line.lstrip().startswith(f"{MARKERS}.{edge}_"):
        return None
    return Place(place.path, (row, line.index(MARKERS)), (row, len(line)))


def _is_decorator(place: Place, sources: Sources) -> bool:
    for node in ancestry(sources.tree(Path(place.path)), place):
        if isinstance(node, FUNCTIONS) and place.start < (node.lineno, node.col_offset):
            return True
    return False


def _gate(edge: Place, work: Place | None, sources: Sources) -> Place | None:
    """The outermost `if` around a timer's edge that the timed work is not under."""
    gate = None
    for node in reversed(ancestry(sources.tree(Path(edge.path)), edge)):
        holds_work = work is not None and work.path == edge.path and contains(node, work)
        if holds_work or isinstance(node, (*FUNCTIONS, *LOOPS)):
            break
        if isinstance(node, ast.If) and not is_main_guard(node) and not contains(node.test, edge):
            gate = node.test
    return Place(edge.path, start_of(gate), end_of(gate)) if gate else None
