"""What the kernel says of a process and its descendants."""

import contextlib
import os
from pathlib import Path


def family(pid: int) -> list[int]:
    children = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                children += (task / "children").read_text().split()
    return [pid, *(it for child in children for it in family(int(child)))]


def _read(pid: int, name: str) -> str:
    """Nothing, of a process that has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def cpu_ms(pid: int) -> float:
    """Of the whole family, with the members that have ended and were waited for."""
    fields = (_read(it, "stat").rpartition(")")[2].split()[11:15] for it in family(pid))
    return sum(int(ticks) for four in fields for ticks in four) * 1000 / os.sysconf("SC_CLK_TCK")


def resident_bytes(pids: list[int]) -> int:
    pages = (int(field) for pid in pids for field in _read(pid, "statm").split()[1:2])
    return sum(pages) * os.sysconf("SC_PAGE_SIZE")


def servers_bytes(broker: int) -> int:
    """The resident memory of all that a broker has started."""
    return resident_bytes(family(broker)[1:])


def command_line(pid: int) -> list[str]:
    return _read(pid, "cmdline").split("\0")


def folder(pid: int) -> Path | None:
    try:
        return Path(f"/proc/{pid}/cwd").readlink()
    except OSError:
        return None
