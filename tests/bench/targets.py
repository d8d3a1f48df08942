"""The targets, and the kept results set against them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import mean, median

from bench import lookups, results
from bench.options import Json
from bench.timing import p95

# A result in words, and whether it meets the target. None if nothing arose to judge.
Judged = tuple[str, bool | None]


@dataclass(frozen=True)
class Target:
    part: str
    measure: str
    target: str
    judge: Callable[[Json], Judged]
    # For a part that runs on one generated project: what that is.
    on: str = ""
    only: tuple[str, ...] = ()


def ms(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.1f} ms"


def _within(ours: float, theirs: float, factor: float, slack: float = 0) -> Judged:
    return f"{ours / theirs:.2f}x ({ms(ours)})", ours <= factor * theirs + slack


def _unless(judged: Judged, count: int, what: str) -> Judged:
    """An answer that was wrong or not final counts as no answer, however fast it was."""
    return (f"{judged[0]}, {count} {what}", False) if count else judged


def _share(part: int, whole: int, least: float = 1) -> Judged:
    return (f"{part:,}/{whole:,}", part >= least * whole) if whole else ("none arose", None)


def _told_in_history(it: Json) -> Judged:
    text, met = _share(it["told"], it["new"])
    return text + (f" ({it['counted']} only counted)" if it["counted"] else ""), met


def _held(it: Json) -> Judged:
    return str(it["held_falsely"]), it["held_falsely"] == 0


def _quiet_bytes(it: Json) -> Judged:
    if not (sizes := it["quiet_bytes"]):
        return "none arose", None
    return f"{mean(sizes):.0f}", mean(sizes) < 200


def _stop(it: Json) -> Judged:
    judged = _within(median(it["stop"]), median(it["checks"]), 1.2, 100)
    return _unless(judged, it["stops_held"], "not silent")


def _idle_stop(it: Json) -> Judged:
    ours, stat = median(it["idle"]), median(it["stat"])
    return ms(ours), ours <= 2 * stat + 50


def _wrong(it: Json) -> Judged:
    return f"{it['wrong']}/{it['edits'] + it['reverts']}", it["wrong"] == 0


def _harmless(
    statistic: Callable[[list[float]], float], factor: float, slack: int, it: Json
) -> Judged:
    """Against the faster of the direct client and the batch checker."""
    samples = min(it["direct"], it["batch"], key=median)
    judged = _within(statistic(it["hooks"]), statistic(samples), factor, slack)
    return _unless(judged, len(it["faults"]), "not silent")


def _breaking(it: Json) -> Judged:
    ours, theirs = median(it["breaking"]), median(it["breaking_direct"])
    judged = _within(ours, theirs, 2.5, 15)
    return _unless(judged, it["breaking_untold"], "not told with the edit")


def _fixes(it: Json) -> Judged:
    judged = _within(median(it["on"]), median(it["off"]), 1.2, 15)
    return _unless(judged, len(it["on"]) - it["offered"], "had no fix")


def _confinement(it: Json) -> Judged:
    on, off = median(it["on"]), median(it["off"])
    return f"{on / off - 1:+.1%} ({ms(on)})", on < 1.05 * off


def _overhead(it: Json) -> Judged:
    return _within(max(it["hooks"].values()), it["true"], 4)


def _in_large_tree(ours: str, theirs: str, factor: float, it: Json) -> Judged:
    return _within(it["files"]["100000"][ours], it["files"]["100000"][theirs], factor)


def _megabytes(files: int, most: int, it: Json) -> Judged:
    used = it["files"][str(files)]["memory"]
    return f"{used:.1f} MB", used <= most


def _long_session(it: Json) -> Judged:
    first, last = it["megabytes"][0], it["megabytes"][-1]
    text = f"{last:.1f} MB after {it['edits']:,} edits, {first:.1f} MB after a tenth of them"
    return _unless((text, last <= 1.1 * first), it["edits"] // 2 - it["told"], "errors not told")


def _since(it: Json) -> Judged:
    slowest = it["since"]["slowest"]
    return f"{ms(slowest)}, of {it['since']['hooks']} hooks", slowest <= 100


def _signatures(it: Json) -> Judged:
    times = list(it["signatures"].values())
    return f"{times[-1] / times[0]:.2f} x: {', '.join(map(ms, times))}", times[-1] <= 5 * times[0]


def _monorepo(it: Json) -> Judged:
    judged = f"{len(it['ran'])} of {it['checks']} ran", it["ran"] == [it["leaf"]]
    return _unless(judged, int(not it["told"]), "error not told")


def _header(it: Json) -> Judged:
    judged = _within(it["ours"], it["compiler"], 1.5)
    return _unless(judged, int(bool(it["said"])), "not silent")


def _lookup(verb: str, it: Json) -> Judged:
    return _within(median(it[verb]["ours"]), median(it[verb]["direct"]), 1.2, 10)


def _slowest_lookup(it: Json) -> Judged:
    """The one that is furthest past the limit, or nearest to it."""
    pairs = (zip(it[verb]["ours"], it[verb]["direct"], strict=True) for verb in lookups.VERBS)
    ours, theirs = max((one for pair in pairs for one in pair), key=lambda it: it[0] - 3 * it[1])
    return _within(ours, theirs, 3, 15)


def _whole(it: Json) -> Judged:
    kinds = it["kinds"]
    text, met = _share(len(kinds) - len(it["faults"]), len(kinds))
    counted = ("method", "move")
    counts = ", ".join(f"{kinds.count(kind)} {kind}s" for kind in counted if kind in kinds)
    return f"{text} ({counts})", met


def _refused(it: Json) -> Judged:
    refused, tried = len(it["refused"]), len(it["kinds"])
    return f"{refused}/{tried}", refused <= 0.1 * tried


def _outcomes(result: Json, *outcomes: str) -> int:
    return sum(change["outcome"] in outcomes for change in result["changes"])


def _unbroken(result: Json) -> Judged:
    return _share(_outcomes(result, "done"), _outcomes(result, "done", "broke"))


def _needlessly_refused(result: Json) -> Judged:
    refused, stopped = _outcomes(result, "refused"), _outcomes(result, "stopped")
    possible = len(result["changes"]) - stopped
    more = f" ({stopped} more break it if forced)" if stopped else ""
    return f"{refused}/{possible}{more}", refused <= 0.05 * possible


def _first_answer(it: Json) -> Judged:
    return _within(median(it["first"]), it["cold"], 0.25)


def _disk(it: Json) -> Judged:
    one, every = it["disk"][0] / 1e6, it["disk"][-1] / 1e6
    text = f"{every / one:.2f} x: {every:.0f} MB for {it['trees']}, {one:.0f} MB for one"
    return text, every <= 3 * one


def _at_once(it: Json) -> Judged:
    text = f"{it['right']} of {it['trees']} right, {it['memory'] / 1e9:.1f} GB"
    met = it["right"] == it["trees"] and it["memory"] <= it["budget"]
    return f"{text} of {it['budget'] / 1e9:.1f} GB", met


def cpu_ratio(result: Json) -> float:
    """The first turn only warms up."""
    return float(median(result["cpu"][1:]) / median(result["plan_cpu"][1:]))


def _turn_cpu(result: Json) -> Judged:
    most = 0.5 if result["language"] in ("python", "typescript") else 1.1
    return _within(median(result["cpu"][1:]), median(result["plan_cpu"][1:]), most)


def _turn_wait(result: Json) -> Judged:
    """The edit's hooks stand for the server's own answer."""
    wait = median(result["wait"][1:])
    text, met = _within(wait, median(result["plan_ms"][1:]), 0.25)
    return text, met or wait <= median(result["edit"][1:]) + 300


def _late_turns(result: Json) -> Judged:
    late = sum("did not finish" in stop for stop in result["stops"][1:])
    return str(late), late == 0


def _turn_memory(result: Json) -> Judged:
    ours, theirs = result["peak_bytes"], result["server_bytes"] + result["plan_bytes"]
    return f"{ours / theirs:.2f}x ({ours / 1e9:.1f} GB)", ours <= 1.5 * theirs


def _turn_disk(result: Json) -> Judged:
    ours, theirs = result["disk"], result["plan_disk"]
    if not theirs:
        return f"{ours / 1e6:.0f} MB", None
    return f"{ours / theirs:.2f}x ({ours / 1e6:.0f} MB)", ours <= 2 * theirs


def _verdicts(result: Json) -> Judged:
    turns = list(zip(result["stops"], result["plan_rejects"], strict=True))
    same = sum(("still stand" in stop) == bool(rejected) for stop, rejected in turns)
    return _share(same, len(turns))


_TOLD = "New findings told by the end of the turn"
_LARGE = "100,000 files"

# By the headings of their tables.
TARGETS = {
    "Real history": [
        Target("history", _TOLD, "all", _told_in_history),
        Target("history", "Turns held for what the project's checks accept", "0", _held),
        Target("history", "Bytes per turn that breaks nothing", "under 200", _quiet_bytes),
        Target("stops", "A stop straight after an edit", "1.2 x the checks + 100 ms", _stop),
        Target("stops", "A stop with nothing to do", "2 x `stat` + 50 ms", _idle_stop),
    ],
    "The cost of a turn": [
        Target(
            "cost", "CPU, median", "0.5 x the plan in Python and TypeScript, else 1.1 x", _turn_cpu
        ),
        Target("cost", "The agent's wait", "0.25 x the plan, or the edit + 300 ms", _turn_wait),
        Target("cost", "Warm turns that run out of time", "0", _late_turns),
        Target("cost", "Peak memory", "1.5 x the servers and the largest command", _turn_memory),
        Target("cost", "Private build folders", "2 x the plan's", _turn_disk),
        Target("cost", "Turns with the plan's verdict", "all", _verdicts),
    ],
    "Seeded errors": [
        Target("truth", _TOLD, "all", lambda it: _share(it["told"], it["new"])),
        Target(
            "truth",
            "Told with the edit, in 12 files or fewer",
            "95%",
            lambda it: _share(it["few_told"], it["few"], 0.95),
        ),
        Target("truth", "Edits with a false, stale, old or repeated report", "0", _wrong),
    ],
    "The time of an edit": [
        Target(
            "latency",
            "Warm harmless edit, median",
            "1.2 x a direct client + 8 ms",
            partial(_harmless, median, 1.2, 8),
        ),
        Target("latency", "Warm harmless edit, p95", "2 x + 20 ms", partial(_harmless, p95, 2, 20)),
        Target("latency", "Breaking edit, median", "2.5 x a direct client + 15 ms", _breaking),
        Target("fixes", "Breaking edit with quick fixes", "1.2 x without + 15 ms", _fixes, "zod"),
        Target("confinement", "Confinement's cost on a warm edit", "under 5%", _confinement),
        Target(
            "overhead", "The slowest hook, for a text file", "4 x `true`", _overhead, "1,000 files"
        ),
    ],
    "Large projects": [
        Target(
            "scale",
            "Shell call that changes nothing",
            "0.1 x `git status`",
            partial(_in_large_tree, "shell", "git", 0.1),
            _LARGE,
        ),
        Target(
            "scale",
            "`session-start` returns, cold",
            "25 x `true`",
            partial(_in_large_tree, "start", "true", 25),
            _LARGE,
        ),
        Target("scale", "Broker's memory", "20 MB", partial(_megabytes, 1_000, 20), "1,000 files"),
        Target("scale", "Broker's memory", "80 MB", partial(_megabytes, 100_000, 80), _LARGE),
        Target("memory", "Broker's memory", "1.1 x", _long_session, "a long session"),
        Target(
            "stalls",
            "Shell call after the root `.gitignore` is written",
            "1.2 x before + 8 ms",
            lambda it: _within(it["ignore"]["after"], it["ignore"]["before"], 1.2, 8),
            "17,000 folders",
        ),
        Target(
            "stalls", "The slowest hook during `check --since`", "100 ms", _since, "20,000 files"
        ),
        Target(
            "stalls",
            "Edit with a variable that differs at each hook",
            "1.2 x without + 8 ms",
            lambda it: _within(it["variable"]["changing"], it["variable"]["same"], 1.2, 8),
            "1,000 files",
        ),
        Target(
            "stalls",
            "Changing every signature in a file",
            "5 x for 4 x the lines",
            _signatures,
            "12,500, 25,000 and 50,000 lines",
        ),
        Target(
            "monorepo",
            "Checks that run for a changed leaf",
            "only its own",
            _monorepo,
            "30 packages",
        ),
        Target(
            "header",
            "CPU for a change to a C++ header",
            "1.5 x `-fsyntax-only`",
            _header,
            "20 users",
        ),
    ],
    "Work trees": [
        Target(
            "worktrees",
            "A new tree's first error is told, and holds the stop",
            "all",
            lambda it: _share(it["first_right"], len(it["first"])),
        ),
        Target(
            "worktrees",
            "First true answer in a new tree",
            "0.25 x a cold `cargo check`",
            _first_answer,
            only=("rust",),
        ),
        Target("worktrees", "Build folders", "3 x those of one tree", _disk, only=("rust",)),
        Target(
            "worktrees",
            "An agent in each tree, all at once",
            "all right, within the budget",
            _at_once,
        ),
    ],
    "Look-ups and refactorings": [
        *(
            Target("lookups", f"Warm `{verb}`", "1.2 x the server + 10 ms", partial(_lookup, verb))
            for verb in lookups.VERBS
        ),
        Target("lookups", "The slowest look-up", "3 x the server + 15 ms", _slowest_lookup),
        Target("refactorings", "Renames and moves of files, whole or refused", "all", _whole),
        Target("refactorings", "Of those, refused", "10%", _refused),
        Target(
            "restructurings",
            "Deletions, moves of symbols and changed signatures that leave the tests passing",
            "all",
            _unbroken,
        ),
        Target("restructurings", "Refused, of those that can be done", "5%", _needlessly_refused),
    ],
}


def judge(target: Target, subject: str) -> Judged:
    result = results.load(f"{target.part}-{subject}" if subject else target.part)
    if result is None:
        return "not run", None
    if "failure" in result:
        return "could not be measured", False
    return target.judge(result)
