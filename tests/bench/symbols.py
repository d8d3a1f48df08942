"""Seeded choices of a project's own symbols."""

from collections import Counter
from dataclasses import dataclass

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
        name, before = match["name"], texts[file][: match.start("name")]
        if in_file[file, name] == 1:
            column = len(before) - before.rfind("\n")
            chosen.setdefault(name, Symbol(name, file, before.count("\n") + 1, column))
    return list(chosen.values())[:count]
