"""Turn a finding into the places where its probes go."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from pathlib import Path

from xlalint.findings import Finding, Position, Span
from xlalint.rule import Role
from xlalint.source.text import is_notebook
from xlalint.verify.plan.kinds import ROLES, kind_of
from xlalint.verify.plan.notebooks import NotebookScripts
from xlalint.verify.plan.sources import Sources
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
    BARRIER,
    CALL,
    COLLECTIVE,
    DECORATOR,
    LOOP,
    OP,
    OUTERMOST,
    READ,
    START_GUARD,
    STOP_GUARD,
    TIMER,
    AstSpan,
    Target,
    Watch,
)

# The verifier stops a probe as soon as it has its samples. A line is cleared only if every pass
# was watched, so the probe of one that shows nothing goes on, up to this many passes.
_MAX_PASSES = 10_000
_SAMPLED_ROLES = ("stop", TIMER, DECORATOR, READ, BARRIER, OP, COLLECTIVE, LOOP)


def place_of(span: Span, sources: Sources) -> AstSpan:
    """Raises SourceError, and IndexError if the file has changed."""
    source = sources.source(span.path)
    lines = source.text.split("\n")

    def offset(position: Position) -> tuple[int, int]:
        before = lines[position.row - 1][: position.column - 1]
        return position.row, len(before.encode(errors="surrogatepass"))

    start, end = source.position(span)
    return AstSpan(str(span.path), offset(start), offset(end))


def spans_to_probe(finding: Finding, sources: Sources) -> dict[str, Span] | None:
    """By role. None for a timer whose rule does not say where it starts. Raises as `place_of`."""
    given, roles = dict(finding._probes), ROLES[kind_of(finding).watch.subject]
    for edge, clock in ((Role.START, Role.START_CLOCK), (Role.STOP, Role.STOP_CLOCK)):
        if clock in given:
            given.setdefault(edge, given[clock])
    given.setdefault(roles[0], finding.span)
    if Role.START in roles and Role.START not in given:
        return None
    spans = {role.value: given[role] for role in roles if role in given}
    calls = {role: span for role, span in given.items() if role.startswith(CALL)}
    # A property or an operator may lead to the finding too, and is not probed.
    return spans | {role: span for role, span in calls.items() if _is_call(span, sources)}


def make_target(
    watch: Watch, spans: Mapping[str, Span], sources: Sources, scripts: NotebookScripts
) -> Target:
    places = {role: place_of(span, sources) for role, span in spans.items()}
    every_rank_stops = True
    if watch.subject == TIMER:
        _shape_timer(places, sources)
        if "start" in places:
            every_rank_stops = _every_rank_stops(places["start"], places["stop"], sources)
    elif watch.subject in (OP, COLLECTIVE):
        work = places.pop(Role.WORK)
        if READ not in places:
            places[watch.subject] = _decorated(work, sources) or work
    line = next(places[role] for role in _SAMPLED_ROLES if role in places)
    repeaters = _repeaters(line, sources)
    # One call of `timeit` is many passes.
    runs_once = repeaters == [] and TIMER not in places and watch.subject not in (LOOP, OP)
    if watch.subject == COLLECTIVE and repeaters and isinstance(near := repeaters[-1], LOOPS):
        # Ranks that never end can be compared only step by step.
        places.setdefault(LOOP, AstSpan(line.path, start_of(near), end_of(near)))
    deferring = (*FUNCTIONS, ast.Lambda, ast.GeneratorExp)
    is_top_level = not any(isinstance(node, deferring) for node in repeaters or ())
    if repeaters and is_top_level and isinstance(loop := repeaters[0], LOOPS):
        places[OUTERMOST] = AstSpan(line.path, start_of(loop), end_of(loop))
    return Target(
        watch,
        {role: _as_run(place, scripts) for role, place in places.items()},
        calls=0 if watch.subject == LOOP else 1 if runs_once else _MAX_PASSES,
        steps=0 if watch.subject == TIMER or runs_once else _MAX_PASSES,
        runs_once=runs_once,
        every_rank_stops=every_rank_stops,
    )


def _is_call(span: Span, sources: Sources) -> bool:
    chain = ancestry(sources.tree(span.path), place_of(span, sources))
    return bool(chain) and isinstance(chain[-1], ast.Call)


def _repeaters(place: AstSpan, sources: Sources) -> list[ast.expr | ast.stmt] | None:
    """What is around a line and can run it again, outermost first. None if that is not known."""
    path = Path(place.path)
    chain = ancestry(sources.tree(path), place)
    if not chain or is_notebook(path):  # there `%timeit` repeats a line
        return None
    return [n for n in chain if isinstance(n, (*FUNCTIONS, *LOOPS, *COMPREHENSIONS, ast.Lambda))]


def _every_rank_stops(start: AstSpan, stop: AstSpan, sources: Sources) -> bool:
    """Both edges are in one function, and nothing leaves it between them."""
    first, second = (_scope(edge, sources) for edge in (start, stop))
    exits = (node for node in ast.walk(first) if isinstance(node, (ast.Return, ast.Continue)))
    return first is second and not any(start.end < end_of(node) < stop.start for node in exits)


def _scope(place: AstSpan, sources: Sources) -> ast.AST:
    tree = sources.tree(Path(place.path))
    return next((n for n in ancestry(tree, place)[::-1] if isinstance(n, FUNCTIONS)), tree)


def _as_run(place: AstSpan, scripts: NotebookScripts) -> AstSpan:
    path = Path(place.path)
    if is_notebook(path):
        path = scripts.script_for(path)
    return AstSpan(str(path.resolve()), place.start, place.end)


def _shape_timer(places: dict[str, AstSpan], sources: Sources) -> None:
    for edge in ("start", "stop"):
        if marker := _magic_marker(places[edge], edge, sources):
            places[edge] = places[f"{edge}_clock"] = marker
    start, stop = places["start"], places["stop"]
    for edge, guard_role in (("start", START_GUARD), ("stop", STOP_GUARD)):
        if places.get(f"{edge}_clock") == places[edge]:
            del places[f"{edge}_clock"]
        if guard := _rank_guard(places[edge], places.get("work"), sources):
            places[guard_role] = guard
    if start == stop:
        del places["start"], places["stop"]
        places[DECORATOR if _decorated(start, sources) else TIMER] = start


def _magic_marker(place: AstSpan, edge: str, sources: Sources) -> AstSpan | None:
    """A timing magic's place runs from its first marker statement to its last."""
    row = (place.start if edge == "start" else place.end)[0]
    line = sources.source(Path(place.path)).text.split("\n")[row - 1]
    if not line.lstrip().startswith(f"{MARKERS}.{edge}_"):
        return None
    return AstSpan(place.path, (row, line.index(MARKERS)), (row, len(line)))


def _decorated(place: AstSpan, sources: Sources) -> AstSpan | None:
    """The whole definition, if the place is in one of its decorators."""
    for node in ancestry(sources.tree(Path(place.path)), place):
        if isinstance(node, FUNCTIONS) and place.start < (node.lineno, node.col_offset):
            return AstSpan(place.path, start_of(node), end_of(node))
    return None


def _rank_guard(edge: AstSpan, work: AstSpan | None, sources: Sources) -> AstSpan | None:
    """The outermost `if` around a timer's edge that the timed work is not under."""
    guard = None
    for node in reversed(ancestry(sources.tree(Path(edge.path)), edge)):
        holds_work = work is not None and work.path == edge.path and contains(node, work)
        if holds_work or isinstance(node, (*FUNCTIONS, *LOOPS)):
            break
        if isinstance(node, ast.If) and not is_main_guard(node) and not contains(node.test, edge):
            guard = node.test
    return AstSpan(edge.path, start_of(guard), end_of(guard)) if guard else None
