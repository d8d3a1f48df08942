"""What a setting costs: two brokers that differ only in it get the same edits, taking turns."""

from collections.abc import Callable
from contextlib import ExitStack

from bench import latency
from bench.agent import Agent
from bench.options import Json, Options
from bench.projects import PROJECTS, Project
from bench.sandbox import Sandbox

# A check in the background would slow the other broker's turn, and no hook here waits for it.
_NO_TSC = "checks.tsc.enabled = false"
CONFINED = ("typescript", "rust")


def confinement(options: Options, language: str) -> Json:
    project = PROJECTS[language]
    edits = latency.harmless_edits(project, options.seed, options.sizes.confined_edits, files=1)

    def step(agent: Agent, number: int) -> float:
        edit = edits[number]
        heard = agent.use(agent.write(edit.file, edit.new or ""))
        if heard.texts:
            raise RuntimeError(f"a harmless edit was not met with silence: {heard.text}")
        return heard.ms

    return _compare(options, project, "confine = false", len(edits), step)


def fixes(options: Options) -> Json:
    project = PROJECTS["typescript"]
    texts = project.texts(project.pristine())
    file = latency.harmless_edits(project, options.seed, 0, files=1)[0].file
    offered = []

    def step(agent: Agent, number: int) -> float:
        mended = f"// Mended {number}.\n"
        misspelled = f"export const wrong{number} = parseFlaot('1');\n"
        heard = agent.use(agent.write(file, texts[file] + misspelled))
        if "parseFlaot" not in heard.text:
            raise RuntimeError(f"a misspelled name was not told: {heard.text!r}")
        offered.append("fix: " in heard.text)
        agent.use(agent.write(file, texts[file] + mended))
        return heard.ms

    count = options.sizes.breaking_edits + 1
    result = _compare(options, project, "policy.quick_fixes = false", count, step)
    return result | {"offered": sum(offered[2:])}


def _compare(
    options: Options, project: Project, off: str, count: int, step: Callable[[Agent, int], float]
) -> Json:
    """The first step warms the servers, and is not counted."""
    agents: dict[str, Agent] = {}
    samples: dict[str, list[float]] = {"on": [], "off": []}
    with ExitStack() as stack:
        for name, setting in (("on", ""), ("off", off)):
            sandbox = stack.enter_context(Sandbox(options, options.generous, setting, _NO_TSC))
            project.copy_to(sandbox.root)
            sandbox.commit()
            agents[name] = Agent(sandbox)
            agents[name].start()
            sandbox.settle()
        for number in range(count):
            for name in sorted(agents, reverse=number % 2 == 0):
                samples[name].append(step(agents[name], number))
                agents[name].sandbox.settle()
    return {name: ms[1:] for name, ms in samples.items()}
