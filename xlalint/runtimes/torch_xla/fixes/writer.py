"""Write calls to torch_xla as the file would, with the imports and the guard that they need."""

from __future__ import annotations

import ast
from itertools import islice

from xlalint.analysis.facts import Inside
from xlalint.findings import Edit
from xlalint.fix import flow
from xlalint.fix.edits import Code, indent_unit, insert_after
from xlalint.fix.imports import ImportedName, import_at_top
from xlalint.fix.nodes import callee_name
from xlalint.fix.points import Point, call_sites
from xlalint.fix.refusal import NoFix
from xlalint.fix.writer import CallWriter
from xlalint.runtimes.torch_xla import wording
from xlalint.runtimes.torch_xla.fixes import guards
from xlalint.runtimes.torch_xla.fixes.bindings import usable_imports
from xlalint.runtimes.torch_xla.fixes.imports import (
    imported_as,
    own_style,
    xla_imports,
)
from xlalint.runtimes.torch_xla.table import OLD_PACKAGE, PACKAGE
from xlalint.runtimes.torch_xla.wording import IS_LOADED, MARK_STEP, SYNC, WAIT, XLA_MODEL


class XlaWriter(CallWriter):
    """Spell each call, then ask for the `code`."""

    def __init__(self, point: Point, *, beside_call: bool = False) -> None:
        """`beside_call` says that the point's statement calls torch_xla, so no guard is needed."""
        super().__init__(point)
        self._document = point.document
        if OLD_PACKAGE in point.document.source.text:
            raise NoFix(f"this file is written for `{OLD_PACKAGE}`, whose calls are not today's")
        self._needs: list[Edit] = []
        self._local_imports: list[str] = []
        is_running = beside_call or guards.runtime_is_running(point)
        self._guard = None if is_running else self._choose_guard()
        self._imports = usable_imports(point, self._guard)

    def barrier(self, *, wait: bool = False) -> str:
        in_span = self._may_be_in_span()
        options = [wording.WAITING_ARGUMENT] * wait + [wording.SCOPE_KEEPING_ARGUMENT] * in_span
        function = MARK_STEP if in_span else self.barrier_function()
        return f"{self.name(function)}({', '.join(options)})"

    def wait(self) -> str:
        """With no argument it also waits for the ranks in other threads, which can deadlock."""
        program = self.point.program
        if not program.has_several_ranks:
            return f"{self.name(WAIT)}()"
        if program.mentions(wording.SPMD):  # there, naming a device waits for nothing
            callers = (node for one in self.point.moments for _, node in call_sites(one.place))
            if any(callee_name(node) in wording.KNOWN_CALLS.launchers for node in callers):
                self.doubts.append("the wait that SPMD needs can deadlock ranks in threads")
            return f"{self.name(WAIT)}()"
        device = self.name(wording.OWN_DEVICE[self.barrier_function()])
        return f"{self.name(WAIT)}({self.name(wording.REAL_DEVICES)}([{device}()]))"

    def launch_and_wait(self) -> Code:
        return self.code(self.barrier(wait=True), self.wait())

    def launch_and_wait_in_string(self, *, sees_globals: bool) -> tuple[list[Edit], str]:
        if self._guard:
            raise NoFix("a string of code cannot test which device it runs on")
        document = self._document
        scopes = {document.scope(each.statement) for each in xla_imports(document)}
        if sees_globals and scopes <= {document.tree}:
            code = self.launch_and_wait()
            return list(code.needs), code.on_one_line()
        alias = wording.XLA_MODEL_PRIVATE_ALIAS
        self._imports = [ImportedName(alias, XLA_MODEL, self.point.statement)]
        return [], f"import {XLA_MODEL} as {alias}; {self.barrier(wait=True)}; {self.wait()}"

    def is_written_in(self, text: str) -> bool:
        return bool(wording.LAUNCH_AND_WAIT.search(text))

    def name(self, target: str) -> str:
        """The shortest spelling of a function of torch_xla."""
        nearest = self._nearest(target)
        if nearest is None or (target.startswith(XLA_MODEL) and self._should_import(nearest)):
            return f"{self._import_xla_model()}{target.removeprefix(XLA_MODEL)}"
        return nearest.name + target.removeprefix(nearest.target)

    def code(self, *statements: str) -> Code:
        if self._guard == IS_LOADED:
            self._import_sys()
        needs, imports = dict.fromkeys(self._needs), dict.fromkeys(self._local_imports)
        barriers = wording.KNOWN_CALLS.barriers
        return Code(statements, self._guard, tuple(needs), tuple(imports), barriers=barriers)

    def barrier_function(self) -> str:
        has_package = any(each.target == PACKAGE for each in self._imports)
        needs_package = self.point.program.has_several_ranks  # for its `device`
        has_sync = has_package or (not needs_package and self._nearest(SYNC))
        return SYNC if has_sync and own_style(self._document) is not wording.CLASSIC else MARK_STEP

    def _nearest(self, target: str) -> ImportedName | None:
        prefixes = [each for each in self._imports if f"{target}.".startswith(f"{each.target}.")]
        return max(prefixes, key=lambda each: len(each.target), default=None)

    def _may_be_in_span(self) -> bool:
        in_span = any(Inside.SPAN in moment.place.inside for moment in self.point.moments)
        return in_span or bool(self.point.program.history.loose_spans)

    def _choose_guard(self) -> str | None:
        document, at = self._document, self.point.statement
        # Under the test that an earlier fix has put an import under, that import can be used.
        assigned_at = (document.parent(each.statement) for each in xla_imports(document))
        conditions = (home.test for home in assigned_at if isinstance(home, ast.If))
        earlier = [document.text(one) for one in conditions if guards.is_device_test(one)]
        tests = dict(islice(guards.device_tests(self.point), None if earlier else 1))
        for test in earlier:
            if test in tests and len(document.binders(tests[test], at)) == 1:
                return test
        if tests:
            return next(iter(tests))
        self.doubts.append("it may also run where the XLA runtime has not started")
        is_imported = any(
            flow.always_runs(document, each.statement) for each in usable_imports(self.point, None)
        )
        return None if is_imported else IS_LOADED

    def _should_import(self, nearest: ImportedName) -> bool:
        """Rather than write `torch_xla.core.xla_model` in full."""
        document = self._document
        if nearest.target != PACKAGE:
            return False
        in_full = f"{nearest.name}{XLA_MODEL.removeprefix(PACKAGE)}"
        is_known = in_full in document.source.text or any(
            each.target == XLA_MODEL for each in xla_imports(document)
        )
        return not is_known and not document.star_imports and self._anchor() is not None

    def _anchor(self) -> ast.stmt | None:
        """An import that has surely run, and not only one of several that bind its name."""
        for each in self._imports:
            is_only = [one.name for one in xla_imports(self._document)].count(each.name) == 1
            if is_only or flow.always_runs(self._document, each.statement):
                return each.statement
        return None

    def _import_xla_model(self) -> str:
        document, point = self._document, self.point
        is_assumed = any(moment.earliest.device.assumed for moment in point.moments)
        beside = self._anchor()
        at_top = beside is None and is_assumed and not xla_imports(document)
        scope = document.tree if at_top else document.scope(beside or point.statement)
        alias = self._alias(scope)
        line = f"import {XLA_MODEL} as {alias}"
        if scope is document.tree and document.star_imports:
            self.doubts.append(f"`{alias}` may hide a name from `import *`")
        if beside:
            self._needs += insert_after(document, beside, Code([line]))
        elif at_top:
            unit = indent_unit(document)
            lines = ["try:", unit + line, "except ImportError:", f"{unit}pass"]
            self._needs += import_at_top(document, lines)
        else:
            self._local_imports.append(line)
        return alias

    def _alias(self, scope: ast.AST) -> str:
        """A name that means nothing else in the scope, nor at the point."""
        document = self._document
        for alias in (wording.XLA_MODEL_ALIAS, wording.XLA_MODEL_SPARE_ALIAS):
            uses = [one for one in document.names.get(alias, ()) if document.is_within(one, scope)]
            binders = document.binders(alias, self.point.statement)
            owner = document.owner(alias, self.point.statement)
            if binders and document.is_within(owner, scope):
                is_ours = all(imported_as(document, each) == XLA_MODEL for each in binders)
                if is_ours and owner is scope:
                    return alias
            elif not any(document.is_within(scope, document.owner(alias, each)) for each in uses):
                return alias
        return document.fresh_name(wording.XLA_MODEL_SPARE_ALIAS)

    def _import_sys(self) -> None:
        document, at = self._document, self.point.statement
        binders = document.binders("sys", at)
        is_global = document.owner("sys", at) is document.tree
        if not is_global or not all(isinstance(binder, ast.alias) for binder in binders):
            raise NoFix("no test for the XLA device can be written here")
        statements = (document.statement(binder) for binder in binders)
        if not any(flow.always_runs(document, s) and s.lineno < at.lineno for s in statements):
            self._needs += import_at_top(document, ["import sys"], first=True)
