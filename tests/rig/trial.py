"""A new user's machine: an empty HOME, one project, and `lsphook install` as all the set-up."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from drive import drive
from projects import Project
from protocols import Json
from run import Run

ERROR = re.compile(r"([\w./-]+):(\d+):\d+: error")
TOOLCHAIN_VARIABLES = ("RUST_SRC_PATH", "RUSTUP_HOME", "CARGO_HOME", "GOROOT", "GOCACHE")
SCRATCH = "/var/tmp"  # Codex refuses a HOME under the temporary directory.
PATIENT = "[policy]\nwrite_budget_ms = 25000\nread_budget_ms = 25000\n"

Place = tuple[str, int]


def errors_in(texts: Iterable[str | None]) -> list[Place]:
    """An error counts as reported when the model sees `path:line:column: error`."""
    return [(path, int(line)) for text in texts for path, line in ERROR.findall(text or "")]


def edit(path: str, old: str, new: str) -> Json:
    return {"edit": path, "old": old, "new": new}


def once_warm(project: Project, step: Json) -> Json:
    """`step`, once the server has loaded. Only `lib` is opened for that."""
    return {**step, "first": f"lsphook check {shlex.quote(project.lib)}; lsphook status --wait"}


@dataclass(frozen=True)
class Trial:
    run: Run

    def lsphook(self, *args: str, check: bool = True) -> None:
        folder, env, quiet = self.run.project, self.run.environment(), subprocess.DEVNULL
        subprocess.run(["lsphook", *args], cwd=folder, env=env, stdout=quiet, check=check)

    def play(self, steps: list[Json], model: str | None = None) -> Json:
        return drive(replace(self.run, steps=steps, model=model))


@contextmanager
def installed(harness: str, project: Project, *, patient: bool) -> Iterator[Trial]:
    """`patient` lets hooks wait so long that a loaded machine cannot make a report late."""
    with tempfile.TemporaryDirectory(prefix="lsphook-rig-", dir=SCRATCH) as scratch:
        home, root = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        project.create(root)
        if patient:
            (home / ".config/lsphook").mkdir(parents=True)
            (home / ".config/lsphook/config.toml").write_text(PATIENT)
        env = {"RUSTUP_HOME": str(Path.home() / ".rustup")}
        env |= {name: os.environ[name] for name in TOOLCHAIN_VARIABLES if name in os.environ}
        trial = Trial(Run(harness, str(home), str(root), [], env=env, timeout=400))
        trial.lsphook("install", "--harness", harness)
        try:
            yield trial
        finally:
            trial.lsphook("stop", check=False)
