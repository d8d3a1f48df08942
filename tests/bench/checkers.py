"""Each project's batch checker: the judge, which shares no code with lsphook."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

from bench.options import CACHE
from bench.projects import C_FLAGS, Project, clang
from bench.sandbox import Ran, Sandbox

NAMES = {
    "python": "pyright",
    "typescript": "tsc",
    "go": "go build",
    "rust": "cargo check",
    "c": "clang",
    "java": "javac",
    "vue": "vue-tsc",
    "svelte": "svelte-check",
}


@dataclass(frozen=True, order=True)
class Error:
    file: str
    line: int
    column: int
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.message.splitlines()[0]}"


Parser = Callable[[Ran, Path], list[Error]]


def run(language: str, sandbox: Sandbox, tests: bool = True) -> Ran:
    """One check of the whole project; without `tests`, in its plainest and fastest form."""
    if language == "python":
        command = ["pyright", "--outputjson", "--pythonpath", ".venv/bin/python"]
    elif language == "typescript":
        command = ["tsc", "--pretty", "false"]
    elif language == "go":
        # The first form compiles as `go build` does, with the test files.
        verb = ["list", "-export", "-test"] if tests else ["build"]
        command = ["go", *verb, "-trimpath", "-gcflags=-e", "./..."]
    elif language == "rust":
        command = ["cargo", "check", "-q", "--message-format=json"]
        command += ["--all-targets", "--keep-going"] if tests else []
        command += ["--target-dir", str(sandbox.folder / "target")]
    elif language == "java":
        files = sorted(str(path) for path in sandbox.root.glob("src/**/*.java"))
        command = ["javac", "-Xmaxerrs", "10000", "-d", str(sandbox.folder / "classes"), *files]
    elif language == "vue":
        command = ["node_modules/.bin/vue-tsc", "--pretty", "false"]
    elif language == "svelte":
        command = ["node_modules/.bin/svelte-check", "--output", "machine"]
    else:
        files = sorted(path.name for path in sandbox.root.glob("*.c"))
        command = [clang(), "-fsyntax-only", "-ferror-limit=0", *C_FLAGS, *files]
    return sandbox.run(command)


def errors(project: Project, sandbox: Sandbox) -> list[Error]:
    """The project's errors as it is on disk. Verdicts are kept, by the sources' content."""
    state = json.dumps([project.title, Path(__file__).read_text(), project.texts(sandbox.root)])
    kept = CACHE / "verdicts" / hashlib.sha256(state.encode()).hexdigest()
    if kept.exists():
        return [Error(*fields) for fields in json.loads(kept.read_text())]
    ran = run(project.language, sandbox)
    found = sorted(set(_PARSERS[project.language](ran, sandbox.root)))
    if (ran.code != 0) != bool(found):
        raise RuntimeError(f"the checker's output is not understood: {ran.err}{ran.out[:2000]}")
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps([astuple(error) for error in found]))
    return found


def stopped_early(language: str, found: list[Error]) -> bool:
    """Whether there may be true errors that the checker did not get to."""
    return any(language in ("go", "java") or error.code == "fatal" for error in found)


def pyright(ran: Ran, root: Path) -> list[Error]:
    return [
        Error(
            os.path.relpath(item["file"], root),
            item["range"]["start"]["line"] + 1,
            item["range"]["start"]["character"] + 1,
            item.get("rule", ""),
            item["message"],
        )
        for item in json.loads(ran.out)["generalDiagnostics"]
        if item["severity"] == "error"
    ]


def cargo(ran: Ran, _root: Path) -> list[Error]:
    found = []
    for line in ran.out.splitlines():
        item = json.loads(line).get("message") or {}
        span = next((it for it in item.get("spans", []) if it["is_primary"]), None)
        if span and item["level"] == "error":
            # An error in another crate's macro belongs where the macro is used.
            while os.path.isabs(span["file_name"]) and span["expansion"]:
                span = span["expansion"]["span"]
            place = os.path.normpath(span["file_name"]), span["line_start"], span["column_start"]
            found.append(Error(*place, (item["code"] or {}).get("code", ""), item["message"]))
    return found


def _by_pattern(pattern: str) -> Parser:
    def parse(ran: Ran, root: Path) -> list[Error]:
        output = f"{ran.out}\n{ran.err}".replace(f"{root}/", "")
        return [
            Error(os.path.normpath(file), int(line), int(column or 1), code, message)
            for file, line, column, code, message in re.findall(pattern, output, re.MULTILINE)
        ]

    return parse


def ruff(ran: Ran, root: Path) -> list[Error]:
    return [
        Error(
            os.path.relpath(item["filename"], root),
            item["location"]["row"],
            item["location"]["column"],
            item["code"] or "",
            item["message"],
        )
        for item in json.loads(ran.out)
    ]


def eslint(ran: Ran, root: Path) -> list[Error]:
    return [
        Error(
            os.path.relpath(file["filePath"], root),
            item["line"],
            item["column"],
            item["ruleId"] or "",
            item["message"],
        )
        for file in json.loads(ran.out)
        for item in file["messages"]
        if item["severity"] == 2
    ]


mypy = _by_pattern(r"^(\S+?):(\d+):(?:(\d+):)? error: (?=.*\[([\w-]+)\]$)(.*)")
tsc = _by_pattern(r"^(\S+)\((\d+),(\d+)\): error (TS\d+): (.*)")
go = _by_pattern(r"^(?:vet: )?(\S+\.go):(\d+):(\d+): ()(.*)")
compiler = _by_pattern(r"^(\S+):(\d+):(\d+): (fatal|) ?error: (.*)")

_PARSERS: dict[str, Parser] = {
    "python": pyright,
    "typescript": tsc,
    "go": go,
    "rust": cargo,
    "c": compiler,
    "java": _by_pattern(r"^(\S+\.java):(\d+):() error: ()(.*)"),
    "vue": tsc,
    "svelte": _by_pattern(r'^\d+ ERROR "(.+?)" (\d+):(\d+) ()"(.*)"'),
}
