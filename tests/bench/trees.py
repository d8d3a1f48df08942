"""Generated Python projects of any size. ty serves them, as it adds least to the broker's cost."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain

from bench.options import CACHE, Options
from bench.sandbox import Sandbox

SERVED_BY_TY = '[project]\nname = "generated"\nversion = "1"\n\n[tool.ty]\n'
_MODULES_PER_FOLDER, _FILES_PER_FOLDER = 7, 10


def module(number: int) -> str:
    """The name of a module that the next one in its folder imports."""
    return f"{_folder(number)}/m0.py"


def _folder(number: int) -> str:
    return f"area{number // 100}/part{number % 100}"


def _files(count: int) -> Iterator[tuple[str, str]]:
    for number in range(count):
        folder, place = divmod(number, _FILES_PER_FOLDER)
        if place >= _MODULES_PER_FOLDER:
            yield f"{_folder(folder)}/notes{place}.txt", f"Notes on step {number}.\n"
            continue
        package, before = _folder(folder).replace("/", "."), f"step{number - 1}"
        imports = f"from {package}.m{place - 1} import {before}\n\n\n" if place else ""
        called = before if place else "abs"
        body = f"def step{number}(value: int) -> int:\n    return {called}(value)\n"
        yield f"{_folder(folder)}/m{place}.py", imports + body


def tree(options: Options, count: int) -> AbstractContextManager[Sandbox]:
    return kept(options, str(count), chain(_files(count - 1), [("pyproject.toml", SERVED_BY_TY)]))


@contextmanager
def kept(options: Options, title: str, files: Iterable[tuple[str, str]]) -> Iterator[Sandbox]:
    """A sandbox on a git work tree of these files, which is kept in the cache."""
    with Sandbox(options) as sandbox:
        sandbox.root = CACHE / "trees" / title
        complete = sandbox.root.with_suffix(".complete")
        if not complete.exists():
            shutil.rmtree(sandbox.root, ignore_errors=True)
            for name, text in files:
                (sandbox.root / name).parent.mkdir(parents=True, exist_ok=True)
                (sandbox.root / name).write_text(text)
            sandbox.commit()
            complete.touch()
        sandbox.must("git", "checkout", "--", ".")
        yield sandbox


def broker_megabytes(sandbox: Sandbox) -> float:
    """The resident memory of the broker alone, once it is idle, as the system counts it."""
    pid = str(sandbox.settle()["pid"])
    return int(sandbox.must("ps", "-o", "rss=", "-p", pid).out) * 1024 / 1e6
