"""What a turn costs, against the plan's own commands, on projects with their own CI files.

A turn is one edit, some thinking, and the stop. The edits take turns: a comment in a function's
body, a new parameter of an exported function, and that parameter's removal with a new comment.
"""

import contextlib
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import processes, registries
from bench.agent import Agent
from bench.edits import Editor, Texts
from bench.options import Json, Options
from bench.plans import PlanCommands
from bench.sandbox import Sandbox

THINKING = 3.0
_LANGUAGES = {".py": "python", ".ts": "typescript", ".go": "go", ".rs": "rust"}
_NO_PRODUCT = ("test", "example", "bench", "doc", "script", "fixture", ".d.ts", "config")


def _crate(name: str, version: str) -> Callable[[Path], None]:
    def prepare(root: Path) -> None:
        shutil.copytree(registries.crate(name, version), root, dirs_exist_ok=True)
        registries.run(root, "cargo", "fetch")

    return prepare


def _zap(root: Path) -> None:
    """A module's archive leaves out the modules within it."""
    modules = {".": ("go.uber.org/zap", "v1.27.0"), "exp": ("go.uber.org/zap/exp", "v0.3.0")}
    for folder, module in modules.items():
        source = registries.go_module(*module)
        shutil.copytree(source, root / folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        registries.run(root, "chmod", "-R", "u+w", ".")
        registries.run(root / folder, "go", "mod", "download")


PACKAGES: dict[str, Callable[[Path], None]] = {
    "indexmap": _crate("indexmap", "2.15.0"),
    "log": _crate("log", "0.4.35"),
    "zap": _zap,
}


def measure(options: Options, name: str) -> Json:
    with Sandbox(options) as sandbox:
        registries.copy(registries.kept(f"costs/{name}", PACKAGES[name]), sandbox.root)
        sandbox.commit()
        return _measure(sandbox, options)


def measure_clone(options: Options, clone: Path) -> Json:
    """Works in the clone itself, where its dependencies are, and puts its sources back."""
    with Sandbox(options) as sandbox:
        sandbox.root = clone
        return _measure(sandbox, options)


def _measure(sandbox: Sandbox, options: Options) -> Json:
    language, texts = _sources(sandbox)
    edits = _edits(Editor(language, texts, options.seed), texts, options.sizes.turns)
    plan = PlanCommands(sandbox)
    with _restoring(sandbox, texts, edits):
        result = _play(sandbox, edits)
    sandbox.lsphook("stop")
    with _restoring(sandbox, texts, edits):
        broken = plan.run().failed
        rounds = []
        for file, text in edits:
            (sandbox.root / file).write_text(text)
            rounds.append(plan.run())
    return result | {
        "language": language,
        "commands": len(plan.commands),
        "named": plan.named,
        "broken_before": sorted(broken),
        "plan_cpu": [it.cpu_ms for it in rounds],
        "plan_ms": [it.ms for it in rounds],
        "plan_rejects": [sorted(it.failed - broken) for it in rounds],
        "plan_bytes": plan.largest_bytes,
        "plan_disk": _disk_bytes(sandbox, plan.build),
    }


def _sources(sandbox: Sandbox) -> tuple[str, Texts]:
    """The product's own files, in the language that has most."""
    files = sandbox.must("git", "ls-files").out.splitlines()
    files = [it for it in files if Path(it).suffix in _LANGUAGES]
    files = [it for it in files if not any(word in it for word in _NO_PRODUCT)]
    [(ending, _)] = Counter(Path(it).suffix for it in files).most_common(1)
    texts = {it: (sandbox.root / it).read_text() for it in files if it.endswith(ending)}
    return _LANGUAGES[ending], texts


def _edits(editor: Editor, original: Texts, turns: int) -> list[tuple[str, str]]:
    """The first only warms up."""
    texts = dict(original)
    edits: list[tuple[str, str]] = []
    with_bodies = [file for file, text in texts.items() if editor.sites(text)]
    for number in range(turns + 1):
        if number % 3 == 2:
            edit = editor.breaking("signature")
        else:
            is_mending = number % 3 == 0 and edits
            file = edits[-1][0] if is_mending else editor.random.choice(with_bodies)
            edit = editor.harmless("comment", file, texts[file])
            texts[file] = edit.new or ""
        edits.append((edit.file, edit.new or ""))
    return edits


@contextlib.contextmanager
def _restoring(sandbox: Sandbox, texts: Texts, edits: list[tuple[str, str]]) -> Iterator[None]:
    try:
        yield
    finally:
        sandbox.lsphook("stop")
        for file, _ in edits:
            (sandbox.root / file).write_text(texts[file])


def _play(sandbox: Sandbox, edits: list[tuple[str, str]]) -> Json:
    agent = Agent(sandbox)
    agent.start()
    broker = sandbox.settle()["pid"]
    turns: dict[str, list[Json]] = {name: [] for name in ("cpu", "wait", "edit", "stops")}
    with _peak_bytes(broker) as peak:
        for file, text in edits:
            agent.prompt()
            before = processes.cpu_ms(broker)
            edit = agent.use(agent.write(file, text))
            time.sleep(THINKING)
            stop = agent.stop()
            # What goes on after a held stop is part of the turn's cost.
            sandbox.settle()
            turns["cpu"].append(processes.cpu_ms(broker) - before)
            turns["wait"].append(edit.ms + stop.ms)
            turns["edit"].append(edit.ms)
            turns["stops"].append(stop.text)
    builds = list((sandbox.home / ".cache/lsphook").glob("**/build/*"))
    return turns | {
        "peak_bytes": peak[0],
        "server_bytes": _server_bytes(sandbox),
        "disk": _disk_bytes(sandbox, *builds),
    }


def _server_bytes(sandbox: Sandbox) -> int:
    """Of the language servers alone, at rest."""
    servers = sandbox.settle()["servers"]
    pids = [one["pid"] for one in servers if one["pid"] and not one["name"].endswith("(check)")]
    return sum(processes.resident_bytes(processes.family(pid)) for pid in pids)


@contextlib.contextmanager
def _peak_bytes(broker: int) -> Iterator[list[int]]:
    peak, done = [0], threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            peak[0] = max(peak[0], processes.servers_bytes(broker))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()


def _disk_bytes(sandbox: Sandbox, *folders: Path) -> int:
    present = [it for it in folders if it.is_dir()]
    if not present:
        return 0
    return int(sandbox.must("du", "-sck", *present).out.splitlines()[-1].split()[0]) * 1024
