"""The targets, and the kept results set against them."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from bench import checkers, lookups, renames, results
from bench.options import Json
from bench.projects import PROJECTS
from bench.timing import p95


@dataclass(frozen=True)
class Row:
    measure: str
    on: str
    result: str
    target: str
    met: bool


def ms(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.1f} ms"


def baseline(language: str, latency: Json) -> tuple[str, list[float]]:
    """The faster of the direct client and the batch checker."""
    both = ("direct client", latency["direct"]), (checkers.NAMES[language], latency["batch"])
    return min(both, key=lambda it: median(it[1]))


def _against(ours: float, theirs: float, name: str) -> str:
    return f"{ours / theirs:.2f} x: {ms(ours)}, {name} {ms(theirs)}"


def _share(part: int, whole: int) -> str:
    # Rounded down, so that 100% means all.
    return f"{part * 1000 // whole / 10:g}%: {part:,} of {whole:,}" if whole else "none arose"


def truth() -> Iterator[Row]:
    runs = {PROJECTS[language].name: it for language, it in results.by_language("truth").items()}
    for name, it in runs.items():
        measure = "New errors told by the end of the turn"
        yield Row(measure, name, _share(it["told"], it["new"]), "100%", it["told"] == it["new"] > 0)
    for name, it in runs.items():
        measure, met = (
            "Told with the edit, in 12 files or fewer",
            it["few_told"] >= 0.95 * it["few"],
        )
        yield Row(measure, name, _share(it["few_told"], it["few"]), "95%", met)
    for name, it in runs.items():
        result = f"{it['wrong']} in {it['edits']} edits and {it['reverts']} reverts"
        yield Row("False, stale, old or repeated reports", name, result, "0", it["wrong"] == 0)


def latency() -> Iterator[Row]:
    for label, statistic, factor, slack in (("median", median, 1.2, 8), ("p95", p95, 2, 20)):
        for language, it in results.by_language("latency").items():
            name, samples = baseline(language, it)
            ours, theirs = statistic(it["hooks"]), statistic(samples)
            # An answer that was wrong or not final counts as no answer.
            faults = f"; {len(it['faults'])} not silent" if it["faults"] else ""
            yield Row(
                f"Warm harmless edit, {label}",
                PROJECTS[language].name,
                _against(ours, theirs, name) + faults,
                f"{factor} x + {slack} ms",
                ours <= factor * theirs + slack and not faults,
            )


def overhead() -> Iterator[Row]:
    if it := results.load("overhead"):
        hook = max(it["hooks"], key=it["hooks"].get)
        ours, true = it["hooks"][hook], it["true"]
        measure = "Each hook, file of no known language"
        yield Row(
            measure, f"the slowest: {hook}", _against(ours, true, "`true`"), "4 x", ours <= 4 * true
        )


def scale() -> Iterator[Row]:
    if not (run := results.load("scale")):
        return
    it = run["files"]["100000"]
    for measure, ours, theirs, name, factor in (
        ("Shell call that changes nothing", it["shell"], it["git"], "`git status`", 0.1),
        ("`session-start` returns, cold", it["start"], it["true"], "`true`", 25),
    ):
        result = _against(ours, theirs, name)
        yield Row(measure, "100,000 files", result, f"{factor} x", ours <= factor * theirs)
    for files, most in ((1_000, 20), (100_000, 80)):
        used = run["files"][str(files)]["memory"]
        yield Row(
            "Broker's memory", f"{files:,} files", f"{used:.1f} MB", f"{most} MB", used <= most
        )


def memory() -> Iterator[Row]:
    if it := results.load("memory"):
        first, last = it["megabytes"][0], it["megabytes"][-1]
        result = f"{last / first:.2f} x: {last:.1f} MB, after the first 1,000 {first:.1f} MB"
        untold = it["edits"] // 2 - it["told"]
        result += f"; {untold} errors not told" if untold else ""
        met = last <= 1.1 * first and not untold
        yield Row("Broker's memory", f"{it['edits']:,} edits", result, "flat (1.1 x)", met)


def navigation() -> Iterator[Row]:
    for verb in lookups.VERBS:
        for language, it in results.by_language("lookups").items():
            ours, theirs = median(it[verb]["ours"]), median(it[verb]["direct"])
            result, met = _against(ours, theirs, "server"), ours <= 1.2 * theirs + 10
            slowest, its = max(zip(it[verb]["ours"], it[verb]["direct"], strict=True))
            if slowest > 1.2 * its + 10:
                result += f"; the slowest {ms(slowest)}, server {ms(its)}"
            yield Row(f"Warm `{verb}`", PROJECTS[language].name, result, "1.2 x + 10 ms", met)
    for language, it in results.by_language("renames").items():
        result, met = f"{it['clean']} of {it['renames']}", it["clean"] == renames.RENAMES
        result += f"; {len(it['refused'])} more refused" if it["refused"] else ""
        yield Row("Renames that leave nothing new", PROJECTS[language].name, result, "all", met)


def rows() -> list[Row]:
    return [row for part in (truth, latency, overhead, scale, memory, navigation) for row in part()]
