"""Renames and moves of files in a real project. Each must pass its checks, or be refused."""

import json
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import PurePath

from bench import checkers, oracle, symbols
from bench.agent import Agent
from bench.edits import Editor
from bench.options import Json, Options
from bench.oracle import State
from bench.projects import REFACTORED, Project
from bench.sandbox import Ran, Sandbox


@dataclass(frozen=True)
class Change:
    # `rename`, `method` or `move`.
    kind: str
    # The command's arguments. Later ones are for a name that is ambiguous.
    attempts: list[tuple[str, ...]]
    # The file that the change is about, under the name that it has afterwards.
    file: str
    old: str
    new: str


def measure(options: Options, language: str) -> Json:
    project = REFACTORED[language]
    result: Json = {"kinds": [], "faults": [], "refused": [], "tested": 0}
    with Sandbox(options, options.generous) as sandbox:
        project.copy_to(sandbox.root)
        sandbox.commit()
        Agent(sandbox).start()
        start = State(project.texts(sandbox.root), checkers.errors(project, sandbox))
        if project.tests and options.sizes.tested:
            sandbox.must(*project.tests)
        for change in _changes(options, language, start):
            title = f"{project.name}: {' '.join(change.attempts[0])}"
            ran, fault = _apply(sandbox, change), None
            print(f"  {title}: {ran.ms:.0f} ms", flush=True)
            result["kinds"].append(change.kind)
            if ran.code != 0:
                result["refused"].append(f"{title}: {_cause(ran)}")
                print(f"  refused: {_cause(ran)}", flush=True)
            else:
                fault = _judge(project, sandbox, change, start)
                if not fault and project.tests and result["tested"] < options.sizes.tested:
                    result["tested"] += 1
                    tests = sandbox.run(project.tests)
                    fault = f"its tests fail: {tests.out[-1500:]}" if tests.code else None
                sandbox.lsphook("undo")
            if left := sandbox.must("git", "status", "--porcelain").out:
                fault = fault or f"{'a refusal' if ran.code else '`undo`'} left changes:\n{left}"
                sandbox.must("git", "reset", "-q", "--hard")
                sandbox.must("git", "clean", "-qfd")
            if fault:
                result["faults"].append(f"FAULT in {title}: {fault}")
                print(result["faults"][-1], flush=True)
    return result


def _changes(options: Options, language: str, start: State) -> list[Change]:
    count, seed = options.sizes.renames, options.seed
    methods = symbols.methods(language, start.texts, seed, count // 2)
    taken = {it.name for it in methods}
    others = symbols.choose(language, start.texts, seed, 2 * count)
    others = [it for it in others if it.name not in taken][: count - len(methods)]
    changes = []
    for symbol in (it for pair in zip_longest(methods, others) for it in pair if it):
        new, place = f"{symbol.name}Anew", f"{symbol.line}:{symbol.column}"
        targets = (place,) if symbol in methods else (symbol.name, place)
        attempts: list[tuple[str, ...]] = [("rename", symbol.file, it, new) for it in targets]
        kind = "method" if symbol in methods else "rename"
        changes.append(Change(kind, attempts, symbol.file, symbol.name, new))
    editor = Editor(language, start.texts, seed)
    files = [it for it in start.texts if editor.is_imported(it) and PurePath(it).stem != "mod"]
    for file in editor.random.sample(files, min(options.sizes.moves, len(files))):
        # A prefix, as Go reads a meaning into the end of a file's name.
        old = PurePath(file).stem
        moved = PurePath(file).with_stem(f"anew_{old}")
        changes.append(Change("move", [("move", file, str(moved))], str(moved), old, moved.stem))
    return changes


def _apply(sandbox: Sandbox, change: Change) -> Ran:
    for arguments in change.attempts:
        ran = sandbox.lsphook(*arguments, "--apply", "--json")
        if not (json.loads(ran.out).get("error", {}).get("data") or {}).get("candidates"):
            break
    return ran


def _cause(ran: Ran) -> str:
    return str(json.loads(ran.out).get("error", {}).get("message") or ran.out)[:1500]


def _judge(project: Project, sandbox: Sandbox, change: Change, start: State) -> str | None:
    """What went wrong, if anything."""
    texts = project.texts(sandbox.root)
    is_rename = change.kind in ("rename", "method")
    if change.file not in texts or (is_rename and change.new not in texts[change.file]):
        return "it kept the old name"
    if change.kind != "move" and texts[change.file] == start.texts[change.file]:
        return "it left the file as it was"

    def as_before(text: str) -> str:
        return text.replace(change.new, change.old)

    found = [
        replace(error, file=as_before(error.file), message=as_before(error.message))
        for error in checkers.errors(project, sandbox)
    ]
    new = oracle.added(start, State({as_before(name): it for name, it in texts.items()}, found))
    return f"{len(new)} new errors" + "".join(f"\n    {it}" for it in new[:10]) if new else None
