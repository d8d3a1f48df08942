"""Which checks run in a generated monorepo, when one package that no other uses is changed."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from bench import processes
from bench.agent import Agent
from bench.options import Json, Options
from bench.projects import write_all
from bench.sandbox import Sandbox

PACKAGES = 30
_OPTIONS = {"strict": True, "noEmit": True, "lib": ["es5"], "types": [], "skipLibCheck": True}


def _files() -> dict[str, str]:
    """Each package uses its parent in a binary tree, so the last is a leaf."""
    files = {"package.json": json.dumps({"private": True, "workspaces": ["packages/*"]})}
    for number in range(PACKAGES):
        parent, folder = (number - 1) // 2, f"packages/p{number}"
        used = f'import {{ value{parent} }} from "../../p{parent}/src/index";\n' if number else ""
        value = f"value{parent} + 1" if number else "0"
        files[f"{folder}/src/index.ts"] = f"{used}export const value{number}: number = {value};\n"
        files[f"{folder}/package.json"] = json.dumps({"name": f"p{number}", "version": "1.0.0"})
        files[f"{folder}/tsconfig.json"] = json.dumps({"compilerOptions": _OPTIONS})
    return files


def measure(options: Options) -> Json:
    files, leaf = _files(), f"packages/p{PACKAGES - 1}/src/index.ts"
    with Sandbox(options) as sandbox, ThreadPoolExecutor() as pool:
        write_all(sandbox.root, files)
        sandbox.commit()
        agent = Agent(sandbox)
        agent.start()

        def turn(addition: str) -> str:
            heard = agent.prompt() + agent.use(agent.write(leaf, files[leaf] + addition))
            heard += agent.stop()
            sandbox.settle()
            return heard.text

        status = sandbox.settle()
        turn("export const warm = 1;\n")
        running, ran = pool.submit(turn, 'export const wrong: number = "1";\n'), set[str]()
        # `tsc` takes far longer to start than this loop takes to see it.
        while not running.done():
            ran.update(filter(None, map(_package, processes.family(status["pid"]))))
            time.sleep(0.01)
        told = f"{leaf}:3:" in running.result()
    checks = sum(it["name"] == "tsc" for it in status["checks"])
    return {"checks": checks, "ran": sorted(ran), "leaf": f"p{PACKAGES - 1}", "told": told}


def _package(pid: int) -> str | None:
    """The package that this process checks, if it is a run of `tsc`."""
    words, folder = processes.command_line(pid), processes.folder(pid)
    if folder is None or "--project" not in words:
        return None
    return (folder / words[words.index("--project") + 1]).parent.name
