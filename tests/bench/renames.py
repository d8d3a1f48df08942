"""Renames in a real project, after each of which the batch checker must find nothing new."""

import json
from dataclasses import replace

from bench import checkers, oracle, symbols
from bench.agent import Agent
from bench.options import Json, Options
from bench.oracle import State
from bench.projects import PROJECTS, Project
from bench.sandbox import Sandbox

RENAMES = 20


def measure(options: Options, language: str) -> Json:
    project = PROJECTS[language]
    faults, refusals, tried = [], [], 0
    with Sandbox(options, options.generous) as sandbox:
        project.copy_to(sandbox.root)
        sandbox.commit()
        Agent(sandbox).start()
        start = State(project.texts(sandbox.root), checkers.errors(project, sandbox))
        chosen = symbols.choose(language, start.texts, options.seed, 2 * RENAMES)
        for symbol in chosen:
            if tried == RENAMES:
                break
            fault = _rename(project, sandbox, symbol, start)
            if fault and fault.startswith("refused"):
                refusals.append(f"{symbol.file} {symbol.name} was {fault}")
                print(f"  {refusals[-1]}", flush=True)
                continue
            tried += 1
            print(f"  {symbol.file} {symbol.name}", flush=True)
            if fault:
                place = f"{symbol.file}:{symbol.line}:{symbol.column}"
                faults.append(f"FAULT in {project.name}, renaming {symbol.name} ({place}): {fault}")
                print(faults[-1], flush=True)
            sandbox.must("git", "reset", "-q", "--hard")
            sandbox.must("git", "clean", "-qfd")
    return {"renames": tried, "clean": tried - len(faults), "faults": faults, "refused": refusals}


def _rename(project: Project, sandbox: Sandbox, symbol: symbols.Symbol, start: State) -> str | None:
    """What went wrong, if anything."""
    new_name = f"{symbol.name}Anew"
    for target in (symbol.name, f"{symbol.line}:{symbol.column}"):
        ran = sandbox.lsphook("rename", symbol.file, target, new_name, "--apply", "--json")
        answer = json.loads(ran.out)
        # Where the name is ambiguous, an agent says which one it means.
        if not (answer.get("error", {}).get("data") or {}).get("candidates"):
            break
    if "error" in answer:
        return f"refused: {answer['error']['message']}"
    texts = project.texts(sandbox.root)
    if new_name not in texts[symbol.file]:
        return "its definition kept the old name"
    found = [
        replace(error, message=error.message.replace(new_name, symbol.name))
        for error in checkers.errors(project, sandbox)
    ]
    new = oracle.added(start, State(texts, found))
    listed = "".join(f"\n    {error}" for error in new[:10])
    return f"{len(new)} new errors{listed}\n  lsphook said: {answer['scope']}" if new else None
