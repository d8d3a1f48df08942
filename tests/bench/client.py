"""A direct language server client: the transport that the baselines share. It never sleeps."""

import contextlib
import json
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, ClassVar, Self

from bench.options import Json
from bench.sandbox import Sandbox

TIMEOUT = 600
_ASK_AGAIN = {-32800, -32801, -32802}
_LANGUAGE_IDS = {".py": "python", ".ts": "typescript", ".rs": "rust", ".h": "c"}


class ResponseError(RuntimeError):
    pass


def _read_message(stream: IO[bytes]) -> Json:
    length = 0
    while (line := stream.readline()).strip():
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length":
            length = int(value)
    body = stream.read(length)
    return json.loads(body) if length and len(body) == length else None


class Client:
    command: ClassVar[tuple[str, ...]]
    pulls: ClassVar[bool] = False
    options: ClassVar[Json] = {}
    # The seconds between edits. Most servers have no work left once they have answered.
    pause: ClassVar[float] = 0.2

    def __init__(self, sandbox: Sandbox) -> None:
        self.root = sandbox.root
        self.versions: dict[str, int] = {}
        self._state = threading.Condition()
        self._write_lock = threading.Lock()
        self._responses: dict[int, Json] = {}
        self._exited = False
        self._last_id = 0
        self._process = subprocess.Popen(
            [word.format(folder=sandbox.folder) for word in self.command],
            cwd=self.root,
            env=sandbox.env | {"CARGO_TARGET_DIR": str(sandbox.folder / "server-target")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=self._read_loop, daemon=True).start()

    def __enter__(self) -> Self:
        text_document: Json = {"publishDiagnostics": {"versionSupport": True}}
        if self.pulls:
            # Pyright keeps pushing unless this is dynamic.
            text_document["diagnostic"] = {"dynamicRegistration": True}
        capabilities = {
            "textDocument": text_document,
            "window": {"workDoneProgress": True},
            "workspace": {
                "configuration": bool(self.settings()),
                "workspaceFolders": True,
                "didChangeWatchedFiles": {"dynamicRegistration": True},
            },
            "experimental": {"serverStatusNotification": True},
        }
        self.request(
            "initialize",
            {
                "processId": os.getpid(),
                "rootUri": self.root.as_uri(),
                "workspaceFolders": [{"uri": self.root.as_uri(), "name": self.root.name}],
                "initializationOptions": self.initialization_options(),
                "capabilities": capabilities,
            },
        )
        self.notify("initialized", {})
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def initialization_options(self) -> Json:
        return self.options

    def settings(self) -> Json:
        return {}

    def on_notification(self, method: str, params: Json) -> None:
        """Called on the reader's thread, with the state locked."""

    def check(self, files: Sequence[str]) -> None:
        """Returns once the server's diagnostics of these files are final."""
        raise NotImplementedError

    def document(self, file: str) -> Json:
        return {"uri": (self.root / file).as_uri()}

    def send_text(self, file: str, text: str) -> None:
        version = self.versions[file] = self.versions.get(file, 0) + 1
        document = {**self.document(file), "version": version}
        if version == 1:
            suffix = Path(file).suffix
            document |= {"languageId": _LANGUAGE_IDS.get(suffix, suffix[1:]), "text": text}
            self.notify("textDocument/didOpen", {"textDocument": document})
        else:
            # With `wantDiagnostics`, clangd skips its debounce.
            change = {"contentChanges": [{"text": text}], "wantDiagnostics": True}
            self.notify("textDocument/didChange", {"textDocument": document, **change})

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: Json) -> Json:
        return self.request_all(method, [params])[0]

    def request_all(self, method: str, batch: Sequence[Json]) -> list[Json]:
        """Sends all the requests at once, and again those that the server cancels."""
        keys = range(self._last_id + 1, self._last_id + 1 + len(batch))
        self._last_id += len(batch)
        for key, params in zip(keys, batch, strict=True):
            self._send({"id": key, "method": method, "params": params})
        return [self._result(key, method, params) for key, params in zip(keys, batch, strict=True)]

    def wait(self, done: Callable[[], bool], what: str) -> None:
        with self._state:
            self._state.wait_for(lambda: done() or self._exited, TIMEOUT)
            if not done():
                raise RuntimeError(f"{self.command[0]} exited or timed out before {what}")

    def _result(self, key: int, method: str, params: Json) -> Json:
        self.wait(lambda: key in self._responses, method)
        response = self._responses.pop(key)
        if "error" not in response:
            return response.get("result")
        if response["error"]["code"] in _ASK_AGAIN:
            return self.request(method, params)
        raise ResponseError(f"{method}: {response['error']['message']}")

    def _send(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        assert self._process.stdin is not None
        with self._write_lock:
            self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self._process.stdin.flush()

    def _read_loop(self) -> None:
        assert self._process.stdout is not None
        while (message := _read_message(self._process.stdout)) is not None:
            if "method" in message and "id" in message:
                # A reader that blocked on a full pipe would deadlock.
                threading.Thread(target=self._answer, args=(message,), daemon=True).start()
                continue
            with self._state:
                if "method" in message:
                    self.on_notification(message["method"], message.get("params"))
                else:
                    self._responses[message["id"]] = message
                self._state.notify_all()
        with self._state:
            self._exited = True
            self._state.notify_all()

    def _answer(self, request: Json) -> None:
        result = None
        if request["method"] == "workspace/configuration":
            result = [self._setting(it.get("section") or "") for it in request["params"]["items"]]
        with contextlib.suppress(OSError):
            self._send({"id": request["id"], "result": result})

    def _setting(self, section: str) -> Json:
        value = self.settings()
        for key in filter(None, section.split(".")):
            value = value.get(key) if isinstance(value, dict) else None
        return value
