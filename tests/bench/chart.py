"""The chart: a warm edit through the hooks, beside its baseline and the batch checker."""

import math
from statistics import median

from bench import checkers, results, targets
from bench.projects import PROJECTS

WIDTH, LEFT, DECADE, TOP, BAR, GROUP = 760, 130, 120, 56, 14, 62
DECADES = ("1 ms", "10 ms", "100 ms", "1 s", "10 s")
SERIES = (
    ("hooks", "lsphook, all hooks of the edit", "#0b6bcb"),
    ("direct", "direct client, that file alone", "#e08a1e"),
    ("batch", "batch checker", "#9aa0a6"),
)


def _x(ms: float) -> float:
    return LEFT + DECADE * math.log10(max(ms, 1))


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def svg() -> str:
    runs = results.by_language("latency")
    bottom = TOP + GROUP * len(runs)
    title = "Median time of a warm harmless edit (logarithmic)" if runs else "Not measured yet"
    parts = [_box(0, 0, WIDTH, bottom + 28, "#ffffff"), _text(LEFT, 18, title)]
    for number, label in enumerate(DECADES):
        x = LEFT + DECADE * number
        parts += [_box(x, TOP - 6, 1, bottom - TOP + 6, "#e3e5e8")]
        parts += [_text(x, bottom + 16, label, "middle")]
    for number, (_, label, colour) in enumerate(SERIES):
        x = LEFT + 215 * number
        parts += [_box(x, 29, 10, 10, colour), _text(x + 15, 38, label)]
    for row, (language, run) in enumerate(runs.items()):
        top = TOP + GROUP * row
        parts.append(_text(LEFT - 10, top + 2 * BAR, PROJECTS[language].name, "end"))
        for number, (key, _, colour) in enumerate(SERIES):
            ms, y = median(run[key]), top + (BAR + 2) * number
            label = targets.ms(ms) + (f", {checkers.NAMES[language]}" if key == "batch" else "")
            parts += [_box(LEFT, y, _x(ms) - LEFT, BAR, colour), _text(_x(ms) + 5, y + 11, label)]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#202124">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
