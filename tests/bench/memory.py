"""The broker's memory over a long session, in which errors keep coming and going."""

from bench import trees
from bench.agent import Agent
from bench.options import Json, Options

SAMPLES, FILES = 10, 50


def measure(options: Options) -> Json:
    megabytes, told, edits = [], 0, options.sizes.session_edits
    with trees.tree(options, 1_000) as sandbox:
        agent = Agent(sandbox)
        agent.start()
        sandbox.settle()
        texts = {
            name: (sandbox.root / name).read_text() for name in map(trees.module, range(FILES))
        }
        for number in range(edits):
            name = trees.module(number // 2 % FILES)
            # No text and no message ever comes twice, so whatever is kept of them adds up.
            line = f"# Edit {number}.\n" if number % 2 else f"print(missing{number})\n"
            heard = agent.use(agent.write(name, texts[name] + line))
            told += f"missing{number}" in heard.text
            if (number + 1) % max(edits // SAMPLES, 1) == 0:
                megabytes.append(trees.broker_megabytes(sandbox))
                print(f"  {number + 1} edits: {megabytes[-1]:.1f} MB", flush=True)
    return {"edits": edits, "megabytes": megabytes, "told": told}
