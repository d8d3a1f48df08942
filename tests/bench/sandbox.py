"""A throwaway HOME with lsphook installed in it, and a project folder beside it."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.options import TOOLS, Json, Options

GENEROUS = "policy.write_budget_ms = 25000\npolicy.stop_budget_ms = 110000\n"


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str
    ms: float


@functools.cache
def _toolchains() -> dict[str, str]:
    """What lets the toolchains work from another HOME, offline."""
    modules = subprocess.check_output(["go", "env", "GOMODCACHE"], text=True).strip()
    folders = {
        "RUSTUP_HOME": Path.home() / ".rustup",
        "CARGO_HOME": Path.home() / ".cargo",
        "RUST_SRC_PATH": TOOLS / "rust-src/lib/rustlib/src/rust/library",
        "GOCACHE": TOOLS / "cache/go",
        "GOPLSCACHE": TOOLS / "cache/gopls",
        "GOMODCACHE": modules,
    }
    offline = {"CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "GOTOOLCHAIN": "local"}
    return {name: os.environ.get(name, str(path)) for name, path in folders.items()} | offline


class Sandbox:
    def __init__(self, options: Options, generous: bool = False, *settings: str) -> None:
        """`settings` are lines of the user's configuration, with dotted keys."""
        self.folder = Path(tempfile.mkdtemp(prefix="bench-")).resolve()
        self.home, self.root = self.folder / "home", self.folder / "project"
        self.root.mkdir()
        configuration = self.home / ".config/lsphook/config.toml"
        configuration.parent.mkdir(parents=True)
        if generous or settings:
            configuration.write_text("\n".join([*settings, GENEROUS * generous]))
        (self.home / ".m2").mkdir()
        (self.home / ".m2/repository").symlink_to(TOOLS / "maven")
        self.program = options.binaries / "lsphook"
        self.env = _toolchains() | {
            "HOME": str(self.home),
            "PATH": f"{options.binaries}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
        }
        self.must(self.program, "install", "--harness", "claude")
        self.hooks: Json = json.loads((self.home / ".claude/settings.json").read_text())["hooks"]

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.lsphook("stop")
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(
        self, command: Sequence[str | Path], stdin: str = "", env: dict[str, str] | None = None
    ) -> Ran:
        data, variables = stdin.encode(), self.env | (env or {})
        started = time.perf_counter()
        # With a timeout, Python would poll for the exit, and add up to a millisecond.
        done = subprocess.run(
            command, cwd=self.root, env=variables, input=data, capture_output=True
        )
        ms = (time.perf_counter() - started) * 1000
        return Ran(done.returncode, done.stdout.decode(), done.stderr.decode(), ms)

    def must(self, *command: str | Path) -> Ran:
        ran = self.run(command)
        if ran.code != 0:
            raise RuntimeError(f"{' '.join(map(str, command))} failed: {ran.err}{ran.out}")
        return ran

    def lsphook(self, *arguments: str) -> Ran:
        return self.run([self.program, *arguments])

    def settle(self) -> Json:
        """Waits until the broker has no work left, and gives its status."""
        return json.loads(
            self.must(self.program, "status", "--wait", "--json", "--timeout=900").out
        )

    def commit(self) -> None:
        self.must("git", "init", "-q")
        self.must("git", "add", "-A")
        author = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
        self.must("git", *author, "-c", "gc.auto=0", "commit", "-qm", "Start")
