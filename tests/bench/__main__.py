"""Runs the parts that were asked for, keeps their results, and shows them against the targets."""

import argparse
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from bench import page, parts, results
from bench.options import REPOSITORY, Json, Options, Sizes


def _size(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    if name not in vars(Sizes()) or not number.isdigit():
        raise argparse.ArgumentTypeError(f"give NAME=N, with one of {', '.join(vars(Sizes()))}")
    return name, int(number)


def _arguments() -> argparse.Namespace:
    subjects = list(dict.fromkeys(it for part in parts.SUBJECTS.values() for it in part))
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, metavar="DIR", help="use these binaries, and build none")
    add("--only", nargs="*", choices=parts.ALL, default=parts.ALL, help="run these parts")
    add("--on", "--language", nargs="+", choices=subjects, default=subjects, help="these projects")
    add("--clone", nargs="+", type=Path, default=[], metavar="DIR", help="a turn's cost in these")
    add("--size", nargs="+", type=_size, default=[], metavar="NAME=N", help=f"of {Sizes()}")
    add("--seed", type=int, default=1, help="chooses the edits and the symbols")
    add("--generous", action="store_true", help="long budgets for the parts that judge reports")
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
        result = measure()
    except Exception as error:
        traceback.print_exc()
        result = {"failure": str(error)}
    conditions["load"].append(os.getloadavg()[0])
    results.keep(name, result | {"conditions": conditions})
    print(f"== {name} took {time.monotonic() - started:.0f} s", flush=True)
    return "failure" not in result


def main() -> int:
    arguments, failed = _arguments(), []
    # So that a terminated run stops its brokers too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments.only or arguments.clone:
        binaries, sizes = (arguments.bin or _build()).resolve(), Sizes(**dict(arguments.size))
        options = Options(binaries, arguments.seed, arguments.generous, sizes)
        jobs = parts.jobs(options, arguments.only, arguments.on)
        jobs |= parts.clone_jobs(options, [clone.resolve() for clone in arguments.clone])
        failed = [name for name, job in jobs.items() if not _run(name, options, job)]
    print(page.tables())
    if arguments.write:
        page.write()
    if failed:
        print(f"failed to run: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
