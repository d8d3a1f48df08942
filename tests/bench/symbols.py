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
    "java": (
        r"^public (?:abstract )?(?:class|interface) (?P<type>\w+)(?P<bases>.*)\{\n(?: .*\n|\n)*",
        r"^    (?:public |protected |abstract )*(?!public)[\w\[\]]+ (?P<name>\w+)\(",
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


# A function that is in no type, or in Java any method but a test.
_FUNCTIONS = {
    "python": r"^def (?P<name>(?!__)\w+)",
    "typescript": r"^(?:export )?function (?P<name>\w+)",
    "go": r"^func (?P<name>(?!init|main)\w+)",
    "rust": r"^(?:pub\S* )?(?:unsafe )?fn (?P<name>(?!main)\w+)",
    "java": r"^    (?:public|protected|private) (?:static )?[\w<>\[\]?]+ (?P<name>\w+)\(",
}
# Any definition with a name. A function in C also has a prototype.
_DEFINITIONS = _FUNCTIONS | {
    "python": r"^ *(?:def|class) (?P<name>(?!__)\w+)",
    "typescript": r"^(?:export )?(?:function|class|const|interface|type) (?P<name>\w+)",
    "go": r"^(?:func|type) (?:\(\w+ \*?\w+\) )?(?P<name>(?!init|main)\w+)",
    "rust": r"^ *pub\S* (?:const )?(?:fn|struct|enum) (?P<name>\w+)",
    "c": r"^(?:#define |[\w *]+ ZEXPORT )(?P<name>\w+)(?! OF)\b",
}
_TESTS = {
    "python": r"^def (?P<name>test_\w+)",
    "go": r"^func (?P<name>Test\w+)",
    "rust": r"^#\[test\]\nfn (?P<name>\w+)",
    "java": r"^    public void (?P<name>test\w+)",
}


def is_test(file: str) -> bool:
    return re.search(r"(^|/)tests?/|_test\.go$", file) is not None


def _shuffled(pattern: str, texts: Texts, seed: int) -> list[Symbol]:
    compiled = re.compile(pattern, re.MULTILINE)
    found = [
        _symbol(file, match) for file, text in texts.items() for match in compiled.finditer(text)
    ]
    Random(seed).shuffle(found)
    return found


def functions(language: str, texts: Texts, seed: int) -> list[Symbol]:
    """All outside the tests, shuffled. An overloaded name counts once in its file."""
    found: dict[tuple[str, str], Symbol] = {}
    for symbol in _shuffled(_FUNCTIONS[language], texts, seed):
        if not is_test(symbol.file):
            found.setdefault((symbol.file, symbol.name), symbol)
    return list(found.values())


def tests(language: str, texts: Texts, seed: int) -> list[Symbol]:
    """The test functions whose names no other code has, shuffled."""
    if language not in _TESTS:
        return []
    found = _shuffled(_TESTS[language], texts, seed)
    counts, defined = _word_counts(language, texts), Counter(test.name for test in found)
    # In Java, a test of the same name overrides this one.
    return [
        test
        for test in found
        if counts[test.name] == (1 if language == "java" else defined[test.name])
    ]


def unused(language: str, texts: Texts, seed: int) -> list[Symbol]:
    """The definitions outside the tests whose names are in the code only once, shuffled."""
    counts = _word_counts(language, texts)
    found = _shuffled(_DEFINITIONS[language], texts, seed)
    return [symbol for symbol in found if counts[symbol.name] == 1 and not is_test(symbol.file)]


def _word_counts(language: str, texts: Texts) -> Counter[str]:
    """Documentation counts in Python and Rust, where it may be a test."""
    code = "\n".join(texts.values())
    if language not in ("python", "rust"):
        code = re.sub(r"(?s:/\*.*?\*/)|(?m:^\s*//.*)", "", code)
    if language == "c":
        # zlib's prototypes, and the macros that give its functions a prefix.
        code = re.sub(r"\w+\s+OF\(\(|define (\w+) +z_\1", "", code)
    return Counter(re.findall(r"\w+", code))


def parameters(language: str, texts: Texts, function: Symbol) -> list[str]:
    """Their names, without a receiver. Empty unless each is a plain one with no default."""
    lines = texts[function.file].split("\n")[function.line - 1 :]
    text = "\n".join(lines)[function.column - 1 :].replace("->", "").replace("=>", "")
    depth, declarations = 0, [""]
    for character in text[text.index("(") + 1 :]:
        depth += (character in "([{<") - (character in ")]}>")
        if depth < 0:
            break
        if character == "," and depth == 0:
            declarations.append("")
        else:
            declarations[-1] += character
    plain = r".* (\w+)$" if language == "java" else r"(?:mut )?(\w+)(?:$|[: ])"
    names = []
    for declaration in filter(None, map(str.strip, declarations)):
        if re.fullmatch(r"(&(mut )?)?self|cls", declaration):
            continue
        match = re.match(plain, declaration)
        if not match or re.search(r"=|\.\.\.", declaration):
            return []
        names.append(match[1])
    return names
