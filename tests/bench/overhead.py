"""Each hook's own cost: for a file of no known language, against starting `true`."""

from collections import defaultdict
from statistics import median

from bench import trees
from bench.agent import Agent
from bench.options import Json, Options

ROUNDS = 100
NOTES = "area0/part0/notes9.txt"


def measure(options: Options) -> Json:
    samples, true = defaultdict(list), []
    with trees.tree(options, 1_000) as sandbox:
        Agent(sandbox).start()
        sandbox.settle()
        for number in range(ROUNDS):
            agent = Agent(sandbox)
            heard = agent.start() + agent.prompt() + agent.use(agent.read(NOTES))
            true.append(agent.time_true())
            heard += agent.use(agent.write(NOTES, f"Note {number}.\n"))
            true.append(agent.time_true())
            for hook, ms in (heard + agent.stop() + agent.end()).times:
                samples[hook].append(ms)
    return {"true": median(true), "hooks": {hook: median(ms) for hook, ms in samples.items()}}
