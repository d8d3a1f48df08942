"""The generated part of docs/performance.md."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import geometric_mean

from bench import chart, parts, results, targets
from bench.options import REPOSITORY, Sizes
from bench.projects import PROJECTS, REFACTORED
from bench.targets import Target, ms
from bench.tested import TESTED

PAGE = REPOSITORY / "docs/performance.md"
CHART = PAGE.with_suffix(".svg")
BEGIN, END = "<!-- results: begin -->\n", "<!-- results: end -->\n"


def _table(heading: str, rows: Iterable[Sequence[str]]) -> str:
    columns = heading.split(" | ")
    lines = [f"| {heading} |", "|---" * len(columns) + "|"]
    return "\n".join(lines + [f"| {' | '.join(row)} |" for row in rows])


def _title(part: str, subject: str) -> str:
    if part == "worktrees":
        return {"rust": "Rust", "typescript": "TypeScript"}[subject]
    if part == "restructurings":
        return TESTED[subject].project.name
    projects = REFACTORED if part == "refactorings" else PROJECTS
    return projects[subject].name if subject in projects else subject


def _result(target: Target, subject: str) -> str:
    result, met = targets.judge(target, subject)
    text = f"{target.on or _title(target.part, subject)}: {result}"
    return f"**{text}**" if met is False else text


def _targets(some: list[Target]) -> str:
    def row(target: Target) -> tuple[str, str, str]:
        subjects = target.only or parts.subjects_of(target.part) or [""]
        return target.measure, target.target, "; ".join(_result(target, it) for it in subjects)

    return _table("Measure | Target | Results", map(row, some))


def _growth() -> list[str]:
    if not (run := results.load("scale")) or "failure" in run:
        return []
    times = ("start", "ready", "shell", "git", "edit")
    files = [
        [f"{int(count):,}", *(ms(it[name]) for name in times), f"{it['memory']:.1f} MB"]
        for count, it in run["files"].items()
    ]
    dependents = [
        [
            f"{int(count):,}",
            *(ms(it[name]) for name in ("edit", "all", "direct")),
            f"{it['told']:,}",
            f"{it['memory']:.1f} MB",
        ]
        for count, it in run["dependents"].items()
    ]
    return [
        _table(
            "Files | Cold `session-start` | Until idle | Shell call | `git status` | Edit | Memory",
            files,
        ),
        _table(
            "Dependents | The edit | With `on-stop` | Direct client | Errors told | Memory",
            dependents,
        ),
    ]


def _conditions() -> str:
    runs = {
        name: it
        for part in parts.ALL
        for name in parts.result_names(part)
        if (it := results.load(name))
    }
    if not runs:
        return "Nothing has been measured."
    groups, full = defaultdict(list), asdict(Sizes())
    for name, run in runs.items():
        it = run["conditions"]
        sizes = [
            f"{key}={number}" for key, number in it["sizes"].items() if number != full.get(key)
        ]
        flags = [f"--seed {it['seed']}", *["--generous"] * it["generous"]]
        flags += ["--size", *sizes] if sizes else []
        groups[it["machine"], " ".join(flags)].append(name)
    rows = []
    for (machine, options), names in groups.items():
        loads = [load for name in names for load in runs[name]["conditions"]["load"]]
        rows.append(
            (_grouped(names), f"`{options}`", machine, f"{min(loads):.1f} to {max(loads):.1f}")
        )
    return _table("Parts | Options | Machine | Load average", rows)


def _grouped(names: list[str]) -> str:
    """`truth, latency (go, c)`: a part's projects are named only if some are lacking."""
    found = defaultdict(list)
    for name in names:
        part, _, subject = name.partition("-")
        found[part].append(subject)
    return ", ".join(
        part if len(some) == len(parts.result_names(part)) else f"{part} ({', '.join(some)})"
        for part, some in found.items()
    )


def _replayed() -> list[str]:
    rows = [
        (name, " ".join(it["versions"]), *(str(it[key]) for key in ("files", "edits", "turns")))
        for name in parts.SUBJECTS["history"]
        if (it := results.load(f"history-{name}")) and "failure" not in it
    ]
    return [_table("Project | Releases | Changed files | Edits | Turns", rows)] if rows else []


def _mean_cost() -> list[str]:
    runs = (results.load(name) for name in parts.result_names("cost"))
    ratios = [targets.cpu_ratio(run) for run in runs if run and "failure" not in run]
    if not ratios:
        return []
    mean = geometric_mean(ratios)
    return [f"The geometric mean of the CPU ratios is {mean:.2f}x. Its target is 0.5x."]


def tables() -> str:
    further = {"Real history": _replayed(), "The cost of a turn": _mean_cost()}
    further["Large projects"] = _growth()
    blocks = []
    for heading, some in targets.TARGETS.items():
        blocks += [f"### {heading}", _targets(some), *further.get(heading, [])]
    return "\n\n".join([*blocks, "### Conditions", _conditions()])


def write() -> None:
    before, rest = PAGE.read_text().split(BEGIN)
    PAGE.write_text(f"{before}{BEGIN}{tables()}\n{END}{rest.split(END)[1]}")
    CHART.write_text(chart.svg())
