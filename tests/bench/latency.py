"""Warm edits, harmless and breaking: through the hooks, then the same through each baseline.

The two take turns in blocks, on copies of their own. So a hook meets the background work that the
edit before it left, and a baseline is never slowed by it.
"""

import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from bench import checkers, reports
from bench.agent import Agent
from bench.client import Client
from bench.edits import HARMLESS, SYNTAX, Edit, Editor
from bench.floors import FLOORS
from bench.options import PAUSE, Json, Options
from bench.projects import PROJECTS, Project
from bench.sandbox import Sandbox
from bench.timing import timed

FILES, BLOCK = 5, 10


def measure(options: Options, language: str) -> Json:
    project = PROJECTS[language]
    result: Json = {"hooks": [], "direct": [], "batch": [], "kinds": [], "faults": []}
    result |= {"breaking": [], "breaking_direct": [], "breaking_untold": 0}
    with Sandbox(options) as ours, Sandbox(options) as theirs:
        for sandbox in (ours, theirs):
            project.copy_to(sandbox.root)
            _make_unique(project, sandbox, ours.folder.name)
            sandbox.commit()
        edits = harmless_edits(project, options.seed, options.sizes.edits, FILES, ours.root)
        warming, edits = edits[: -options.sizes.edits], edits[-options.sizes.edits :]
        agent = Agent(ours)
        agent.start()
        with FLOORS[language](theirs) as floor:
            _warm(agent, floor, warming, result)
            if language in ("go", "rust"):
                checkers.run(language, theirs, tests=False)  # fills its build cache
            for start in range(0, len(edits), BLOCK):
                block = edits[start : start + BLOCK]
                _through_hooks(agent, block, result)
                _through_baselines(language, theirs, floor, block, result)
            files = [edit.file for edit in warming]
            _breaking(options, language, agent, floor, files, result)
        result["slow_hooks"] = ours.settle()["slow_hooks"]
    return result


def _make_unique(project: Project, sandbox: Sandbox, mark: str) -> None:
    """Go's build cache outlives a run, and would know every edit of a seed that was used before."""
    comment = SYNTAX[project.language].comment
    for file, text in project.texts(sandbox.root).items():
        (sandbox.root / file).write_text(f"{text}\n{comment} {mark}\n")


def harmless_edits(
    project: Project, seed: int, count: int, files: int, root: Path | None = None
) -> list[Edit]:
    """One edit in each file to warm it, then runs of three. A file with more code is likelier."""
    texts = project.texts(root or project.pristine())
    editor = Editor(project.language, texts, seed)
    sites = [file for file in texts if "_test" not in file for _ in editor.sites(texts[file])]
    editor.random.shuffle(sites)
    chosen = list(dict.fromkeys(sites))[:files]
    order = chosen + [chosen[number // 3 % len(chosen)] for number in range(count)]
    # A line above the includes makes clangd parse them again, for which its floor has no barrier.
    kinds = [kind for kind in HARMLESS if kind != "heading"]
    edits, current = [], dict(texts)
    for number, file in enumerate(order):
        # With no site left the editor would add a heading, so the file starts afresh.
        base = current[file] if editor.sites(current[file]) else texts[file]
        edit = editor.harmless(kinds[number % len(kinds)], file, base)
        edits.append(replace(edit, old=current[file]))
        current[file] = edit.new or ""
    return edits


def _warm(agent: Agent, floor: Client, edits: list[Edit], result: Json) -> None:
    for edit in edits:
        floor.send_text(edit.file, edit.old)
    floor.check([edit.file for edit in edits])
    agent.sandbox.settle()
    for edit in edits:
        assert edit.new is not None
        heard = agent.use(agent.write(edit.file, edit.new))
        # A cold server may be late, but not wrong.
        if reports.places(heard.text):
            _note_fault(edit, heard.text, result)
        (floor.root / edit.file).write_text(edit.new)
        floor.send_text(edit.file, edit.new)
        floor.check([edit.file])
    agent.sandbox.settle()
    agent.prompt()


def _through_hooks(agent: Agent, block: list[Edit], result: Json) -> None:
    for edit in block:
        assert edit.new is not None
        time.sleep(PAUSE)
        heard = agent.use(agent.write(edit.file, edit.new))
        result["hooks"].append(heard.ms)
        result["kinds"].append(f"{edit.kind} in {edit.file}")
        # Only silence says that the edit was checked and is clean.
        if heard.texts:
            _note_fault(edit, heard.text, result)
    agent.sandbox.settle()


def _note_fault(edit: Edit, told: str, result: Json) -> None:
    result["faults"].append(f"FAULT after {edit.command()}:\n{told}")
    print(result["faults"][-1], flush=True)


def _through_baselines(
    language: str, sandbox: Sandbox, floor: Client, block: list[Edit], result: Json
) -> None:
    for edit in block:
        assert edit.new is not None
        time.sleep(floor.pause)
        (sandbox.root / edit.file).write_text(edit.new)
        with timed(result["direct"]):
            floor.send_text(edit.file, edit.new)
            floor.check([edit.file])
        # A batch checker that is far behind cannot be the baseline, and is not run again.
        if not result["batch"] or min(result["batch"]) < 2 * median(result["direct"]):
            result["batch"].append(checkers.run(language, sandbox, tests=False).ms)


def _breaking(
    options: Options, language: str, agent: Agent, floor: Client, files: list[str], result: Json
) -> None:
    """Each edit adds a line with a wrong type, and is taken back before the next."""
    texts = {file: (floor.root / file).read_text() for file in files}
    editor = Editor(language, texts, options.seed)
    with_bodies = [file for file in files if editor.compiled_sites(texts[file])]
    broken = [
        (file, editor.with_error(texts[file]))
        for file in islice(cycle(with_bodies), options.sizes.breaking_edits)
    ]
    for file, text in broken:
        time.sleep(PAUSE)
        heard = agent.use(agent.write(file, text))
        result["breaking"].append(heard.ms)
        if file not in {name for name, _ in reports.places(heard.text)}:
            result["breaking_untold"] += 1
            print(f"FAULT: an error in {file} was not told with its edit: {heard.text!r}")
        agent.use(agent.write(file, texts[file]))
    agent.sandbox.settle()
    for file, text in broken:
        for version, samples in ((text, result["breaking_direct"]), (texts[file], [])):
            time.sleep(floor.pause)
            (floor.root / file).write_text(version)
            with timed(samples):
                floor.send_text(file, version)
                floor.check([file])
