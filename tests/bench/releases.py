"""Real projects' consecutive releases, and the commands that their CI runs.

A package ships without its CI files, so each project gets a workflow that names those commands.
Only sources are replayed. Manifests and the checks' settings stay as one release has them.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import checkers, registries
from bench.checkers import Parser
from bench.edits import Texts
from bench.projects import C_FLAGS, IGNORED, write_all, write_compile_commands


@dataclass(frozen=True)
class Command:
    line: str
    parse: Parser
    # What the oracle adds, for output that it can read and for a run that is incremental.
    flags: str = ""
    # An error keeps it from some of the code.
    stops_early: bool = False
    instead: str = ""

    @property
    def for_oracle(self) -> str:
        return self.instead or f"{self.line} {self.flags}"


@dataclass(frozen=True)
class History:
    name: str
    versions: tuple[str, ...]
    sources: Callable[[str], Texts]
    prepare: Callable[[Path], None]
    commands: tuple[Command, ...]
    # A file, and a harmless addition to it, in which N stands for a number.
    addition: tuple[str, str]

    def copy_to(self, root: Path) -> None:
        """Writes the first release."""
        registries.copy(registries.kept(f"histories/{self.name}", self.prepare), root)
        steps = "".join(f"      - run: {it.line}\n" for it in self.commands)
        job = f"on: push\njobs:\n  check:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
        files = {".github/workflows/ci.yml": job, ".gitignore": IGNORED}
        write_all(root, files | self.sources(self.versions[0]))
        if self.name == "zlib":
            write_compile_commands(root, "cc")


def _read(folder: Path, *globs: str, without: tuple[str, ...] = (), prefix: str = "") -> Texts:
    paths = sorted(path.relative_to(folder) for glob in globs for path in folder.glob(glob))
    wanted = (it for it in paths if not set(it.parts) & set(without))
    return {f"{prefix}{it}": (folder / it).read_text() for it in wanted}


def _markdown_it(root: Path) -> None:
    shutil.copy(registries.sdist("markdown-it-py", "3.0.0") / "pyproject.toml", root)
    registries.venv(root, "mdurl==0.1.2", "linkify-it-py==2.0.3", "typing-extensions==4.12.2")


def _itsdangerous(root: Path) -> None:
    shutil.copy(registries.sdist("itsdangerous", "2.2.0") / "pyproject.toml", root)
    registries.venv(root, "typing-extensions==4.12.2")


_QUERY_PACKAGES = ("query-core", "query-persist-client-core", "query-sync-storage-persister")
_ESLINT_CONFIG = """import tseslint from "typescript-eslint";

