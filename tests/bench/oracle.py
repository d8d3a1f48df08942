"""Judges what the hooks said against the batch checker. Pure, and shares no code with lsphook."""

import difflib
import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from bench import reports
from bench.checkers import Error
from bench.edits import Texts
from bench.reports import Place, Section


@dataclass(frozen=True)
class State:
    texts: Texts
    errors: list[Error]


@dataclass
class Verdict:
    told_at_once: int = 0
    told_by_end: int = 0
    # False, stale, old or repeated.
    wrong: int = 0
    complaints: list[str] = field(default_factory=list)

    def object_to(self, count: int, what: str) -> None:
        if count > 0:
            self.wrong += count
            self.complaints.append(what)


@functools.lru_cache(maxsize=16)
def _line_map(old: str, new: str) -> dict[int, range]:
    """Where each old line may be now: one line if it is unchanged, else anywhere in its hunk."""
    lines = {}
    matcher = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        for line in range(start, end):
            moved = new_start + line - start
            first, last = (moved, moved + 1) if tag == "equal" else (new_start, new_end)
            lines[line + 1] = range(first + 1, last + 1)
    return lines


def added(before: State, after: State) -> list[Error]:
    """The errors of `after` that continue none of `before`, followed through the diff."""
    fresh, unmatched = list(after.errors), list(before.errors)
    # An error keeps its message, or else its code and column: a message may quote a changed type.
    for fields in (("code", "message", "column"), ("code", "message"), ("code", "column")):
        for error in list(unmatched):
            old, new = before.texts.get(error.file, ""), after.texts.get(error.file, "")
            lines = [error.line] if old == new else _line_map(old, new).get(error.line, [])
            for other in fresh:
                same = all(getattr(other, name) == getattr(error, name) for name in fields)
                if same and other.file == error.file and other.line in lines:
                    fresh.remove(other)
                    unmatched.remove(error)
                    break
    return fresh


def removes_error(state: State, file: str, text: str) -> bool:
    """Whether this new text for the file drops a line that has an error."""
    lines = _line_map(state.texts[file], text)
    return any(error.file == file and not lines.get(error.line) for error in state.errors)


def _places(errors: Iterable[Error]) -> Counter[Place]:
    return Counter((error.file, error.line) for error in errors)


def _listed(sections: Iterable[Section]) -> Counter[Place]:
    return Counter(place for section in sections for place in section.listed)


def _named(places: Counter[Place]) -> str:
    return ", ".join(f"{file}:{line}" for file, line in list(places)[:8])


def _covered(new: Counter[Place], sections: list[Section]) -> int:
    """How many of the errors are listed, or else within what a capped report only counts."""
    counted = sum(section.errors - len(section.listed) for section in sections)
    return min((new & _listed(sections)).total() + counted, new.total())


def judge(
    new: list[Error], caused: list[Error], now: State, said: tuple[str, str], exact: bool
) -> Verdict:
    """`new` came with this edit, `caused` with this session; `said` is the edit's text, then the
    rest of the turn's. Unless `exact`, the checker stopped early, and may lack true errors."""
    at_once, whole = reports.sections(said[0]), reports.sections("\n".join(said))
    news = [it for it in whole if it.topic == "news"]
    standing = [it for it in whole if it.topic == "standing"]
    expected = _places(new)
    verdict = Verdict(
        told_at_once=_covered(expected, [it for it in at_once if it.topic == "news"]),
        told_by_end=max(
            _covered(expected, news),
            _covered(expected, standing),
            (expected & (_listed(news) | _listed(standing))).total(),
        ),
    )
    verdict.object_to(len(standing) - 1, "the end of the turn was held up twice")
    if not exact:
        return verdict
    counted = [it for it in whole if it.topic == "counted"]
    ours = _places(caused)
    for sections, allowed in ((news, expected), (standing, ours), (counted, ours)):
        extra = _listed(sections) - allowed
        repeated = extra & ours
        old = (extra - repeated) & (_places(now.errors) - ours)
        for name, places in (
            ("repeated", repeated),
            ("old", old),
            ("false", extra - repeated - old),
        ):
            verdict.object_to(places.total(), f"{name}: {_named(places)}")
        excess = sum(it.errors for it in sections) - extra.total() - allowed.total()
        verdict.object_to(excess, f"a total is {excess} too high")
    return verdict


def judge_silence(said: str, may_fix: bool) -> Verdict:
    """After a harmless edit or a revert nothing is news, whatever the checker got to."""
    verdict = Verdict()
    for section in reports.sections(said):
        if section.topic != "counted" or may_fix:
            count = section.errors + section.warnings
            verdict.object_to(count, f"{count} told as {section.topic}, though nothing is new")
    verdict.object_to(reports.says_fixed(said) and not may_fix, "nothing was fixed")
    return verdict
