"""Seeded choices of a project's own symbols."""

import re
from collections import Counter
from dataclasses import dataclass
from random import Random

from bench.edits import Editor, Texts


@dataclass(frozen=True)
class Symbol:
    name: str
    file: str
    # Counted from 1.
    line: int
    column: int


def choose(language: str, texts: Texts, seed: int, count: int) -> list[Symbol]:
    """Definitions, first those whose names occur in other files too."""
    editor = Editor(language, texts, seed)
    places = editor.places(editor.syntax.rename)
    if language == "c":
        places += [it for it in editor.places(editor.syntax.signature) if "ZLIB_" in it[1][0]]
    editor.random.shuffle(places)
    places.sort(key=lambda place: editor.spread[place[1]["name"]] == 1)
    in_file = Counter((file, match["name"]) for file, match in places)
    chosen: dict[str, Symbol] = {}
    for file, match in places:
        if in_file[file, match["name"]] == 1:
            chosen.setdefault(match["name"], _symbol(file, match))
    return list(chosen.values())[:count]


def _symbol(file: str, match: re.Match[str]) -> Symbol:
    before = match.string[: match.start("name")]
    return Symbol(match["name"], file, before.count("\n") + 1, len(before) - before.rfind("\n"))


# A type with its bases and its body, and a method in that body.
_TYPES = {
    "python": (
        r"^class (?P<type>\w+)(?P<bases>.*):\n(?:(?: .*)?\n)*",
        r"^    def (?P<name>(?!__)\w+)",
    ),
    "typescript": (
        r"^export (?:abstract )?(?:class|interface) (?P<type>\w+)(?P<bases>[^{]*)\{\n(?: .*\n|\n)*",
        r"^  (?:abstract |override |get )*(?P<name>(?!constructor)\w+)(?:<.*>)?\(",
    ),
    "go": (r"^type (?P<type>\w+)(?P<bases>) interface \{\n(?:\t.*\n|\n)*", r"^\t(?P<name>\w+)\("),
    "rust": (
        r"^(?:(?:pub\S* )?trait (?P<type>\w+)|impl\S* (?P<bases>\S+) for )[^{]*\{\n(?: .*\n|\n)*",
        r"^    fn (?P<name>\w+)",
    ),
}


def methods(language: str, texts: Texts, seed: int, count: int) -> list[Symbol]:
    """Methods that another of the project's types overrides or implements, then their overrides."""
    if language not in _TYPES:
        return []
    whole, method = (re.compile(it, re.MULTILINE) for it in _TYPES[language])
    # Each with its type, and that type's bases.
    defined: list[tuple[Symbol, str, set[str]]] = []
    for file, text in texts.items():
        for body in whole.finditer(text):
            bases = set(re.findall(r"\w+", body["bases"] or ""))
            matches = method.finditer(text, *body.span())
            defined += [(_symbol(file, match), body["type"], bases) for match in matches]
    everything = "".join(texts.values())
    owners = {(symbol.name, owner) for symbol, owner, _ in defined}
    overridden = {(symbol.name, base) for symbol, _, bases in defined for base in bases}
    tops = [
        symbol
        for symbol, owner, _ in defined
        if (symbol.name, owner) in overridden
        # A type in Go does not name the interfaces that it implements.
        or (language == "go" and re.search(rf"func \(.*\) {symbol.name}\(", everything))
    ]
    overrides = [
        symbol
        for symbol, _, bases in defined
        if symbol not in tops and any((symbol.name, base) in owners for base in bases)
    ]
    random = Random(seed)
    return [it for some in (tops, overrides) for it in random.sample(some, len(some))][:count]


# A function that is in no type.
_FUNCTIONS = {
    "python": r"^def (?P<name>(?!__)\w+)",
    "typescript": r"^(?:export )?function (?P<name>\w+)",
    "go": r"^func (?P<name>(?!Test|Benchmark|Example|Fuzz|init|main)\w+)",
    "rust": r"^(?:pub\S* )?fn (?P<name>(?!main)\w+)",
}


def functions(language: str, texts: Texts, seed: int) -> list[Symbol]:
    """All top-level functions, shuffled."""
    pattern = re.compile(_FUNCTIONS[language], re.MULTILINE)
    found = [
        _symbol(file, match) for file, text in texts.items() for match in pattern.finditer(text)
    ]
    Random(seed).shuffle(found)
    return found


def unused(language: str, texts: Texts, seed: int) -> list[Symbol]:
    """The functions and types whose names are in the code only once, shuffled."""
    editor = Editor(language, texts, seed)
    lines = [line for text in texts.values() for line in text.splitlines()]
    code = "\n".join(line for line in lines if not line.lstrip().startswith(editor.syntax.comment))
    counts = Counter(re.findall(r"\w+", code))
    places = editor.places(editor.syntax.rename)
    found = [_symbol(file, match) for file, match in places if counts[match["name"]] == 1]
    # A test runner finds these by their names.
    found = [symbol for symbol in found if not symbol.file.endswith("_test.go")]
    editor.random.shuffle(found)
    return found