export default [
  tseslint.configs.base,
  {
    files: ["**/*.ts"],
    rules: {
      "@typescript-eslint/array-type": ["error", { default: "generic" }],
      "@typescript-eslint/consistent-type-imports": "error",
      "@typescript-eslint/method-signature-style": "error",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "no-shadow": "error",
      "prefer-const": "error",
    },
    linterOptions: { reportUnusedDisableDirectives: "off" },
  },
];
"""


def _query_sources(version: str) -> Texts:
    texts: Texts = {}
    for name in _QUERY_PACKAGES:
        package = registries.npm(f"@tanstack/{name}", version)
        prefix = f"packages/{name}/"
        texts |= _read(package, "src/**/*.ts", without=("__tests__", "tests"), prefix=prefix)
    return texts


def _query(root: Path) -> None:
    tools = {"typescript": "5.9.3", "eslint": "10.17.0", "typescript-eslint": "8.78.0"}
    options = {"strict": True, "noEmit": True, "target": "es2020", "module": "esnext"}
    options |= {"moduleResolution": "bundler", "skipLibCheck": True, "noUnusedLocals": True}
    settings = {"compilerOptions": {**options, "types": []}, "include": ["src", "../../env.d.ts"]}
    manifest = {"private": True, "workspaces": ["packages/*"], "devDependencies": tools}
    files = {
        "package.json": json.dumps(manifest),
        "eslint.config.mjs": _ESLINT_CONFIG,
        "env.d.ts": "declare const process: { env: Record<string, string | undefined> };\n",
    }
    for number, name in enumerate(_QUERY_PACKAGES):
        needs = {f"@tanstack/{it}": "*" for it in _QUERY_PACKAGES[:number]}
        package = {"name": f"@tanstack/{name}", "version": "5.0.0", "type": "module"}
        files[f"packages/{name}/package.json"] = json.dumps(
            {**package, "exports": "./src/index.ts", "dependencies": needs}
        )
        files[f"packages/{name}/tsconfig.json"] = json.dumps(settings)
    write_all(root, files)
    registries.npm_install(root)


def _bytes(root: Path) -> None:
    manifest = (registries.crate("bytes", "1.5.0") / "Cargo.toml").read_text()
    write_all(root, {"Cargo.toml": f"{manifest}\n[workspace]\n", "src/lib.rs": ""})
    registries.run(root, "cargo", "fetch", "-q")


def _zerolog_sources(version: str) -> Texts:
    module = registries.go_module("github.com/rs/zerolog", version)
    return _read(module, "**/*.go", without=("cmd", "hlog", "journald"))


def _zerolog(root: Path) -> None:
    for name in ("go.mod", "go.sum"):
        shutil.copy(registries.go_module("github.com/rs/zerolog", "1.33.0") / name, root)
    registries.run(root, "go", "mod", "download")


# The releases of the libz-sys crate that carry zlib's.
_LIBZ_SYS = {"1.2.11": "1.1.8", "1.3.1": "1.1.22"}


def _zlib_sources(version: str) -> Texts:
    return _read(registries.crate("libz-sys", _LIBZ_SYS[version]) / "src/zlib", "*.[ch]")


def _zlib(root: Path) -> None:
    (root / "Makefile").write_text(
        "check: $(patsubst %.c,%.ok,$(wildcard *.c))\n"
        f"%.ok: %.c $(wildcard *.h)\n\tcc {' '.join(C_FLAGS)} -fsyntax-only $<\n\ttouch $@\n"
    )


def _go(tags: str) -> tuple[Command, Command]:
    # The same compiling, without linking and running the tests.
    compile_only = f"go list -export -test -gcflags=-e {tags}./..."
    return (
        Command(f"go test {tags}./...", checkers.go, stops_early=True, instead=compile_only),
        Command(f"go vet {tags}./...", checkers.go, stops_early=True),
    )


_MYPY_FLAGS = "--python-executable .venv/bin/python --show-column-numbers --no-pretty"
_PYTHON_ADDITION = "\n\ndef _added_N() -> int:\n    return N\n"

HISTORIES = {
    history.name: history
    for history in (
        History(
            "markdown-it-py",
            ("2.1.0", "2.2.0", "3.0.0"),
            lambda it: _read(registries.wheel("markdown-it-py", it), "markdown_it/**/*.py"),
            _markdown_it,
            (
                Command("mypy markdown_it", checkers.mypy, _MYPY_FLAGS),
                Command("ruff check markdown_it", checkers.ruff, "--output-format=json --no-fix"),
            ),
            ("markdown_it/renderer.py", _PYTHON_ADDITION),
        ),
        History(
            "itsdangerous",
            ("2.0.1", "2.1.0", "2.1.1", "2.1.2", "2.2.0"),
            lambda it: _read(registries.wheel("itsdangerous", it), "*/*.py", prefix="src/"),
            _itsdangerous,
            (
                Command("mypy src", checkers.mypy, _MYPY_FLAGS),
                Command("pyright", checkers.pyright, "--outputjson --pythonpath .venv/bin/python"),
                Command("ruff check src", checkers.ruff, "--output-format=json --no-fix"),
            ),
            ("src/itsdangerous/signer.py", _PYTHON_ADDITION),
        ),
        History(
            "tanstack-query",
            ("5.0.0", "5.17.19", "5.28.6", "5.40.0", "5.45.0", "5.56.2", "5.62.0"),
            _query_sources,
            _query,
            (
                *(
                    Command(f"tsc -p packages/{it}", checkers.tsc, "--incremental --pretty false")
                    for it in _QUERY_PACKAGES
                ),
                Command("eslint packages", checkers.eslint, "--format=json"),
            ),
            ("packages/query-core/src/utils.ts", "\nexport const addedN = N\n"),
        ),
        History(
            "bytes",
            ("1.4.0", "1.5.0", "1.6.1", "1.7.1", "1.8.0", "1.9.0"),
            lambda it: _read(registries.crate("bytes", it), "src/**/*.rs", "tests/*.rs"),
            _bytes,
            (
                Command(
                    "cargo check --all-targets --all-features",
                    checkers.cargo,
                    "-q --keep-going --message-format=json",
                    stops_early=True,
                ),
                Command(
                    "cargo check --no-default-features",
                    checkers.cargo,
                    "-q --message-format=json",
                    stops_early=True,
                ),
            ),
            ("src/bytes.rs", "\nconst _: u32 = N;\n"),
        ),
        History(
            "zerolog",
            ("1.28.0", "1.29.0", "1.29.1", "1.30.0", "1.31.0", "1.32.0", "1.33.0"),
            _zerolog_sources,
            _zerolog,
            (*_go(""), *_go("-tags binary_log ")),
            ("event.go", "\nconst _ = N\n"),
        ),
        History(
            "zlib",
            tuple(_LIBZ_SYS),
            _zlib_sources,
            _zlib,
            (Command("make check", checkers.compiler, "-k -s", stops_early=True),),
            ("deflate.c", "\nint added_N(void);\n"),
        ),
    )
}
