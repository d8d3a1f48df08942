"""The oracle of a history: the project's CI commands, in a copy that lsphook never sees."""

import hashlib
import json
import shlex
import time
from dataclasses import astuple, dataclass

from bench.checkers import Error
from bench.edits import Texts
from bench.options import CACHE
from bench.oracle import State
from bench.projects import write_all
from bench.releases import History
from bench.sandbox import Sandbox


@dataclass(frozen=True)
class Checked(State):
    # No error kept a command from any of the code.
    is_whole: bool


class Ci:
    def __init__(self, history: History, sandbox: Sandbox) -> None:
        self._history, self._sandbox = history, sandbox
        history.copy_to(sandbox.root)
        self._texts = history.sources(history.versions[0])
        self._env = {
            "PATH": f"{sandbox.root}/node_modules/.bin:{sandbox.env['PATH']}",
            "CARGO_TARGET_DIR": str(CACHE / "targets" / history.name),
            "LC_ALL": "C",
        }

    def check(self, texts: Texts) -> Checked:
        """Verdicts are kept, by the commands and the sources' content."""
        lines = [it.for_oracle for it in self._history.commands]
        key = json.dumps([self._history.name, lines, texts], sort_keys=True)
        kept = CACHE / "verdicts" / hashlib.sha256(key.encode()).hexdigest()
        if not kept.exists():
            checked, _ = self.run(texts)
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps([checked.is_whole, *map(astuple, checked.errors)]))
        is_whole, *errors = json.loads(kept.read_text())
        return Checked(dict(texts), [Error(*fields) for fields in errors], is_whole)

    def run(self, texts: Texts) -> tuple[Checked, float]:
        """Runs every command, one after the other, and gives their time too."""
        self._write(texts)
        found, is_whole, ms = set[Error](), True, 0.0
        for command in self._history.commands:
            ran = self._sandbox.run(["env", *shlex.split(command.for_oracle)], env=self._env)
            errors = command.parse(ran, self._sandbox.root)
            if (ran.code != 0) != bool(errors):
                raise RuntimeError(f"{command.line} is not understood: {ran.err}{ran.out[:2000]}")
            found.update(errors)
            is_whole &= not (errors and command.stops_early)
            ms += ran.ms
        return Checked(dict(texts), sorted(found), is_whole), ms

    def _write(self, texts: Texts) -> None:
        root = self._sandbox.root
        changed = {name: it for name, it in texts.items() if self._texts.get(name) != it}
        for name in self._texts.keys() - texts.keys():
            (root / name).unlink()
        for name in changed.keys() & self._texts.keys():
            # mypy misses an edit that keeps the size, within one second.
            if len(changed[name].encode()) == (stat := (root / name).stat()).st_size:
                time.sleep(max(0, stat.st_mtime + 1 - time.time()))
        write_all(root, changed)
        self._texts = dict(texts)
