"""Seeded edits, found by pattern in the text alone. Only the batch checker says what they break."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from random import Random

from bench.agent import common_ends

Texts = dict[str, str]

BREAKING = ("rename", "signature", "unexport", "delete", "mistype")
HARMLESS = ("statement", "comment", "statement", "blank", "heading")


@dataclass(frozen=True)
class Edit:
    kind: str
    file: str
    old: str
    # None deletes the file.
    new: str | None

    def command(self) -> str:
        """The shell command that makes the edit."""
        if self.new is None:
            return shlex.join(["rm", self.file])
        old, new = self.old.splitlines(), self.new.splitlines()
        head, tail = common_ends(old, new)
        last, added = len(old) - tail, new[head : len(new) - tail]
        text = r"\n".join(re.sub(r"[\\/&]", r"\\\g<0>", line) for line in added)
        if last == head:
            script = f"{head + 1}s/^/{text}\\n/"
        elif not added:
            script = f"{head + 1},{last}d"
        else:
            script = f"{head + 1},{last}{{{last}!d;s/.*/{text}/}}"
        return shlex.join(["sed", "-i", script, self.file])


@dataclass(frozen=True)
class Syntax:
    """Each pattern has a group `name`, and marks with `at` the text that its kind replaces."""

    comment: str
    # A line before which a statement may go, with what has to precede it.
    site: str
    statement: str
    wrong_type: str
    rename: str
    signature: str
    parameter: str
    unexport: str
    mistype: str


_AFTER_STATEMENT = r"(?<=[;{}]\n)"
SYNTAX = {
    "python": Syntax(
        comment="#",
        site=r"^ +(?=return\b)",
        statement="step_N = N + 1",
        wrong_type='wrong_N: int = "N"',
        rename=r"^ *(?:def|class) (?P<name>(?!__)\w+)(?P<at>)",
        signature=r"^ *def (?P<name>(?!__)\w+)\((?:self, |(?!self|cls|\n))(?P<at>)",
        parameter="extra: bytes, ",
        unexport=r"(?<=\n\n)(?P<at>(?:def|class) (?P<name>\w+).*\n(?:(?:[ )].*)?\n)*)",
        mistype=r"^ {8}(?P<name>[a-z]\w+)(?P<at>) = ",
    ),
    "typescript": Syntax(
        comment="//",
        site=_AFTER_STATEMENT + r" +(?=return\b)",
        statement="const stepN = N + 1; void stepN;",
        wrong_type='const wrongN: number = "N";',
        rename=r"^export (?:function|class|const|interface|type) (?P<name>\w+)(?P<at>)",
        signature=r"^export function (?P<name>\w+)(?:<[^()\n]*>)?\((?P<at>)",
        parameter="extra: symbol, ",
        unexport=r"^(?P<at>export )(?:function|class|const|interface|type) (?P<name>\w+)",
        mistype=r"^ +const (?P<name>[a-z]\w+)(?P<at>) = ",
    ),
    "go": Syntax(
        comment="//",
        site=r"^\t+(?=return\b)",
        statement="_ = N + 1",
        wrong_type='var _ int = "N"',
        rename=r"^(?:func|type) (?:\(\w+ \*?\w+\) )?(?P<name>(?!Test|init)\w+)(?P<at>)",
        signature=r"^func (?:\(\w+ \*?\w+\) )?(?P<name>(?!Test|init)\w+)\((?P<at>)",
        parameter="extra complex64, ",
        unexport=r"^func (?:\(\w+ \*?\w+\) )?(?P<at>)(?P<name>(?!Test)[A-Z]\w+)",
        mistype=r"^\t+(?P<name>[a-z]\w+)(?P<at>) := ",
    ),
    "rust": Syntax(
        comment="//",
        site=_AFTER_STATEMENT + r" {8,}(?=return\b|let )",
        statement="let _step = N + 1;",
        wrong_type='let _step: u32 = "N";',
        rename=r"^ *pub(?:\(crate\))? (?:fn|struct|enum) (?P<name>\w+)(?P<at>)",
        signature=r"^ *pub fn (?P<name>\w+)\((?:&(?:mut )?self, |(?!&|self|mut self|\n))(?P<at>)",
        parameter="_extra: (), ",
        unexport=r"^ *(?P<at>pub(?:\(crate\))? )(?:fn|struct|enum) (?P<name>\w+)",
        mistype=r"^ +let (?:mut )?(?P<name>[a-z]\w+)(?P<at>) = ",
    ),
    "c": Syntax(
        comment="//",
        site=_AFTER_STATEMENT + r" +(?=return\b)",
        statement="(void)(N + 1);",
        wrong_type='{ double step = "N"; }',
        rename=r"^(?:#define|local (?!const)\w+|\}) (?P<name>(?!else|while)\w+)(?P<at>)[ (;]",
        signature=r"^(?:local \w+|\w+ ZLIB_INTERNAL) (?P<name>\w+)\((?!void\))(?P<at>)",
        parameter="double extra, ",
        unexport=r"^(?P<at>\w+ ZLIB_INTERNAL (?P<name>\w+)\([^;{]*;\n)",
        mistype=r"^    (?:int|unsigned|uInt) (?P<name>[a-z]\w*)(?P<at>)(?:;| =)",
    ),
}

SYNTAX["java"] = Syntax(
    comment="//",
    site=_AFTER_STATEMENT + r" {8,}(?=return\b)",
    statement='"N".length();',
    wrong_type='int wrongN = "N";',
    rename=r"^    public (?:static )?[\w<>\[\]]+ (?P<name>\w+)(?P<at>)\(",
    signature=r"^    public (?:static )?[\w<>\[\]]+ (?P<name>\w+)\((?!\))(?P<at>)",
    parameter="final Thread extra, ",
    unexport=r"^(?P<at>    public (?:static )?[\w<>\[\]]+ (?P<name>\w+)\(.*\{\n.*\n    \}\n)",
    mistype=r"^ {8,}final \w+ (?P<name>[a-z]\w+)(?P<at>) = ",
)
SYNTAX["vue"] = replace(
    SYNTAX["typescript"],
    site=r"(?<=\{\n) +(?=return\b|const |if )",
    mistype=r"^const (?P<name>[a-z]\w+)(?P<at>) = ",
)
SYNTAX["svelte"] = replace(
    SYNTAX["typescript"],
    rename=r"^export (?:declare )?(?:function|const|type) (?P<name>\w+)(?P<at>)",
    signature=r"^(?:export declare )?function (?P<name>\w+)\((?P<at>)",
    unexport=r"^(?P<at>export declare (?:function|const) (?P<name>\w+).*;\n)",
    mistype=r"^(?:const|let) (?P<name>[a-z]\w+)(?P<at>) = ",
)


def _is_compiled(file: str, match: re.Match[str]) -> bool:
    """Whether a place in C is outside every `#if` but a header's guard."""
    before = re.findall(r"^# *(if|endif)", match.string[: match.start()], re.MULTILINE)
    has_guard = file.endswith(".h") and re.search(r"#ifndef \w+_H\n", match.string) is not None
    return before.count("if") - before.count("endif") <= has_guard


