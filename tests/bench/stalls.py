"""Jobs that must not hold up the hooks, and one whose cost must grow in step with its size."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench import trees
from bench.agent import Agent
from bench.options import Json, Options
from bench.projects import write_all
from bench.sandbox import Sandbox

FOLDERS, FILES, LINES = 17_000, 20_000, (12_500, 25_000, 50_000)
CALLS = 30


def measure(options: Options) -> Json:
    return {
        "ignore": _after_gitignore(options),
        "since": _during_check_since(options),
        "variable": _with_changing_variable(options),
        "signatures": _signatures(options),
    }


def _started(sandbox: Sandbox) -> Agent:
    agent = Agent(sandbox)
    agent.start()
    sandbox.settle()
    return agent


def _shell_calls(agent: Agent) -> float:
    return median(agent.use(agent.shell("ls")).ms for _ in range(CALLS))


def _after_gitignore(options: Options) -> Json:
    files = {f"area{n // 100}/part{n % 100}/notes.txt": "Notes.\n" for n in range(FOLDERS)}
    with trees.kept(options, "folders", [*files.items(), (".gitignore", "")]) as sandbox:
        agent = _started(sandbox)
        before = _shell_calls(agent)
        agent.use(agent.write(".gitignore", "*.log\n"))
        return {"before": before, "after": _shell_calls(agent)}


def _during_check_since(options: Options) -> Json:
    with trees.tree(options, FILES) as sandbox, ThreadPoolExecutor() as pool:
        agent, name = _started(sandbox), trees.module(0)
        agent.use(agent.write(name, (sandbox.root / name).read_text() + "print(missing)\n"))
        sandbox.settle()
        check = pool.submit(sandbox.lsphook, "check", "--since", "HEAD", "--timeout=600")
        hooks: list[float] = []
        while not hooks or not check.done():
            hooks += [ms for _, ms in agent.use(agent.shell("ls")).times]
            time.sleep(0.05)
        ran = check.result()
        if "missing" not in ran.out:
            raise RuntimeError(f"`check --since` missed an error: {ran.out}{ran.err}")
    return {"slowest": max(hooks), "hooks": len(hooks), "check": ran.ms}


def _with_changing_variable(options: Options) -> Json:
    samples: dict[str, list[float]] = {"same": [], "changing": []}
    with trees.tree(options, 1_000) as sandbox:
        agent, name = _started(sandbox), trees.module(0)
        text = (sandbox.root / name).read_text()
        for number in range(4 * CALLS):
            kind = "changing" if number // 10 % 2 else "same"
            agent.changes_environment = kind == "changing"
            samples[kind].append(agent.use(agent.write(name, f"{text}# Edit {number}.\n")).ms)
    return {kind: median(ms) for kind, ms in samples.items()}


def _signatures(options: Options) -> Json:
    def module(lines: int, version: int) -> str:
        function = "def step{}(value: int, more{}: int = 0) -> int:\n    return value\n\n\n"
        return "".join(function.format(number, version) for number in range(lines // 4))

    result = {}
    # With the default budget, a hook that gave up would look fast.
    with Sandbox(options, generous=True) as sandbox:
        files = {f"lines{lines}.py": module(lines, 0) for lines in LINES}
        users = "".join(f"import lines{lines}\n" for lines in LINES)
        write_all(sandbox.root, files | {"user.py": users, "pyproject.toml": trees.SERVED_BY_TY})
        sandbox.commit()
        agent = _started(sandbox)
        for lines in LINES:
            samples = []
            for version in range(1, 4):
                samples.append(
                    agent.use(agent.write(f"lines{lines}.py", module(lines, version))).ms
                )
                sandbox.settle()
            result[str(lines)] = median(samples)
    return result
