"""The CPU time that one change to a widely used C++ header costs, in a generated project."""

import json
import resource

from bench import processes
from bench.agent import Agent
from bench.options import Json, Options
from bench.projects import write_all
from bench.sandbox import Sandbox

USERS = 20
HEADER = "#pragma once\n#include <vector>\n\nint area(const std::vector<int>& sides{});\n"
USER = '#include "shape.h"\n\nint use{0}() {{ return area({{{0}, 2}}); }}\n'


def _children_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def measure(options: Options) -> Json:
    users = {f"use{number}.cpp": USER.format(number) for number in range(USERS)}
    with Sandbox(options) as sandbox:
        commands = [
            {"directory": str(sandbox.root), "file": name, "arguments": ["c++", "-c", name]}
            for name in users
        ]
        others = {"shape.h": HEADER.format(""), "compile_commands.json": json.dumps(commands)}
        write_all(sandbox.root, users | others)
        sandbox.commit()
        agent = Agent(sandbox)
        agent.start()
        broker = sandbox.settle()["pid"]
        # The first change also starts the server and takes the baselines.
        for parameter in (", int scale = 1", ", long scale = 1"):
            before = processes.cpu_ms(broker)
            heard = agent.use(agent.write("shape.h", HEADER.format(parameter))) + agent.stop()
            sandbox.settle()
            ours = processes.cpu_ms(broker) - before
        before = _children_ms()
        sandbox.must("c++", "-fsyntax-only", *users)
    return {"ours": ours, "compiler": _children_ms() - before, "said": heard.text}
