"""How time and memory grow with the files in a tree, and with the dependents of one file."""

import time
from statistics import median

from bench import reports, trees
from bench.agent import Agent
from bench.floors import Ty
from bench.options import PAUSE, Json, Options
from bench.sandbox import Sandbox
from bench.timing import timed

FILES = (1_000, 10_000, 100_000)
DEPENDENTS = (30, 300, 3_000)
COLD_STARTS, SHELL_CALLS, EDITS = 5, 9, 3

SHARED = "def area(width: int{}) -> int:\n    return width\n"
DEPENDENT = "from shared import area\n\n\ndef use() -> int:\n    return area({})\n"


def measure(options: Options) -> Json:
    return {
        "files": {str(count): _by_files(options, count) for count in FILES},
        "dependents": {str(count): _by_dependents(options, count) for count in DEPENDENTS},
    }


def _by_files(options: Options, count: int) -> Json:
    samples: dict[str, list[float]] = {
        name: [] for name in ("start", "true", "ready", "shell", "git", "edit")
    }
    with trees.tree(options, count) as sandbox:
        agent = Agent(sandbox)
        sandbox.must("git", "status")
        for _ in range(COLD_STARTS):
            sandbox.must(sandbox.program, "stop")
            samples["true"] += [agent.time_true() for _ in range(10)]
            agent = Agent(sandbox)
            samples["start"].append(agent.start().ms)
        with timed(samples["ready"]):
            sandbox.settle()
        for _ in range(SHELL_CALLS):
            samples["shell"].append(agent.use(agent.shell("ls")).ms)
            samples["git"].append(sandbox.must("git", "status").ms)
        name = trees.module(0)
        text = (sandbox.root / name).read_text()
        for number in range(EDITS + 1):
            edited = text.replace("    return", f"    print({number})\n    return")
            samples["edit"].append(agent.use(agent.write(name, edited)).ms)
            sandbox.settle()
        del samples["edit"][0]  # it may have had to wait for the server to load
        # A broker that had stopped following the tree would be fast too.
        heard = agent.use(agent.shell(f"sed -i s/step0/renamed/ {name}")) + agent.stop()
        if "m1.py:1:" not in heard.text:
            raise RuntimeError(f"a broken import in {count} files was not told: {heard.text!r}")
        memory = trees.broker_megabytes(sandbox)
    return {name: median(ms) for name, ms in samples.items()} | {"memory": memory}


def _by_dependents(options: Options, count: int) -> Json:
    """One change of a signature, which breaks every dependent."""
    names = [f"users/part{number // 10}/use{number}.py" for number in range(count)]
    files = {name: DEPENDENT.format(number) for number, name in enumerate(names)}
    files |= {"shared.py": SHARED.format(""), "pyproject.toml": trees.SERVED_BY_TY}
    broken = SHARED.format(", height: int")
    direct: list[float] = []
    with Sandbox(options) as sandbox:
        for name, text in files.items():
            (sandbox.root / name).parent.mkdir(parents=True, exist_ok=True)
            (sandbox.root / name).write_text(text)
        sandbox.commit()
        with Ty(sandbox) as floor:
            for text in (files["shared.py"], broken):
                with timed(direct):
                    floor.send_text("shared.py", text)
                    floor.check(["shared.py", *names])
        agent = Agent(sandbox)
        agent.start()
        sandbox.settle()
        agent.use(agent.write("shared.py", files["shared.py"] + "# Warm.\n"))
        time.sleep(PAUSE)
        edit = agent.use(agent.write("shared.py", broken))
        stop = agent.stop()
        memory = trees.broker_megabytes(sandbox)
    told = max((it.errors for it in reports.sections((edit + stop).text)), default=0)
    whole = edit.ms + stop.ms
    return {"edit": edit.ms, "all": whole, "direct": direct[-1], "told": told, "memory": memory}
