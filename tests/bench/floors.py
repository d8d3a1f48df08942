"""For each server, the least work that gets final diagnostics: the floor under any hook."""

import contextlib
from collections.abc import Sequence
from typing import ClassVar

from bench.client import Client, ResponseError
from bench.options import PAUSE, Json
from bench.sandbox import Sandbox


class _Pulling(Client):
    pulls = True

    def check(self, files: Sequence[str]) -> None:
        batch = [{"textDocument": self.document(file)} for file in files]
        answers = self.request_all("textDocument/diagnostic", batch)
        assert all(answer["kind"] == "full" for answer in answers)


class Pyright(_Pulling):
    command = ("pyright-langserver", "--stdio")

    def settings(self) -> Json:
        python = str(self.root / ".venv/bin/python")
        return {"python": {"analysis": {"diagnosticMode": "workspace"}, "pythonPath": python}}


class Ty(_Pulling):
    command = ("ty", "server")

    def settings(self) -> Json:
        return {"ty": {"diagnosticMode": "workspace"}}


class TypeScript(Client):
    command = ("typescript-language-server", "--stdio")
    # It soon checks all open files again by itself, and an edit would wait behind that.
    pause = PAUSE
    options: ClassVar[Json] = {
        "disableAutomaticTypingAcquisition": True,
        "tsserver": {"useSyntaxServer": "never", "useClientFileWatcher": True},
    }

    def check(self, files: Sequence[str]) -> None:
        batch = [
            {"command": "typescript.tsserverRequest", "arguments": [kind, {"file": str(path)}]}
            for path in (self.root / file for file in files)
            for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync")
        ]
        self.request_all("workspace/executeCommand", batch)


class Gopls(Client):
    command = ("gopls",)

    def check(self, files: Sequence[str]) -> None:
        arguments = [{"Files": [self.document(file)["uri"] for file in files]}]
        command = {"command": "gopls.diagnose_files", "arguments": arguments}
        self.request("workspace/executeCommand", command)


class RustAnalyzer(Client):
    """One `cargo check`, started by this client. No edit here makes the workspace reload."""

    command = ("rust-analyzer",)
    pulls = True
    options: ClassVar[Json] = {"checkOnSave": False, "cachePriming": {"enable": False}}
    _quiescent = False
    _checks_ended = 0

    def on_notification(self, method: str, params: Json) -> None:
        if method == "experimental/serverStatus":
            self._quiescent = params["quiescent"]
        elif method == "$/progress" and "flycheck" in str(params["token"]):
            self._checks_ended += params["value"]["kind"] == "end"

    def check(self, files: Sequence[str]) -> None:
        self.wait(lambda: self._quiescent, "the workspace was loaded")
        ended = self._checks_ended
        self.notify("rust-analyzer/runFlycheck", {"textDocument": None})
        self.wait(lambda: self._checks_ended > ended, "cargo check ended")
        # The last pushes come before the answer to any request, even an unknown one.
        with contextlib.suppress(ResponseError):
            self.request("bench/ping", {})


class Clangd(Client):
    """The push that carries the new version. That is final while no header changes."""

    command = ("clangd", "--background-index=false", "--use-dirty-headers", "--log=error")

    def __init__(self, sandbox: Sandbox) -> None:
        self._pushed: dict[str, int | None] = {}
        super().__init__(sandbox)

    def on_notification(self, method: str, params: Json) -> None:
        if method == "textDocument/publishDiagnostics":
            self._pushed[params["uri"]] = params.get("version")

    def check(self, files: Sequence[str]) -> None:
        wanted = {self.document(file)["uri"]: self.versions[file] for file in files}
        self.wait(lambda: wanted.items() <= self._pushed.items(), "its diagnostics")


class Vue(TypeScript):
    def initialization_options(self) -> Json:
        plugin = {"name": "@vue/typescript-plugin", "location": str(self.root)}
        return self.options | {"plugins": [{**plugin, "languages": ["vue"]}]}


class Svelte(_Pulling):
    command = ("svelteserver", "--stdio")


class Jdtls(Client):
    """Has each file compiled at once, which skips the server's debounce."""

    command = (
        *("jdtls", "-data", "{folder}/data", "-configuration", "{folder}/configuration"),
        "--jvm-arg=-Duser.home={folder}/home",
    )
    options: ClassVar[Json] = {
        "settings": {
            "java": {
                "autobuild": {"enabled": False},
                "import": {"maven": {"offline": {"enabled": True}}},
            }
        }
    }
    _is_ready = False

    def on_notification(self, method: str, params: Json) -> None:
        self._is_ready |= method == "language/status" and params["type"] == "ServiceReady"

    def check(self, files: Sequence[str]) -> None:
        self.wait(lambda: self._is_ready, "the project was imported")
        for file in files:
            arguments = [self.document(file)["uri"], "thisFile", False, True]
            command = {"command": "java.project.refreshDiagnostics", "arguments": arguments}
            self.request("workspace/executeCommand", command)


FLOORS: dict[str, type[Client]] = {
    "python": Pyright,
    "typescript": TypeScript,
    "go": Gopls,
    "rust": RustAnalyzer,
    "c": Clangd,
    "java": Jdtls,
    "vue": Vue,
    "svelte": Svelte,
}
