"""Many work trees of one repository: the first answer in each, their disk, and all at once."""

import copy
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import processes, registries, reports
from bench.agent import Agent
from bench.options import Json, Options
from bench.projects import IGNORED, write_all
from bench.sandbox import Sandbox

_CRATES = """adler2=2.0.0 anyhow=1.0.95 arrayvec=0.7.6 base64=0.22.1 bitflags=2.6.0 byteorder=1.5.0
bytes=1.9.0 cfg-if=1.0.0 either=1.13.0 equivalent=1.0.1 fastrand=2.3.0 fnv=1.0.7 glob=0.3.1
hashbrown=0.15.2 heck=0.5.0 hex=0.4.3 indexmap=2.7.0 itoa=1.0.14 lazy_static=1.5.0 log=0.4.22
memchr=2.7.4 once_cell=1.20.2 percent-encoding=2.3.1 regex-syntax=0.8.5 ryu=1.0.18
scopeguard=1.2.0 semver=1.0.24 serde=1.0.217 serde_json=1.0.134 smallvec=1.13.2"""


def _rust(root: Path) -> None:
    needs = "".join('{} = "={}"\n'.format(*it.split("=")) for it in _CRATES.split())
    package = '[package]\nname = "trees"\nedition = "2021"\n\n[workspace]\n'
    source = "pub fn show(value: u32) -> String {\n    serde_json::json!(value).to_string()\n}\n"
    write_all(root, {"Cargo.toml": f"{package}\n[dependencies]\n{needs}", "src/lib.rs": source})
    registries.run(root, "cargo", "fetch", "-q")


def _typescript(root: Path) -> None:
    options = {"strict": True, "noEmit": True, "lib": ["es2020"], "types": [], "skipLibCheck": True}
    files = {
        "package.json": json.dumps({"name": "trees"}),
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "src/index.ts": "export const show = (value: number): string => `${value}`;\n",
    }
    write_all(root, files)


@dataclass(frozen=True)
class Subject:
    file: str
    # A line with an error, in which `_N` stands for a number.
    wrong: str


SUBJECTS = {
    "rust": Subject("src/lib.rs", 'pub const WRONG_N: u32 = "text";\n'),
    "typescript": Subject("src/index.ts", 'export const wrong_N: number = "text";\n'),
}


def measure(options: Options, language: str) -> Json:
    subject, count = SUBJECTS[language], options.sizes.trees
    prepare = _rust if language == "rust" else _typescript
    with Sandbox(options) as main, ExitStack() as stack:
        registries.copy(registries.kept(f"projects/trees-{language}", prepare), main.root)
        (main.root / ".gitignore").write_text(IGNORED)
        main.commit()
        agents, first, disk, right = [], [], [], []
        for number in range(count):
            sandbox = _work_tree(main, number, stack) if number else main
            started, agent = time.perf_counter(), Agent(sandbox)
            agent.start()
            if not number:
                sandbox.settle()
            is_right, told_at = _break(agent, subject, number)
            first.append((told_at - started) * 1000)
            right.append(is_right)
            agents.append(agent)
            sandbox.settle()
            disk.append(int(main.must("du", "-sk", main.home / ".cache").out.split()[0]) * 1024)
        result: Json = {"trees": count, "first": first[1:], "first_right": sum(right[1:])}
        result |= {"disk": disk, **_all_at_once(agents, subject)}
        if language == "rust":
            main.must("git", "checkout", "--", ".")
            target = main.folder / "target"
            result["cold"] = main.must("cargo", "check", "-q", "--target-dir", target).ms
    return result


def _work_tree(main: Sandbox, number: int, stack: ExitStack) -> Sandbox:
    """It shares the first one's HOME."""
    sandbox = copy.copy(main)
    sandbox.root = main.folder / f"tree{number}"
    main.must("git", "worktree", "add", "-q", "--detach", sandbox.root)
    stack.callback(sandbox.lsphook, "stop")
    return sandbox


def _break(agent: Agent, subject: Subject, number: int) -> tuple[bool, float]:
    """A turn that adds an error, on a line where no other tree has one, and then a turn that
    mends it. Gives whether just that error was told and held the stop, and when it was told."""
    text = (agent.sandbox.root / subject.file).read_text()
    broken = text + "\n" * number + subject.wrong.replace("_N", f"_{number}")
    place = {(subject.file, broken.count("\n"))}
    heard = agent.prompt() + agent.use(agent.write(subject.file, broken))
    told_at = time.perf_counter()
    stop = agent.stop()
    if not reports.places(heard.text):
        told_at = time.perf_counter()
    mended = agent.prompt() + agent.use(agent.write(subject.file, text))
    last = agent.stop()
    is_right = {*reports.places((heard + stop).text)} == {*reports.places(stop.text)} == place
    is_right &= not reports.places(mended.text) and not last.texts
    if not is_right:
        print(f"FAULT in tree {number}, for {place}:", *(it.texts for it in (heard, stop, mended)))
        print(f"  and at the last stop: {last.texts}")
    return is_right, told_at


def _all_at_once(agents: list[Agent], subject: Subject) -> Json:
    brokers = [agent.sandbox.settle()["pid"] for agent in agents]
    most = 0
    with ThreadPoolExecutor(len(agents)) as pool:
        turns = [pool.submit(_break, it, subject, 20 + n) for n, it in enumerate(agents)]
        while not most or not all(it.done() for it in turns):
            most = max(most, 1, sum(map(processes.servers_bytes, brokers)))
            time.sleep(0.2)
    budget = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    return {"right": sum(it.result()[0] for it in turns), "memory": most, "budget": budget}