class Editor:
    def __init__(self, language: str, texts: Texts, seed: int) -> None:
        self.language, self.syntax = language, SYNTAX[language]
        self.random = Random(seed)
        self._texts = texts
        self._serial = 0
        # In how many files each word occurs.
        self.spread = Counter(w for text in texts.values() for w in set(re.findall(r"\w+", text)))

    def places(self, pattern: str) -> list[tuple[str, re.Match[str]]]:
        found = re.compile(pattern, re.MULTILINE)
        places = [(file, it) for file, text in self._texts.items() for it in found.finditer(text)]
        return [(file, it) for file, it in places if self.language != "c" or _is_compiled(file, it)]

    def breaking(self, kind: str) -> Edit:
        if kind == "delete":
            file = self.random.choice([it for it in self._texts if self.is_imported(it)])
            return Edit(kind, file, self._texts[file], None)
        places = self.places(getattr(self.syntax, kind))
        # Mostly names that other files use, as those are what an agent cannot see.
        if kind != "mistype" and self.random.random() < 0.8:
            # In C, a declaration and its definition make two files already.
            least = 3 if self.language == "c" else 2
            places = [it for it in places if self.spread[it[1]["name"]] >= least] or places
        file, match = self.random.choice(places)
        hidden = "un" if self.language == "go" else ""
        put = {
            "rename": "2",
            "signature": self.syntax.parameter,
            "unexport": hidden,
            "mistype": "x",
        }
        old = self._texts[file]
        return Edit(kind, file, old, old[: match.start("at")] + put[kind] + old[match.end("at") :])

    def harmless(self, kind: str, file: str, text: str, above: int | None = None) -> Edit:
        """Adds a statement, comment or blank line, above the given line if there is one."""
        self._serial += 1
        comment = f"{self.syntax.comment} Note N: keep this in step with its callers."
        line = {"statement": self.syntax.statement, "blank": ""}.get(kind, comment)
        sites = [
            site
            for site in self.sites(text)
            if above is None or text.count("\n", 0, site.start()) < above
        ]
        if kind == "heading" or not sites:
            heading = "<!-- Note N. -->" if file.endswith((".vue", ".svelte")) else comment
            return Edit("heading", file, text, self._filled(heading) + "\n\n" + text)
        return Edit(kind, file, text, self._inserted(line, text, self.random.choice(sites)))

    def with_error(self, text: str) -> str:
        self._serial += 1
        site = self.random.choice(self.compiled_sites(text) or self.sites(text))
        return self._inserted(self.syntax.wrong_type, text, site)

    def compiled_sites(self, text: str) -> list[re.Match[str]]:
        return [it for it in self.sites(text) if self.language != "c" or _is_compiled(".c", it)]

    def sites(self, text: str) -> list[re.Match[str]]:
        return list(re.finditer(self.syntax.site, text, re.MULTILINE))

    def _inserted(self, line: str, text: str, site: re.Match[str]) -> str:
        added = (site[0] + self._filled(line)).rstrip()
        return f"{text[: site.start()]}{added}\n{text[site.start() :]}"

    def _filled(self, template: str) -> str:
        return re.sub(r"N(?![a-z])", str(self._serial), template)

    def is_imported(self, file: str) -> bool:
        stem = file.rpartition("/")[2].partition(".")[0]
        if self.language == "go":
            return not stem.endswith("_test")
        is_unit = file.endswith(".c") or stem in ("lib", "__init__")
        return not is_unit and self.spread[stem] > 1
