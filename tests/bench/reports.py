"""Reads a report as a script would: by its headings' totals and its `path:line:column:` lines."""

import re
from dataclasses import dataclass, field

Place = tuple[str, int]

_FINDING = re.compile(r"(\S+):(\d+):\d+: (error|warning): ")


@dataclass
class Section:
    # `news`; `standing`, at the end of a turn; or `counted`, which an earlier total included.
    topic: str
    errors: int
    warnings: int
    listed: list[Place] = field(default_factory=list)
    listed_warnings: list[Place] = field(default_factory=list)


def sections(text: str) -> list[Section]:
    found: list[Section] = []
    for line in text.splitlines():
        if finding := _FINDING.match(line):
            places = found[-1].listed if finding[3] == "error" else found[-1].listed_warnings
            places.append((finding[1], int(finding[2])))
        elif line.startswith("lsphook: ") and (line.endswith(":") or "unknown origin" in line):
            topic = "standing" if "still stand" in line else "news"
            topic = "counted" if "only counted" in line else topic
            found.append(Section(topic, _total("error", line), _total("warning", line)))
    return found


def _total(noun: str, heading: str) -> int:
    number = re.search(rf"(\d+) (?:new )?{noun}", heading)
    return int(number[1]) if number else 0


def says_fixed(text: str) -> bool:
    return re.search(r"\d+ earlier errors? (is|are) fixed", text) is not None


def places(text: str) -> list[Place]:
    """Every place that is named: on a line of its own, or in a list of further ones."""
    found = []
    for line in text.splitlines():
        if finding := _FINDING.match(line):
            found.append((finding[1], int(finding[2])))
        elif more := re.match(r" +and \d+ more like this, at (.*)", line):
            for file, numbers in re.findall(r"([^\s,]+):(\d+(?:,\d+)*)", more[1]):
                found += [(file, int(number)) for number in numbers.split(",")]
    return found
