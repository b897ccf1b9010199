"""The language server, through pygls's own client over standard input and output."""

import asyncio
import random
import sys

import pytest
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient
from pygls.workspace import TextDocument

from tests.analysis.edits import PROJECTS, edit_at_random
from tests.analysis.marks import Case
from tests.support import BAD_TIMER, SET_UP, STOP, STOP_ROW, WAIT

# An astral character is two units to an editor, and one to Python.
PREFIX = "_ = '\N{ALARM CLOCK}\U0001f600'; "


class Editor:
    def __init__(self, path):
        self.uri = path.as_uri()
        self.id = lsp.TextDocumentIdentifier(self.uri)
        self.client = LanguageClient("test", "1")
        self.published = asyncio.Queue()
        self.messages = asyncio.Queue()
        self.shown = {}

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.shown[params.uri] = list(params.diagnostics)
            self.published.put_nowait(list(params.diagnostics))

        @self.client.feature(lsp.WINDOW_SHOW_MESSAGE)
        def shown(params):
            self.messages.put_nowait(params.message)

    async def open(self, text):
        item = lsp.TextDocumentItem(self.uri, "python", 1, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        return await self.published.get()

    def type(self, path, text):
        """Opens the file, or replaces its text, and does not wait."""
        uri = path.as_uri()
        if uri not in self.shown:
            self.shown[uri] = None
            item = lsp.TextDocumentItem(uri, "python", 1, text)
            self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        else:
            document = lsp.VersionedTextDocumentIdentifier(version=2, uri=uri)
            changes = [lsp.TextDocumentContentChangeWholeDocument(text)]
            self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, changes))

    async def settle(self):
        """A hover is answered once every open file has been linted."""
        await self.client.text_document_hover_async(lsp.HoverParams(self.id, lsp.Position(0, 0)))

    def sees(self, path):
        return [(one.code, one.range.start.line + 1) for one in self.shown[path.as_uri()]]

    async def change(self, text, place=None):
        document = lsp.VersionedTextDocumentIdentifier(version=2, uri=self.uri)
        changes = [
            lsp.TextDocumentContentChangePartial(place, text)
            if place
            else lsp.TextDocumentContentChangeWholeDocument(text)
        ]
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, changes))
        return await self.published.get()


def edit(path, scenario):
    async def session():
        editor = Editor(path)
        await editor.client.start_io(sys.executable, "-m", "xlalint", "--server")
        try:
            await editor.client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
            editor.client.initialized(lsp.InitializedParams())
            await asyncio.wait_for(scenario(editor), 60)
        finally:
            await editor.client.shutdown_async(None)
            editor.client.exit(None)
            await editor.client.stop()

    asyncio.run(session())


def test_diagnostics_hover_and_quick_fix(workspace):
    async def scenario(editor):
        (diagnostic,) = await editor.open(BAD_TIMER)
        assert (diagnostic.code, diagnostic.range.start.line) == ("XLA101", STOP_ROW - 1)
        assert {each.location.uri for each in diagnostic.related_information} == {editor.uri}

        where = lsp.HoverParams(editor.id, diagnostic.range.start)
        hover = await editor.client.text_document_hover_async(where)
        assert "## Why it matters" in hover.contents.value

        request = lsp.CodeActionParams(editor.id, diagnostic.range, lsp.CodeActionContext([]))
        (action,) = await editor.client.text_document_code_action_async(request)
        document = TextDocument(editor.uri, BAD_TIMER)
        changes = action.edit.changes[editor.uri]
        for each in sorted(changes, key=lambda each: each.range.start, reverse=True):
            document.apply_change(lsp.TextDocumentContentChangePartial(each.range, each.new_text))
        assert await editor.change(document.source) == []

        (moved,) = await editor.change(BAD_TIMER.replace(STOP, PREFIX + STOP))
        assert moved.range.start.character == diagnostic.range.start.character + len(PREFIX) + 1
        assert [each.code for each in await editor.change("def f(:")] == ["XLA002"]

        editor.client.text_document_did_close(lsp.DidCloseTextDocumentParams(editor.id))
        assert await editor.published.get() == []

    edit(workspace.write("a b.py", "saved = 'not what the editor holds'\n"), scenario)


def test_only_the_protocols_line_ends_count_in_an_edit(workspace):
    async def scenario(editor):
        heading = "\f\r\n# \v \x1c \x1d \x1e \x85 \u2028 \u2029\r"
        (diagnostic,) = await editor.open(heading + BAD_TIMER)
        assert diagnostic.range.start.line == STOP_ROW + 1
        before_stop = lsp.Position(STOP_ROW + 1, 0)
        assert await editor.change(WAIT, lsp.Range(before_stop, before_stop)) == []
        inserted = lsp.Range(before_stop, lsp.Position(STOP_ROW + 3, 0))
        assert await editor.change("", inserted) == [diagnostic]

    edit(workspace.root / "a b.py", scenario)


def test_bad_settings_are_shown(workspace):
    async def scenario(editor):
        assert await editor.open(BAD_TIMER) == []
        assert "`selct`" in await editor.messages.get()

    workspace.write("xlalint.toml", "selct = []")
    edit(workspace.root / "new.py", scenario)


def test_a_burst_of_typing_is_linted_once(workspace):
    async def scenario(editor):
        for length in range(1, len(BAD_TIMER) + 1, 10):
            editor.type(path, BAD_TIMER[:length])
        editor.type(path, BAD_TIMER)
        await editor.settle()
        assert editor.sees(path) == [("XLA101", STOP_ROW)]
        assert editor.published.qsize() == 1

    path = workspace.root / "a.py"
    edit(path, scenario)


def test_an_edit_is_sent_to_the_files_that_it_changes_and_no_others(workspace):
    async def scenario(editor):
        for path in (helpers, user, other):
            editor.type(path, path.read_text())
        await editor.settle()
        assert editor.sees(helpers) == []
        editor.type(user, user.read_text() + "helpers.mean(x @ x)\n")
        await editor.settle()
        assert editor.sees(helpers) == [("XLA202", 2)]
        assert editor.published.qsize() == 3 + 2

    helpers = workspace.write("helpers.py", "def mean(t):\n    return t.mean().item()\n")
    user = workspace.write("user.py", SET_UP + "import helpers\n")
    other = workspace.write("other.py", BAD_TIMER)
    edit(user, scenario)


@pytest.mark.parametrize("project", PROJECTS[:3], ids=lambda path: path.stem)
def test_the_server_equals_the_command_after_random_edits(workspace, project):
    async def scenario(editor):
        for _ in range(8):
            edit_at_random(workspace.root, case.files, chance)
            for path in opened:
                path.touch()
                editor.type(path, path.read_text())
            await editor.settle()
            found = workspace.found("--no-cache")
            for path in opened:
                name = path.relative_to(workspace.root).as_posix()
                assert editor.sees(path) == [(code, row) for at, row, code in found if at == name]

    case, chance = Case.read(project), random.Random(0)
    case.write(workspace.root)
    # The first file stays closed, so its edits are only on disk.
    opened = [workspace.root / name for name in sorted(case.files) if name.endswith(".py")][1:]
    edit(opened[0], scenario)
