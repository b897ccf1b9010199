"""Show that a test or a loop goes the same way on every rank. What is not shown may differ."""

from __future__ import annotations

import ast
import builtins

from xlalint.analysis.facts import Place
from xlalint.analysis.state.values import Function
from xlalint.fix import flow
from xlalint.fix.document import Document, document_of, find, find_statement
from xlalint.fix.nodes import FUNCTIONS, LOOPS, Node, callee_name, own_nodes
from xlalint.fix.points import Point
from xlalint.fix.safety.deciders import deciders
from xlalint.models import guesses
from xlalint.source.answers import once_per_file
from xlalint.source.tree import Site

_COMBINE = (
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Starred, ast.Slice),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict, ast.JoinedStr, ast.FormattedValue),
)
# Given arguments that are the same on every rank, these give a result that is too.
_SAME_ON_EVERY_RANK = frozenset(
    {"range", "len", "int", "float", "str", "bool", "min", "max", "abs", "round", "isinstance"}
    | {"list", "tuple", "sorted", "reversed", "enumerate", "zip", "islice", "count", "tqdm"}
    | {"trange", "getattr", "hasattr"}
)
_OPTION_PARSERS = frozenset({"parse_args", "parse_known_args"})
_MUTATORS = frozenset(
    {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}
)
_ANY_NAME = "*"
_MAX_ALIASES = 3
_DEVICE_KIND = ("type", "is_xla", "is_cuda")


