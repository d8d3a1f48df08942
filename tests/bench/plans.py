"""Runs the commands of a project's plan as they stand, which is what a user would do without us."""

import json
import os
import resource
import subprocess
import time
from dataclasses import dataclass

from bench.options import Json
from bench.sandbox import Sandbox


@dataclass(frozen=True)
class Round:
    cpu_ms: float
    ms: float
    failed: set[str]


class PlanCommands:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.build = sandbox.folder / "plain-build"
        listing = json.loads(sandbox.must(sandbox.program, "plan", "--json").out)
        self.commands: list[Json] = listing["commands"]
        self.named = [it["step"] for it in listing["not_run"] if it["kind"] == "static"]
        # The resident memory of the largest single process so far.
        self.largest_bytes = 0

    def run(self) -> Round:
        """Every command runs, though an earlier one has failed, as CI's jobs do."""
        before, started = _children_cpu_ms(), time.perf_counter()
        failed = {it["command"] for it in self.commands if not self._passes(it)}
        return Round(_children_cpu_ms() - before, (time.perf_counter() - started) * 1000, failed)

    def _passes(self, command: Json) -> bool:
        root = self.sandbox.root
        folder = root / command["folder"]
        words = [it.replace("${workspace}", str(root)) for it in _compiling(command["words"])]
        own = [folder / "node_modules/.bin", root / "node_modules/.bin", root / ".venv/bin"]
        env = self.sandbox.env | {
            name: value.replace("${workspace}", str(root))
            for name, value in command["env"].items()
            if name not in ("GOPATH", "GOPROXY", "RUSTUP_TOOLCHAIN")
        }
        env["PATH"] = os.pathsep.join([*map(str, own), env["PATH"]])
        env["CARGO_TARGET_DIR"] = str(self.build)
        with open(self.sandbox.folder / "plain-output", "w+b") as output:
            try:
                process = subprocess.Popen(
                    words, cwd=folder, env=env, stdout=output, stderr=subprocess.DEVNULL
                )
            except FileNotFoundError:
                return False
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            lists_files = words[0] in ("gofmt", "goimports", "gofumpt") and output.tell() > 0
        self.largest_bytes = max(self.largest_bytes, usage.ru_maxrss * 1024)
        return status == 0 and not lists_files


def _compiling(words: list[str]) -> list[str]:
    """Of a test command only the compiling counts, and no command may change a source."""
    if words[:2] == ["go", "test"]:
        return ["go", "test", "-exec=true", *words[2:]]
    if words[:3] == ["go", "mod", "tidy"]:
        return [*words[:3], "-diff"]
    if words[:2] in (["cargo", "test"], ["cargo", "bench"]):
        own = words[: words.index("--")] if "--" in words else words
        return [*(it for it in own if it != "--doc"), "--no-run"]
    if words[:2] == ["cargo", "run"]:
        return ["cargo", "build", *words[2 : words.index("--") if "--" in words else None]]
    return [{"--write": "--check", "-w": "-l"}.get(it, it) for it in words if it != "--fix"]


def _children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000
