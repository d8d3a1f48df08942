"""The time of a stop: straight after a harmless edit, and with nothing left to do."""

from bench.agent import Agent
from bench.ci import Ci
from bench.options import Json, Options
from bench.releases import HISTORIES, History
from bench.sandbox import Sandbox
from bench.timing import timed


def measure(options: Options, name: str) -> Json:
    history = HISTORIES[name]
    with Sandbox(options) as sandbox, Sandbox(options) as apart:
        history.copy_to(sandbox.root)
        sandbox.commit()
        agent = Agent(sandbox)
        agent.start()
        return _time(agent, Ci(history, apart), history, options.sizes.stops)


def _time(agent: Agent, ci: Ci, history: History, count: int) -> Json:
    samples: dict[str, list[float]] = {name: [] for name in ("stop", "checks", "idle", "stat")}
    texts, sandbox = history.sources(history.versions[0]), agent.sandbox
    file, addition = history.addition
    sandbox.settle()
    # A first turn warms the checks.
    texts[file] += addition.replace("N", str(count))
    agent.use(agent.write(file, texts[file]))
    agent.stop()
    sandbox.settle()
    ci.run(texts)
    paths, held = [sandbox.root / name for name in texts], 0
    for number in range(count):
        texts[file] += addition.replace("N", str(number))
        agent.prompt()
        agent.use(agent.write(file, texts[file]))
        stop = agent.stop()
        sandbox.settle()
        agent.prompt()
        idle = agent.stop()
        with timed(samples["stat"]):
            for path in paths:
                path.stat()
        samples["stop"].append(stop.ms)
        samples["idle"].append(idle.ms)
        samples["checks"].append(ci.run(texts)[1])
        if stop.texts or idle.texts:
            held += 1
            print(f"FAULT in {history.name}, after a harmless edit: {(stop + idle).text}")
    return samples | {"stops_held": held}