class Uniformity:
    """For one chain of calls, which tells what the parameters are given."""

    def __init__(self, point: Point, place: Place) -> None:
        self._point = point
        self._program = point.program
        self._known = point.runtime.calls
        self._same_on_every_rank = _SAME_ON_EVERY_RANK | self._known.same_on_every_rank
        self._calls = {
            find_statement(Site(callee.scope.file, callee.statement, callee.node))[1]: call
            for call in place.calls
            if isinstance(callee := call.function, Function) and not callee.scope.file.is_sketch
        }
        self._answers: dict[ast.AST, bool] = {}

    def decides_alike(self, document: Document, node: ast.AST) -> bool:
        """Of an expression, a loop or a node that binds a name."""
        if node not in self._answers:
            self._answers[node] = True  # a counter depends on itself, and on nothing else
            before = set(self._answers)
            if not self._work_out(document, node):
                self._answers = {key: self._answers[key] for key in before}  # they relied on it
                self._answers[node] = False
        return self._answers[node]

    def picks_alike(self, document: Document, callee: ast.AST | None, depth: int = 0) -> bool:
        """Whether every rank gets its function or object from the same line."""
        if isinstance(callee, ast.Call | ast.Attribute):
            inner = callee.func if isinstance(callee, ast.Call) else callee.value
            stores = (
                _stores(document).get(callee.attr, []) if isinstance(callee, ast.Attribute) else []
            )
            return self.picks_alike(document, inner, depth) and self._bound_alike(
                document, stores, depth
            )
        if isinstance(callee, ast.Name):
            return self._bound_alike(document, document.binders(callee.id, callee), depth)
        if isinstance(callee, ast.IfExp):
            return self.decides_alike(document, callee.test)
        if isinstance(callee, ast.Subscript):
            return self.decides_alike(document, callee.slice)
        return not isinstance(callee, ast.BoolOp) or self._all(document, callee.values[:-1])

    def _bound_alike(self, document: Document, binders: list[ast.AST], depth: int) -> bool:
        return depth == _MAX_ALIASES or all(
            (len(binders) == 1 or self._all(document, deciders(document, document.statement(each))))
            and self.picks_alike(document, flow.assigned_value(document, each), depth + 1)
            for each in binders
            if not isinstance(each, ast.arg)
        )

    def _all(self, document: Document, nodes: list[ast.AST] | list[Node] | list[ast.expr]) -> bool:
        return all(self.decides_alike(document, node) for node in nodes)

    def _work_out(self, document: Document, node: ast.AST) -> bool:
        if isinstance(node, LOOPS):
            return self._loop(document, node)
        if isinstance(node, ast.arg):
            return self._argument(document, node)
        if isinstance(getattr(node, "ctx", None), ast.Store):
            assert isinstance(node, ast.expr)
            return self._assignment(document, node)
        if isinstance(node, ast.Name):
            binders = document.binders(node.id, node)
            if not binders:
                return _is_builtin(document, node.id)
            return node.id not in _mutated(document) and self._all(document, binders)
        if isinstance(node, ast.alias):
            return self._import(document, node)
        if isinstance(node, ast.Attribute | ast.Subscript):
            return self._part(document, node)
        if isinstance(node, ast.Call):
            return self._call(document, node)
        parts = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
        return isinstance(node, ast.Constant) or (
            isinstance(node, _COMBINE) and self._all(document, parts)
        )

    def _loop(self, document: Document, loop: ast.For | ast.AsyncFor | ast.While) -> bool:
        driver = loop.test if isinstance(loop, ast.While) else loop.iter
        if self.decides_alike(document, driver):
            return True
        # If each pass has a collective, a job whose ranks differ here hangs as it is.
        for node in own_nodes(loop):
            if isinstance(node, ast.Call) and callee_name(node) in self._known.collectives:
                tests = [each for each in deciders(document, node) if each is not loop]
                if self._all(document, [each for each in tests if document.is_within(each, loop)]):
                    return True
        return False

    def _assignment(self, document: Document, target: ast.expr) -> bool:
        statement = document.statement(target)
        scope = document.scope(target)
        is_local = isinstance(target, ast.Name) and target not in document.binders(
            target.id, document.tree.body[0]
        )
        if not (is_local or scope is document.tree or scope in self._calls):
            return False  # whether each rank calls that function is not known
        if not self._all(document, deciders(document, target)):
            return False
        if isinstance(statement, ast.For):
            is_count = callee_name(statement.iter) == "enumerate" and (
                isinstance(statement.target, ast.Tuple) and statement.target.elts[0] is target
            )
            sources = getattr(statement.iter, "args", [])[1:] if is_count else [statement.iter]
            return self._all(document, sources)
        value = flow.assigned_value(document, target) or getattr(statement, "value", None)
        if isinstance(value, ast.List | ast.Dict | ast.Set) and self._is_handed_on(
            document, target
        ):
            return False
        return value is not None and self.decides_alike(document, value)

    def _is_handed_on(self, document: Document, container: ast.expr) -> bool:
        """Whether a function that is not on the way here gets it, and so may change it."""
        harmless = self._same_on_every_rank | {
            "print",
            *(one.name for one in self._calls.values()),
        }
        return not _receivers(document).get(ast.unparse(container), set()) <= harmless

    def _argument(self, document: Document, parameter: ast.arg) -> bool:
        function = document.scope(parameter)
        if not isinstance(function, FUNCTIONS) or function not in self._calls:
            return False
        call = self._calls[function]
        if call.is_synthetic:
            return False
        names = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
        is_method = isinstance(document.parent(function), ast.ClassDef)
        is_static = any(ast.unparse(each) == "staticmethod" for each in function.decorator_list)
        caller, node = find(call.site)
        launchers = self._known.launchers if call.implicit else None
        given = _given(node, names[is_method and not is_static :], launchers=launchers)
        if given is None:
            return False
        if parameter.arg not in given:
            caller, given = document, {parameter.arg: _default(function.args, parameter)}
        argument = given[parameter.arg]
        return argument is not None and self.decides_alike(caller, argument)

    def _import(self, document: Document, alias: ast.alias) -> bool:
        """A part of the runtime, or a setting from another of the program's files."""
        module = getattr(document.statement(alias), "module", None)
        if (module or alias.name).partition(".")[0] == self._point.runtime.evidence.package:
            return True
        for path, file in self._program.files.items():
            if module and path.stem == module.rpartition(".")[2]:
                other = document_of(file)
                binders = other.binders(alias.name, other.tree.body[0]) if other.tree.body else []
                return bool(binders) and self._all(other, binders)
        return False

    def _part(self, document: Document, node: ast.Attribute | ast.Subscript) -> bool:
        if isinstance(node, ast.Attribute) and node.attr in _DEVICE_KIND:
            return True
        word = _word(node)
        if guesses.is_rank(self._point, word) or not self.decides_alike(document, node.value):
            return False
        if isinstance(node, ast.Subscript) and not self.decides_alike(document, node.slice):
            return False
        return all(
            self._all(other, [*_stores(other).get(word, ()), *_stores(other).get(_ANY_NAME, ())])
            for text in (word, "setattr", "__dict__")
            for other in self._program.documents_with(text)
        )

    def _call(self, document: Document, call: ast.Call) -> bool:
        name = callee_name(call)
        if name in _OPTION_PARSERS:
            return True
        arguments = [*call.args, *(each.value for each in call.keywords)]
        if name in ("tqdm", "trange") and isinstance(document.statement(call), ast.For):
            arguments = call.args  # the others only say how the bar looks
        if not self._all(document, arguments):
            return False
        binders = document.binders(name, call) if isinstance(call.func, ast.Name) else []
        if len(binders) == 1 and isinstance(binders[0], FUNCTIONS) and not arguments:
            returns = (each for each in own_nodes(binders[0]) if isinstance(each, ast.Return))
            return all(
                self._all(document, [*deciders(document, each), *filter(None, [each.value])])
                for each in returns
            )
        return name in self._same_on_every_rank


