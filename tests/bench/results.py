"""Each part's latest result, kept in the cache so that parts can be run apart."""

import json
import os
import platform
from dataclasses import asdict

from bench.options import CACHE, Json, Options
from bench.projects import PROJECTS

FOLDER = CACHE / "results"


def conditions(options: Options) -> Json:
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    system = f"{platform.system()} {platform.machine()}"
    return {
        "machine": f"{system}, {os.cpu_count()} cores, {gigabytes:.0f} GB",
        "load": [os.getloadavg()[0]],
        "sizes": asdict(options.sizes),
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


def subjects(part: str) -> list[str]:
    return sorted(path.stem.partition("-")[2] for path in FOLDER.glob(f"{part}-*.json"))


def by_language(part: str) -> dict[str, Json]:
    runs = {language: load(f"{part}-{language}") for language in PROJECTS}
    return {language: it for language, it in runs.items() if it and "failure" not in it}
