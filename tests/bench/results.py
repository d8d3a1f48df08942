"""Each part's latest result, kept in the cache so that parts can be run apart."""

import json
import os
import platform

from bench.options import CACHE, Json, Options
from bench.projects import PROJECTS

FOLDER = CACHE / "results"


def conditions(options: Options) -> Json:
    return {
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "load": os.getloadavg()[0],
        "binaries": str(options.binaries),
        "seed": options.seed,
        "generous": options.generous,
    }


def keep(name: str, result: Json) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{name}.json").write_text(json.dumps(result, indent=1))


def forget(name: str) -> None:
    (FOLDER / f"{name}.json").unlink(missing_ok=True)


def load(name: str) -> Json:
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else None


def by_language(part: str) -> dict[str, Json]:
    return {language: it for language in PROJECTS if (it := load(f"{part}-{language}"))}