def _is_builtin(document: Document, name: str) -> bool:
    return hasattr(builtins, name) and (name.startswith("__") or not document.star_imports)


def _given(
    call: Node, names: list[str], *, launchers: frozenset[str] | None
) -> dict[str, ast.expr | None] | None:
    """The argument for each parameter, which is None for a rank. None if they are not known.

    `launchers` is given if the call is made by a library, of which only those are known.
    """
    if not isinstance(call, ast.Call):
        return None
    keywords = {each.arg: each.value for each in call.keywords}
    positional: list[ast.expr | None] = [*call.args]
    if launchers is not None:
        passed_on = keywords.get("args") or next(iter(call.args[1:]), ast.Tuple([]))
        if callee_name(call) not in launchers or not isinstance(passed_on, ast.Tuple):
            return None
        positional, keywords = [None, *passed_on.elts], {}
    if None in keywords or any(isinstance(each, ast.Starred) for each in positional):
        return None
    return {**dict(zip(names, positional, strict=False)), **{str(k): keywords[k] for k in keywords}}


def _default(parameters: ast.arguments, parameter: ast.arg) -> ast.expr | None:
    positional = reversed([*parameters.posonlyargs, *parameters.args])
    defaults = dict(zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True))
    return (defaults | dict(zip(positional, reversed(parameters.defaults), strict=False))).get(
        parameter
    )


def _word(node: ast.Attribute | ast.Subscript) -> str:
    """The attribute or the key. Empty for a key that is computed."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return str(node.slice.value) if isinstance(node.slice, ast.Constant) else ""


@once_per_file
def _stores(document: Document) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = {}
    for node in document.nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            found.setdefault(_word(node), []).append(node)
        elif isinstance(node, ast.Call) and callee_name(node) == "setattr" and node.args[1:]:
            name = node.args[1].value if isinstance(node.args[1], ast.Constant) else _ANY_NAME
            found.setdefault(str(name), []).append(node)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("__dict__.update"):
            found.setdefault(_ANY_NAME, []).append(node)
    return found


@once_per_file
def _receivers(document: Document) -> dict[str, set[str]]:
    """For the text of each positional argument, the names of the functions that are given it."""
    found: dict[str, set[str]] = {}
    for call in (node for node in document.nodes if isinstance(node, ast.Call)):
        for argument in call.args:
            found.setdefault(ast.unparse(argument), set()).add(callee_name(call))
    return found


@once_per_file
def _mutated(document: Document) -> set[str]:
    """The variables whose contents the file changes, other than under a constant key."""
    return {
        node.value.id
        for node in document.nodes
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.value, ast.Name)
        if _word(node) in _MUTATORS or (isinstance(node.ctx, ast.Store) and not _word(node))
    }
