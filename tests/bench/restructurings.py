"""Deletions, moves of a symbol and changed signatures, judged by a project's checks and tests."""

import json
from dataclasses import dataclass
from pathlib import PurePath

from bench import symbols
from bench.agent import Agent
from bench.edits import Texts
from bench.options import Json, Options
from bench.sandbox import Ran, Sandbox
from bench.tested import TESTED, Tested

# A parameter to add, and what the calls pass for it.
PARAMETERS = {
    "python": ("anew: int", "0"),
    "typescript": ("_anew: number", "0"),
    "go": ("anew int", "0"),
    "rust": ("_anew: u8", "0"),
    "java": ("int anew", "0"),
}
MOVES_SYMBOLS = ("python", "typescript", "go")


@dataclass(frozen=True)
class Change:
    verb: str
    symbol: symbols.Symbol
    options: tuple[str, ...] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        symbol = self.symbol
        return (self.verb, symbol.file, f"{symbol.line}:{symbol.column}", *self.options)

    def __str__(self) -> str:
        return f"{' '.join(self.arguments)} ({self.symbol.name})"


def measure(options: Options, language: str) -> Json:
    project = TESTED[language].project
    return play(options, language, choose(options, language, project.texts(project.pristine())))


def choose(options: Options, language: str, texts: Texts) -> list[Change]:
    count, seed = options.sizes.restructurings, options.seed
    deleted = symbols.unused(language, texts, seed)
    deleted += symbols.tests(language, texts, seed)
    changes = [Change("delete", symbol) for symbol in deleted[:count]]
    if language in MOVES_SYMBOLS:
        changes += _moves(language, texts, seed, count)
    if language in PARAMETERS:
        changes += _signatures(language, texts, seed + 1, count)
    return changes


def _moves(language: str, texts: Texts, seed: int, count: int) -> list[Change]:
    """Every other function goes to a new file, and the rest to the file of the one before."""
    functions = symbols.functions(language, texts, seed)[:count]
    changes = []
    for index, symbol in enumerate(functions):
        file = PurePath(symbol.file)
        target = functions[index - 1].file
        if index % 2 == 0 or target == symbol.file:
            # A prefix, as Go reads a meaning into the end of a file's name.
            target = str(file.with_stem(f"anew_{file.stem}"))
        changes.append(Change("move", symbol, (target,)))
    return changes


def _signatures(language: str, texts: Texts, seed: int, count: int) -> list[Change]:
    """Up to half reverse the parameters, and the rest add one."""
    sources = {file: text for file, text in texts.items() if not symbols.is_test(file)}
    chosen = symbols.methods(language, sources, seed, count // 4)
    chosen += [other for other in symbols.functions(language, texts, seed) if other not in chosen]
    parameter, value = PARAMETERS[language]
    changes, reversals = [], 0
    for symbol in chosen[:count]:
        names = symbols.parameters(language, texts, symbol)
        if len(names) > 1 and reversals < count // 2:
            reversals += 1
            changes.append(Change("signature", symbol, ("--order", ",".join(reversed(names)))))
        else:
            changes.append(Change("signature", symbol, ("--add", parameter, "--value", value)))
    return changes


def play(options: Options, language: str, changes: list[Change]) -> Json:
    """Gives each change's verb, its outcome, and the reason for any outcome but `done`."""
    tested = TESTED[language]
    outcomes = []
    with Sandbox(options, options.generous) as sandbox:
        tested.copy_to(sandbox.root)
        sandbox.commit()
        if failure := _failure(tested, sandbox):
            raise RuntimeError(f"the untouched project fails: {failure}")
        Agent(sandbox).start()
        for change in changes:
            outcome, reason = _try(tested, sandbox, change)
            if left := sandbox.must("git", "status", "--porcelain").out:
                outcome, reason = "broke", f"{reason}\nchanges were left behind:\n{left}"
                sandbox.must("git", "reset", "-q", "--hard")
                sandbox.must("git", "clean", "-qfd")
            print(f"  {outcome}: {change} {reason}", flush=True)
            outcomes.append(
                {"verb": change.verb, "change": str(change), "outcome": outcome, "reason": reason}
            )
    return {"changes": outcomes}


def _try(tested: Tested, sandbox: Sandbox, change: Change) -> tuple[str, str]:
    """The outcome is `done`, `broke`, `refused`, or `stopped` for a refusal that proves right."""
    ran = sandbox.lsphook(*change.arguments, "--apply", "--json")
    if ran.code == 0:
        is_changed = sandbox.run(["git", "diff", "--quiet", change.symbol.file]).code != 0
        failure = _failure(tested, sandbox) if is_changed else "its file is as it was"
        sandbox.lsphook("undo")
        return ("broke", failure) if failure else ("done", "")
    reason, has_places = _refusal(ran)
    # A change that lsphook made and then rolled back is its own mistake, so that is no excuse.
    if not has_places or sandbox.must("git", "status", "--porcelain").out:
        return "refused", reason
    if sandbox.lsphook(*change.arguments, "--apply", "--force").code != 0:
        return "refused", reason
    failure = _failure(tested, sandbox)
    sandbox.lsphook("undo")
    return ("stopped", f"{reason}\nforced, {failure[-400:]}") if failure else ("refused", reason)


def _refusal(ran: Ran) -> tuple[str, bool]:
    """Its reason, and whether that lists places which the change may break."""
    error = json.loads(ran.out)["error"]
    data = error.get("data") or {}
    places = [
        f"{place['file']}:{place['line']}: {place['text']} [{place['reason']}]"
        for place in data.get("leftovers", [])
    ]
    reason = "\n".join([error["message"], *places[:5], data.get("report", "")])
    return reason.strip()[:1500], bool(places)


def _failure(tested: Tested, sandbox: Sandbox) -> str:
    """Empty if all of the project's steps pass."""
    for step in tested.steps:
        ran = sandbox.run(["sh", "-c", step])
        if ran.code != 0:
            return f"`{step}` fails:\n{(ran.out + ran.err)[-1500:]}"
    return ""
