"""The language server: diagnostics as one types, quick fixes, and a rule's page on hover."""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from xlalint._version import VERSION
from xlalint.cli.documents import count_lines_as_editors_do
from xlalint.cli.editor import EditorLinter, Marker, OpenFile
from xlalint.report import pages as manual
from xlalint.source.discovery import absolute
from xlalint.source.text import is_notebook

_PAUSE_SECONDS = 0.2  # in typing, before the open files are linted again
_STACK_BYTES = 64 * 2**20  # the parser and the analysis recurse deeply


def serve() -> None:
    """Speak the protocol on standard input and output, until the editor says to exit."""
    threading.stack_size(_STACK_BYTES)
    server = LanguageServer("xlalint", VERSION)
    session = _Session(server)

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: lsp.DidOpenTextDocumentParams) -> None:
        count_lines_as_editors_do(server.workspace)
        session.touch(params.text_document.uri)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: lsp.DidChangeTextDocumentParams) -> None:
        session.touch(params.text_document.uri)

    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: lsp.DidSaveTextDocumentParams) -> None:
        session.touch(params.text_document.uri)  # it may be the settings or the baseline

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: lsp.DidCloseTextDocumentParams) -> None:
        session.close(params.text_document.uri)

    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    async def hover(params: lsp.HoverParams) -> lsp.Hover | None:
        place = lsp.Range(params.position, params.position)
        for marker in await session.markers_at(params.text_document.uri, place):
            page = manual.explain(str(marker.diagnostic.code))
            return lsp.Hover(
                lsp.MarkupContent(lsp.MarkupKind.Markdown, page), marker.diagnostic.range
            )
        return None

    quick_fixes = lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])

    @server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)
    async def code_actions(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        markers = await session.markers_at(params.text_document.uri, params.range)
        return [marker.quick_fix for marker in markers if marker.quick_fix]

    try:
        server.start_io()
    finally:
        session.abandon()


class _Session:
    """Lints on a thread of its own, so that the next edit is heard, and can end that work."""

    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._linter = EditorLinter()
        self._thread = ThreadPoolExecutor(1)
        self._markers: dict[str, list[Marker]] = {}
        self._touched: set[str] = set()  # since their diagnostics were last sent
        self._failures: set[str] = set()
        self._task: asyncio.Task[None] | None = None
        self._is_stale = threading.Event()

    def touch(self, uri: str) -> None:
        self._touched.add(uri)
        self.abandon()
        if self._task:
            self._task.cancel()
        self._is_stale = threading.Event()
        self._task = asyncio.create_task(self._lint_after_pause(self._is_stale))

    def close(self, uri: str) -> None:
        self._markers.pop(uri, None)
        self._send(uri, [])
        self.touch(uri)

    def abandon(self) -> None:
        self._is_stale.set()

    async def markers_at(self, uri: str, place: lsp.Range) -> list[Marker]:
        # An edit that was made for older text would land in the wrong place.
        while self._task and not self._task.done():
            await asyncio.wait([self._task])
        ranges = ((one, one.diagnostic.range) for one in self._markers.get(uri, ()))
        return [one for one, at in ranges if at.start <= place.end and place.start <= at.end]

    async def _lint_after_pause(self, is_stale: threading.Event) -> None:
        """One file's edit can change another's findings, so each is asked for, the edited first."""
        await asyncio.sleep(_PAUSE_SECONDS)
        files, run = self._open_files(), asyncio.get_running_loop().run_in_executor
        codec = self._server.workspace.position_codec
        await run(self._thread, self._linter.begin, files, codec, is_stale)
        for path, file in sorted(files.items(), key=lambda pair: pair[1].uri not in self._touched):
            markers, failures = await run(self._thread, self._linter.lint, path)
            if file.uri in self._touched or markers != self._markers.get(file.uri):
                self._touched.discard(file.uri)
                self._markers[file.uri] = markers
                self._send(file.uri, [marker.diagnostic for marker in markers])
            for failure in set(failures) - self._failures:
                self._failures.add(failure)
                message = lsp.ShowMessageParams(lsp.MessageType.Error, f"xlalint: {failure}")
                self._server.window_show_message(message)

    def _open_files(self) -> dict[Path, OpenFile]:
        files = {}
        for document in self._server.workspace.text_documents.values():
            path = absolute(to_fs_path(document.uri) or "untitled.py")
            if document.language_id in ("python", "", None) and not is_notebook(path):
                files[path] = OpenFile(document.uri, document.source)
        return files

    def _send(self, uri: str, diagnostics: list[lsp.Diagnostic]) -> None:
        params = lsp.PublishDiagnosticsParams(uri, diagnostics)
        self._server.text_document_publish_diagnostics(params)
