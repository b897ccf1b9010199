"""Find every way into the edited code, and doubt those that the analysis has not followed."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from xlalint.analysis.state.values import Class, Function
from xlalint.findings import Callers, QualifiedName
from xlalint.fix import flow
from xlalint.fix.document import Document, find_statement
from xlalint.fix.nodes import FUNCTIONS, callee_name
from xlalint.fix.points import Point, call_sites
from xlalint.fix.refusal import NoFix
from xlalint.source.answers import once_per_file
from xlalint.source.tree import Site

Mention = tuple[Document, ast.expr]
Definable = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_COMMAND_LINE_RUNNERS = frozenset({"Fire", "CLI"})  # they call the function once, from the top


class WaysIn:
    """The functions on the way to a point, and the places where the program names them."""

    def __init__(self, point: Point) -> None:
        self._point = point
        self._program = point.program
        self._functions: dict[object, Function] = {}
        self._called: set[object] = set()
        for call in (call for moment in point.moments for call in moment.place.calls):
            for function in (call.function, call.decorates):
                if isinstance(function, Function) and not function.scope.file.is_sketch:
                    self._functions[function.node] = function
                    self._called.update([] if call.is_synthetic else [function.node])

    def summary(self, *, suits_any: bool) -> Callers:
        names = {node: _definition(function) for node, function in self._functions.items()}
        starts = (moment.place.calls[:1] for moment in self._point.moments)
        return Callers(
            frozenset(name for node, name in names.items() if node in self._called),
            frozenset(name for node, name in names.items() if node not in self._called),
            any(not first or not first[0].is_synthetic for first in starts),
            None if suits_any else self._program.paths,
        )

    def doubts(self) -> Iterator[str]:
        """Raises NoFix for code that is compiled."""
        history, runtime = self._program.history, self._program.runtime
        for function in self._functions.values():
            receivers = history.escaped.get(function.node, set()) | self._given_its_object(function)
            receivers -= _COMMAND_LINE_RUNNERS
            name = function.name
            if compilers := receivers & runtime.calls.compilers:
                call = "barrier" if runtime.has_barriers else "wait"
                raise NoFix(f"`{name}` is compiled by `{min(compilers)}`, which allows no {call}")
            if receivers:
                caller = f"`{max(receivers)}`" if max(receivers) else "code that was not followed"
                yield f"`{name}` may also be called by {caller}"
            elif function.owner and name in history.unresolved_calls:
                yield f"`{name}` may also be called on an object that was not followed"
        for document, node in self.mentions:
            if not self._is_followed(document, node):
                where = document.describe(node, self._point.document)
                yield f"`{ast.unparse(node)}` is also used on {where}, which was not followed"

    def _given_its_object(self, method: Function) -> set[str]:
        escaped = self._program.history.escaped
        return {
            receiver
            for code, receivers in escaped.items()
            if isinstance(code, Class) and method.owner in (code.order or [code])
            for receiver in receivers
        }

    @functools.cached_property
    def mentions(self) -> list[Mention]:
        found: list[Mention] = []
        for home, definition in self._definitions:
            owner = home.parent(definition)
            if not isinstance(owner, ast.ClassDef):
                has_inner = any(
                    other is not definition and home.is_within(other, definition)
                    for document, other in self._definitions
                    if document is home
                )
                found += (self._uses_of_maker if has_inner else self._uses)(home, definition)
            elif (
                definition.name.startswith("__")
                or definition.name == self._program.runtime.library.forward
            ):
                found += self._uses_of_maker(home, owner)
            else:
                found += self._attributes(definition.name)
        return list(dict.fromkeys(found))

    @functools.cached_property
    def _definitions(self) -> list[tuple[Document, ast.FunctionDef | ast.AsyncFunctionDef]]:
        """Each function, and those around it, which make and hand out the inner ones."""
        found = []
        for function in self._functions.values():
            document, statement = _statement(function)
            around = (statement, *document.ancestors(statement))
            found += [(document, each) for each in around if isinstance(each, FUNCTIONS)]
        return list(dict.fromkeys(found))

    def _uses(self, home: Document, definition: Definable) -> Iterator[Mention]:
        name, scope = definition.name, home.scope(definition)
        for node in _loads(home).get(name, ()):
            if isinstance(node, ast.Name) and home.owner(name, node) is scope:
                yield home, node
        for document in self._program.documents_with(name) if scope is home.tree else ():
            imports = _aliases(document)
            aliases = {each.asname or name for each in imports if each.name in (name, "*")}
            for alias in aliases | {name} if document is not home else ():
                for node in _loads(document).get(alias, ()):
                    if (
                        alias in aliases
                        if isinstance(node, ast.Name)
                        else _is_member(document, node)
                    ):
                        yield document, node

    def _uses_of_maker(self, home: Document, definition: Definable) -> Iterator[Mention]:
        """A special method or an inner function is called by way of the object that was made."""
        for document, node in self._uses(home, definition):
            yield document, node
            call = document.parent(node)
            if isinstance(call, ast.ClassDef) and call is not definition:
                yield from self._uses_of_maker(document, call)
            elif isinstance(assignment := document.parent(call), ast.Assign):
                for target in assignment.targets:
                    name = getattr(target, "id", None) or getattr(target, "attr", "")
                    uses = _loads(document).get(name, ())
                    yield from ((document, each) for each in uses if _may_call(document, each))

    def _attributes(self, name: str) -> Iterator[Mention]:
        for document in self._program.documents_with(name):
            uses = _loads(document).get(name, ())
            yield from ((document, node) for node in uses if isinstance(node, ast.Attribute))

    @functools.cached_property
    def _call_sites(self) -> list[tuple[Document, ast.AST]]:
        moments = self._point.moments
        return list(dict.fromkeys(each for moment in moments for each in call_sites(moment.place)))

    def _is_followed(self, document: Document, node: ast.expr) -> bool:
        if any(ours is document and document.is_within(node, at) for ours, at in self._call_sites):
            return True
        statement, parent = document.statement(node), document.parent(node)
        if not self._program.visits(document, statement) or flow.is_conditional(document, node):
            return False
        if isinstance(statement, FUNCTIONS):  # an annotation, or a decorator
            is_decorator = any(document.is_within(node, each) for each in statement.decorator_list)
            return not is_decorator or (document, statement) in self._definitions
        if isinstance(parent, ast.Return):
            return (document, document.scope(parent)) in self._definitions
        if isinstance(parent, ast.Call) and node is not parent.func:
            return True  # whatever calls it out of sight has been noted as that call was walked
        # What this gives is followed, unless it is the function whose call was not.
        names = {function.name for function in self._functions.values() if not function.owner}
        is_call = isinstance(parent, ast.Call | ast.ClassDef | ast.Attribute)
        return is_call and callee_name(parent) not in names


def _statement(function: Function) -> tuple[Document, ast.stmt]:
    return find_statement(Site(function.scope.file, function.statement, function.node))


def _definition(function: Function) -> QualifiedName:
    document, statement = _statement(function)
    around = reversed([statement, *document.ancestors(statement)])
    names = (each.name for each in around if isinstance(each, (*FUNCTIONS, ast.ClassDef)))
    return document.source.path, ".".join(names)


def _is_member(document: Document, node: ast.expr) -> bool:
    """Whether it is taken from something that was imported."""
    while isinstance(node, ast.Attribute):
        node = node.value
    binders = document.binders(node.id, node) if isinstance(node, ast.Name) else []
    return any(isinstance(binder, ast.alias) for binder in binders)


def _may_call(document: Document, node: ast.expr) -> bool:
    """Whether an object is used in a way that runs one of its special methods."""
    parent = document.parent(node)
    is_callee = isinstance(parent, ast.Call) and parent.func is node
    return is_callee or isinstance(parent, ast.withitem | ast.For | ast.Subscript)


@once_per_file
def _aliases(document: Document) -> list[ast.alias]:
    return [node for node in document.nodes if isinstance(node, ast.alias)]


@once_per_file
def _loads(document: Document) -> dict[str, list[ast.expr]]:
    """The names and attributes that are read, by their last word."""
    found: dict[str, list[ast.expr]] = {}
    for node in document.nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            word = node.id if isinstance(node, ast.Name) else node.attr
            found.setdefault(word, []).append(node)
    return found
