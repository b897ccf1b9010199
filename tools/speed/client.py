"""Drive `xlalint --server` over standard input and output, as an editor does."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from speed.projects import NewLine

_ANSWER_SECONDS = 300
_QUIET_SECONDS = 0.6  # longer than the pause in typing that the server waits for


@contextlib.contextmanager
def editor_in(project: Path) -> Iterator[Editor]:
    command = [sys.executable, "-m", "xlalint", "--server"]
    server = subprocess.Popen(command, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        yield Editor(server, project)
    finally:
        server.kill()
        server.wait()


class Editor:
    """Each of its actions returns once the server has answered, and has gone quiet."""

    def __init__(self, server: subprocess.Popen[bytes], project: Path) -> None:
        assert server.stdin and server.stdout
        self._pid, self._requests, self._answers = server.pid, server.stdin, server.stdout
        self._messages: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._versions = itertools.count(1)
        threading.Thread(target=self._listen, daemon=True).start()
        start = {"processId": None, "rootUri": project.as_uri(), "capabilities": {}}
        self._send("initialize", start, id=1)
        while self._receive().get("id") != 1:
            pass
        self._send("initialized", {})

    def open(self, path: Path) -> None:
        document = {**self._named(path), "languageId": "python", "text": path.read_text()}
        self._send("textDocument/didOpen", {"textDocument": document})
        self._wait_for(path)

    def insert(self, path: Path, line: NewLine) -> None:
        at = {"line": line.index, "character": 0}
        change = {"range": {"start": at, "end": at}, "text": f"{line.text}\n"}
        parameters = {"textDocument": self._named(path), "contentChanges": [change]}
        self._send("textDocument/didChange", parameters)
        self._wait_for(path)

    def server_seconds(self) -> float:
        """Of CPU so far, with those of its children that have ended."""
        fields = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def _named(self, path: Path) -> dict[str, object]:
        return {"uri": path.as_uri(), "version": next(self._versions)}

    def _wait_for(self, path: Path) -> None:
        wanted = ("textDocument/publishDiagnostics", path.as_uri())
        message: dict[str, Any] = {}
        while (message.get("method"), message.get("params", {}).get("uri")) != wanted:
            message = self._receive()
        # What it then does for other files is part of the cost, and the next edit would cut it off.
        spent = None
        while spent != (spent := self.server_seconds()):
            time.sleep(_QUIET_SECONDS)
        while not self._messages.empty():
            self._receive()

    def _send(self, method: str, parameters: object, **more: object) -> None:
        message = {"jsonrpc": "2.0", "method": method, "params": parameters, **more}
        body = json.dumps(message).encode()
        self._requests.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._requests.flush()

    def _receive(self) -> dict[str, Any]:
        try:
            message = self._messages.get(timeout=_ANSWER_SECONDS)
        except queue.Empty:
            sys.exit(f"the server gave no answer in {_ANSWER_SECONDS} seconds")
        if message is None:
            sys.exit("the server ended")
        if message.get("method") == "window/showMessage":  # a lint that failed is no measurement
            sys.exit(message["params"]["message"])
        return message

    def _listen(self) -> None:
        length = 0
        for header in self._answers:
            name, _, value = header.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
            elif not header.strip():
                self._messages.put(json.loads(self._answers.read(length)))
        self._messages.put(None)
