"""Runs the parts that were asked for, keeps their results, and shows them against the targets."""

import argparse
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import latency, lookups, memory, overhead, page, renames, results, scale, truth
from bench.options import REPOSITORY, Json, Options
from bench.projects import PROJECTS

PER_PROJECT: dict[str, Callable[[Options, str], Json]] = {
    "truth": truth.measure,
    "latency": latency.measure,
    "lookups": lookups.measure,
    "renames": renames.measure,
}
GENERATED: dict[str, Callable[[Options], Json]] = {
    "overhead": overhead.measure,
    "scale": scale.measure,
    "memory": memory.measure,
}


def _arguments() -> argparse.Namespace:
    parts, languages = [*GENERATED, *PER_PROJECT], list(PROJECTS)
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, metavar="DIR", help="use these binaries, and build none")
    add("--only", nargs="*", choices=parts, default=parts, help="run these parts")
    add("--language", nargs="+", choices=languages, default=languages, help="on these projects")
    add("--seed", type=int, default=1, help="chooses the edits and the symbols")
    add("--generous", action="store_true", help="long budgets for truth and renames")
    add("--write", action="store_true", help="rewrite the tables and chart of docs/performance.md")
    return parser.parse_args()


def _build() -> Path:
    target = REPOSITORY / "target"
    command = ["cargo", "build", "--release", "--locked", "--target-dir", str(target)]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return target / "release"


def _run(name: str, options: Options, measure: Callable[[], Json]) -> bool:
    """One part's failure costs only its own result."""
    print(f"== {name}", flush=True)
    started, conditions = time.monotonic(), results.conditions(options)
    results.forget(name)
    try:
        results.keep(name, measure() | {"conditions": conditions})
    except Exception:
        traceback.print_exc()
        return False
    print(f"== {name} took {time.monotonic() - started:.0f} s", flush=True)
    return True


def main() -> int:
    arguments, failed = _arguments(), []
    # So that a terminated run stops its brokers too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments.only:
        options = Options((arguments.bin or _build()).resolve(), arguments.seed, arguments.generous)
        jobs: dict[str, Callable[[], Json]] = {}
        for part in arguments.only:
            if part in GENERATED:
                jobs[part] = partial(GENERATED[part], options)
            else:
                for language in arguments.language:
                    jobs[f"{part}-{language}"] = partial(PER_PROJECT[part], options, language)
        failed = [name for name, job in jobs.items() if not _run(name, options, job)]
    print(page.tables())
    if arguments.write:
        page.write()
    if failed:
        print(f"failed to run: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
