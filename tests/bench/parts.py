"""The benchmark's parts, and the projects that each runs on."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench import (
    cost,
    header,
    history,
    latency,
    lookups,
    memory,
    monorepo,
    overhead,
    refactorings,
    restructurings,
    results,
    scale,
    settings,
    stalls,
    stops,
    truth,
    worktrees,
)
from bench.options import Json, Options
from bench.projects import MAIN, PROJECTS
from bench.releases import HISTORIES
from bench.tested import TESTED

_PER_SUBJECT: dict[str, tuple[Callable[[Options, str], Json], Sequence[str]]] = {
    "history": (history.measure, [*HISTORIES]),
    "stops": (stops.measure, [*HISTORIES]),
    "cost": (cost.measure, [*cost.PACKAGES]),
    "truth": (truth.measure, [*PROJECTS]),
    "latency": (latency.measure, [*PROJECTS]),
    "confinement": (settings.confinement, settings.CONFINED),
    "lookups": (lookups.measure, MAIN),
    "refactorings": (refactorings.measure, MAIN),
    "restructurings": (restructurings.measure, [*TESTED]),
    "worktrees": (worktrees.measure, [*worktrees.SUBJECTS]),
}
_SINGLE: dict[str, Callable[[Options], Json]] = {
    "fixes": settings.fixes,
    "overhead": overhead.measure,
    "scale": scale.measure,
    "stalls": stalls.measure,
    "monorepo": monorepo.measure,
    "header": header.measure,
    "memory": memory.measure,
}

ALL = [*_PER_SUBJECT, *_SINGLE]
SUBJECTS = {part: subjects for part, (_, subjects) in _PER_SUBJECT.items()}


def subjects_of(part: str) -> list[str]:
    """With the clones whose cost has been measured."""
    clones = results.subjects(part) if part == "cost" else []
    return list(dict.fromkeys([*SUBJECTS.get(part, []), *clones]))


def result_names(part: str) -> list[str]:
    return [f"{part}-{subject}" for subject in subjects_of(part)] or [part]


def clone_jobs(options: Options, clones: list[Path]) -> dict[str, Callable[[], Json]]:
    return {f"cost-{clone.name}": partial(cost.measure_clone, options, clone) for clone in clones}


def jobs(options: Options, parts: list[str], on: list[str]) -> dict[str, Callable[[], Json]]:
    """By the names of their results."""
    found: dict[str, Callable[[], Json]] = {}
    for part in parts:
        if part in _SINGLE:
            found[part] = partial(_SINGLE[part], options)
        else:
            measure, subjects = _PER_SUBJECT[part]
            found |= {f"{part}-{it}": partial(measure, options, it) for it in subjects if it in on}
    return found
