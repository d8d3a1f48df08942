"""Runs a noxfile.py or a tasks.py on the stage, in the place of nox or invoke.

    sessions.py nox|invoke FILE --list [TAG...]    prints each name, and whether it runs by default
    sessions.py nox|invoke FILE NAME [ARGUMENT...] runs one, whose commands reach the stand-ins

The runner itself would make environments and install packages, and a checkout seldom has it.
"""

from __future__ import annotations

import builtins
import contextlib
import os
import runpy
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

TOP = os.getcwd()
TASKS: dict[str, Task] = {}


class Anything:
    """Has every attribute and can be called. `unittest.mock` would take longer to load than the rest."""

    def __init__(self, *_: Any, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__dict__.setdefault(name, Anything())

    def __call__(self, *_: Any, **__: Any) -> Any:
        return Anything()

    __getitem__ = __truediv__ = __or__ = __ror__ = __enter__ = __call__
    __lt__ = __le__ = __gt__ = __ge__ = __call__

    def __exit__(self, *_: object) -> None:
        pass

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __str__(self) -> str:
        return "__lsphook_unknown__"

    __fspath__ = __str__


class Failed(Exception):
    """A command has failed."""


class Skipped(Exception):
    """The session has skipped itself."""


class Task:
    def __init__(self, function: Callable[..., Any], before: list[Any], options: dict[str, Any]) -> None:
        self.function = function
        self.before = before + list(options.get("pre") or options.get("requires") or [])
        self.options = options
        self.__name__ = options.get("name") or function.__name__
        TASKS[self.__name__] = self

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    def run(self, arguments: list[str]) -> None:
        for needed in self.before:
            task = TASKS.get(needed) if isinstance(needed, str) else needed
            if isinstance(task, Task):
                task.run([])
        rows = getattr(self, "rows", None) or getattr(self.function, "rows", [{}])
        for row in rows:
            with contextlib.suppress(Skipped):
                self.function(Session(self, arguments), **row)
            os.chdir(TOP)


def register(*given: Any, **options: Any) -> Any:
    """Is `nox.session` and `invoke.task`, with or without arguments."""
    if len(given) == 1 and callable(given[0]) and not isinstance(given[0], Task):
        return Task(given[0], [], options)
    return lambda function: Task(function, list(given), options)


class Parameter(tuple):  # type: ignore[type-arg]
    """Is `nox.param`."""


def parametrize(names: Any, values: Any, **_: Any) -> Callable[[Any], Any]:
    keys = [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)

    def decorate(function: Any) -> Any:
        rows = []
        for value in values:
            is_whole_row = len(keys) > 1 or isinstance(value, Parameter)
            row = dict(zip(keys, value if is_whole_row else [value]))
            row.pop("python", None)
            rows += [{**row, **other} for other in getattr(function, "rows", [{}])]
        function.rows = rows
        return function

    return decorate


class Folder:
    """Changes the folder at once, and back at the end of a `with`."""

    def __init__(self, path: Any) -> None:
        self.former = os.getcwd()
        os.chdir(path)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        os.chdir(self.former)


class Session:
    """Is nox's `Session` and invoke's `Context`."""

    interactive = False
    chdir = cd = Folder

    def __init__(self, task: Task, arguments: list[str]) -> None:
        python = task.options.get("python")
        self.name = task.__name__
        self.python = python[-1] if isinstance(python, (list, tuple)) and python else python or "3"
        self.posargs = list(arguments)
        self.env: dict[str, str] = {}
        self.invoked_from = TOP
        self.bin = self.create_tmp()
        self.cache_dir = Path(self.bin)
        self.virtualenv = Anything(location=self.bin, bin=self.bin, venv_backend="virtualenv")

    def __getattr__(self, name: str) -> Any:
        return Anything()

    def create_tmp(self) -> str:
        return os.environ["TMPDIR"]

    def skip(self, *_: Any) -> None:
        raise Skipped

    def error(self, *message: Any) -> None:
        raise Failed(*message)

    def notify(self, target: Any, posargs: Any = None) -> None:
        task = TASKS.get(target) if isinstance(target, str) else target
        if task and task.__name__ != self.name:
            task.run(list(posargs or []))

    def run(self, *words: Any, **options: Any) -> Any:
        is_invoke = sys.argv[1] == "invoke"
        command = [words[0]] if is_invoke else ['"$@"', "bash", *map(str, words)]
        added = {**self.env, **(options.get("env") or {})}
        env = {**os.environ, **{name: str(value) for name, value in added.items() if value is not None}}
        output = subprocess.PIPE if options.get("silent") or options.get("hide") else None
        done = subprocess.run(["bash", "-c", *command], env=env, stdout=output, text=True, check=False)
        if done.returncode not in (options.get("success_codes") or [0]) and not options.get("warn"):
            raise Failed(f"{words[0]} failed")
        if is_invoke:
            status = done.returncode
            return Anything(ok=not status, failed=bool(status), exited=status, return_code=status, stdout=done.stdout or "")
        return done.stdout if output else True

    @contextlib.contextmanager
    def prefix(self, _: str) -> Iterator[None]:
        yield


def stand_in_for_modules() -> Any:
    """Makes the runners importable, and any other package that the project's own code misses."""
    runner: Any = Anything(session=register, task=register, parametrize=parametrize, Session=Session, Context=Session)
    runner.param = lambda *values, **_: Parameter(values)
    runner.options.sessions = None
    runner.command.CommandFailed = runner.exceptions.UnexpectedExit = runner.UnexpectedExit = Failed
    runner.Exit = runner.exceptions.Exit = Failed
    runner.project.load_toml = load_toml
    runner.project.python_versions = lambda *_, **__: ["3"]
    runner.sessions = runner.tasks = runner.context = runner
    really_import = builtins.__import__

    def load(name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0) -> Any:
        top, _, inner = name.partition(".")
        if level == 0 and top in ("nox", "nox_uv", "nox_poetry", "invoke"):
            return getattr(runner, inner) if inner and names else runner
        is_for_project = str((scope or {}).get("__file__")).startswith(TOP)
        try:
            module = really_import(name, scope, local, names, level)
        except ImportError:
            if not is_for_project:
                raise
            return Anything()
        if is_for_project and "importlib.metadata" in sys.modules:
            # No package is installed here, and a noxfile may ask for the version of nox.
            vars(sys.modules["importlib.metadata"])["version"] = lambda _: "9999.0.0"
        return module

    builtins.__import__ = load  # type: ignore[assignment]
    return runner


def load_toml(path: str = "pyproject.toml", **_: Any) -> Any:
    try:
        import tomllib
    except ImportError:
        return Anything()
    return tomllib.loads(Path(path).read_text()) if str(path).endswith(".toml") else Anything()


def refuse_network(*_: Any, **__: Any) -> None:
    raise OSError("it needs the network")


def main() -> None:
    _, _, file, name, *arguments = sys.argv
    socket.getaddrinfo = socket.socket.connect = refuse_network  # type: ignore[assignment, method-assign]
    runner = stand_in_for_modules()
    sys.path.insert(0, TOP)
    runpy.run_path(os.path.abspath(file), run_name="noxfile")
    if name != "--list":
        TASKS[name].run(arguments)
        return
    chosen = runner.options.sessions
    for name, task in TASKS.items():
        is_default = task.options.get("default", True) if chosen is None else name in chosen
        if arguments:
            is_default = bool(set(arguments) & set(task.options.get("tags") or []))
        print("task", "default" if is_default else "named", name)


main()
