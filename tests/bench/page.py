"""The generated part of docs/performance.md."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bench import chart, results, targets
from bench.options import REPOSITORY
from bench.projects import PROJECTS
from bench.targets import ms

PAGE = REPOSITORY / "docs/performance.md"
CHART = PAGE.with_suffix(".svg")
BEGIN, END = "<!-- results: begin -->\n", "<!-- results: end -->\n"
PARTS = ["overhead", "scale", "memory"] + [
    f"{part}-{language}"
    for part in ("truth", "latency", "lookups", "renames")
    for language in PROJECTS
]


def _table(heading: str, rows: Iterable[Sequence[str]]) -> str:
    columns = heading.split(" | ")
    lines = [f"| {heading} |", "|---" * len(columns) + "|"]
    return "\n".join(lines + [f"| {' | '.join(row)} |" for row in rows])


def _targets() -> str:
    rows, last = [], ""
    for row in targets.rows():
        measure = "" if row.measure == last else row.measure
        rows.append((measure, row.on, row.result, row.target, "yes" if row.met else "**no**"))
        last = row.measure
    return _table("Measure | On | Result | Target | Met", rows) if rows else ""


def _growth() -> list[str]:
    if not (run := results.load("scale")):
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
    runs = {name: it["conditions"] for name in PARTS if (it := results.load(name))}
    parts = defaultdict(list)
    for name, it in runs.items():
        is_judged = name.startswith(("truth", "renames"))
        budgets = "generous" if it["generous"] and is_judged else "default"
        parts[f"{it['machine']}, seed {it['seed']}, {budgets} budgets"].append(name)
    lines = [f"- {text}: {_grouped(names)}." for text, names in parts.items()]
    if missing := [name for name in PARTS if name not in runs]:
        lines.append(f"- Not measured: {_grouped(missing)}.")
    return "\n".join(lines)


def _grouped(names: list[str]) -> str:
    """`truth, latency (go, c)`: a part's languages are named only if some are lacking."""
    parts = defaultdict(list)
    for name in names:
        part, _, language = name.partition("-")
        parts[part].append(language)
    return ", ".join(
        part if len(some) == len(PROJECTS) or some == [""] else f"{part} ({', '.join(some)})"
        for part, some in parts.items()
    )


def tables() -> str:
    return "\n\n".join(filter(None, [_targets(), *_growth(), _conditions()]))


def write() -> None:
    before, rest = PAGE.read_text().split(BEGIN)
    PAGE.write_text(f"{before}{BEGIN}{tables()}\n{END}{rest.split(END)[1]}")
    CHART.write_text(chart.svg())
