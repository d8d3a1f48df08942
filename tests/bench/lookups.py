"""Warm look-ups by name, against the server's own time for the requests that each one needs.

Those are one `definition`, which shows that the name in the text is the symbol, and the look-up's
own request.
"""

import re
from statistics import median

from bench import symbols
from bench.agent import Agent
from bench.client import Client
from bench.floors import FLOORS
from bench.options import Json, Options
from bench.projects import PROJECTS
from bench.sandbox import Sandbox
from bench.timing import timed

VERBS = ("definition", "hover", "references")
REPEATS = 3
# A look-up that takes this long is not repeated.
PATIENCE_MS = 2000


def measure(options: Options, language: str) -> Json:
    project, count = PROJECTS[language], options.sizes.symbols
    result: Json = {verb: {"ours": [], "direct": []} for verb in VERBS}
    with Sandbox(options) as sandbox:
        project.copy_to(sandbox.root)
        sandbox.commit()
        texts = project.texts(sandbox.root)
        Agent(sandbox).start()
        with FLOORS[language](sandbox) as floor:
            candidates = symbols.choose(language, texts, options.seed, 4 * count)
            floor.send_text(candidates[0].file, texts[candidates[0].file])
            floor.check([candidates[0].file])
            # A name that stands for two symbols in its file is refused, which is no look-up.
            plain = (it for it in candidates if not sandbox.lsphook("hover", it.file, it.name).code)
            for _, symbol in zip(range(count), plain, strict=False):
                _open(floor, language, symbol, texts)
                _time(sandbox, floor, symbol, result)
    if not result["hover"]["ours"]:
        raise RuntimeError("every look-up failed")
    return result


def _time(sandbox: Sandbox, floor: Client, symbol: symbols.Symbol, result: Json) -> None:
    sandbox.must(sandbox.program, "references", symbol.file, symbol.name)
    for verb in VERBS:
        _ask(floor, verb, symbol)
    sandbox.settle()
    for verb in VERBS:
        ours: list[float] = []
        direct: list[float] = []
        while len(ours) < REPEATS and sum(ours) < PATIENCE_MS:
            ours.append(sandbox.must(sandbox.program, verb, symbol.file, symbol.name).ms)
            with timed(direct):
                _ask(floor, verb, symbol)
        result[verb]["ours"].append(median(ours))
        result[verb]["direct"].append(median(direct))
        print(f"  {verb} {symbol.name}: {median(ours):.1f} ms, direct {median(direct):.1f} ms")


def _open(floor: Client, language: str, symbol: symbols.Symbol, texts: dict[str, str]) -> None:
    # With no index, clangd knows the references in open files only.
    users = [file for file, text in texts.items() if re.search(rf"\b{symbol.name}\b", text)]
    for file in users if language == "c" else [symbol.file]:
        if file not in floor.versions:
            floor.send_text(file, texts[file])
    if language != "rust":
        floor.check(list(floor.versions))


def _ask(floor: Client, verb: str, symbol: symbols.Symbol) -> None:
    position = {"line": symbol.line - 1, "character": symbol.column - 1}
    params = {"textDocument": floor.document(symbol.file), "position": position}
    answer = floor.request("textDocument/definition", params)
    if verb != "definition":
        context = {"context": {"includeDeclaration": True}} if verb == "references" else {}
        answer = floor.request(f"textDocument/{verb}", params | context)
    if not answer:
        raise RuntimeError(f"the direct client got no {verb} for {symbol}")
