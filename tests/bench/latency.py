"""Warm harmless edits: through the hooks, then the same edits through each baseline.

The two take turns in blocks, on copies of their own. So a hook meets the background work that the
edit before it left, and a baseline is never slowed by it.
"""

import time
from statistics import median

from bench import checkers
from bench.agent import Agent
from bench.client import Client
from bench.edits import HARMLESS, SYNTAX, Edit, Editor
from bench.floors import FLOORS
from bench.options import PAUSE, Json, Options
from bench.projects import PROJECTS, Project
from bench.sandbox import Sandbox
from bench.timing import timed

FILES, BLOCKS, BLOCK = 5, 6, 10
# A baseline leaves no work behind, so it needs no more than this between edits.
BASELINE_PAUSE = 0.2


def measure(options: Options, language: str) -> Json:
    project = PROJECTS[language]
    result: Json = {"hooks": [], "direct": [], "batch": [], "kinds": [], "faults": []}
    with Sandbox(options) as ours, Sandbox(options) as theirs:
        for sandbox in (ours, theirs):
            project.copy_to(sandbox.root)
            _make_unique(project, sandbox, ours.folder.name)
            sandbox.commit()
        edits = _edits(language, project.texts(ours.root), options.seed)
        agent = Agent(ours)
        agent.start()
        with FLOORS[language](theirs) as floor:
            _warm(agent, floor, edits[:FILES])
            if language in ("go", "rust"):
                checkers.run(language, theirs, tests=False)  # fills its build cache
            for start in range(FILES, len(edits), BLOCK):
                block = edits[start : start + BLOCK]
                _through_hooks(agent, block, result)
                _through_baselines(language, theirs, floor, block, result)
        result["slow_hooks"] = ours.settle()["slow_hooks"]
    return result


def _make_unique(project: Project, sandbox: Sandbox, mark: str) -> None:
    """Go's build cache outlives a run, and would know every edit of a seed that was used before."""
    comment = SYNTAX[project.language].comment
    for file, text in project.texts(sandbox.root).items():
        (sandbox.root / file).write_text(f"{text}\n{comment} {mark}\n")


def _edits(language: str, texts: dict[str, str], seed: int) -> list[Edit]:
    """One edit in each file to warm it, then runs of three. A file with more code is likelier."""
    editor = Editor(language, texts, seed)
    sites = [file for file in texts if "_test" not in file for _ in editor.sites(texts[file])]
    editor.random.shuffle(sites)
    files = list(dict.fromkeys(sites))[:FILES]
    order = files + [files[number // 3 % FILES] for number in range(BLOCKS * BLOCK)]
    # A line above the includes makes clangd parse them again, for which its floor has no barrier.
    kinds = [kind for kind in HARMLESS if kind != "heading"]
    edits = []
    for number, file in enumerate(order):
        edits.append(editor.harmless(kinds[number % len(kinds)], file, texts[file]))
        texts[file] = edits[-1].new or ""
    return edits


def _warm(agent: Agent, floor: Client, edits: list[Edit]) -> None:
    for edit in edits:
        floor.send_text(edit.file, edit.old)
    floor.check([edit.file for edit in edits])
    agent.sandbox.settle()
    for edit in edits:
        assert edit.new is not None
        agent.use(agent.write(edit.file, edit.new))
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
            result["faults"].append(f"FAULT after {edit.command()}:\n{heard.text}")
            print(result["faults"][-1], flush=True)
    agent.sandbox.settle()


def _through_baselines(
    language: str, sandbox: Sandbox, floor: Client, block: list[Edit], result: Json
) -> None:
    for edit in block:
        assert edit.new is not None
        time.sleep(BASELINE_PAUSE)
        (sandbox.root / edit.file).write_text(edit.new)
        with timed(result["direct"]):
            floor.send_text(edit.file, edit.new)
            floor.check([edit.file])
        # A batch checker that is far behind cannot be the baseline, and is not run again.
        if not result["batch"] or min(result["batch"]) < 2 * median(result["direct"]):
            result["batch"].append(checkers.run(language, sandbox, tests=False).ms)
