"""Steps as `apply_patch` envelopes."""

from __future__ import annotations

from pathlib import Path

from protocols import Json
from run import Run


def envelope(run: Run, step: Json) -> str | None:
    """None for a step that writes no file."""
    match step:
        case {"write": path, "content": content}:
            body = f"*** Add File: {path}\n{_lines('+', content)}"
        case {"edit": path, "old": old, "new": new}:
            old, new = _whole_lines(Path(run.path(path)), old, new)
            body = f"*** Update File: {path}\n@@\n{_lines('-', old)}{_lines('+', new)}"
        case {"patch": patch}:
            return str(patch)
        case _:
            return None
    return f"*** Begin Patch\n{body}*** End Patch\n"


def _whole_lines(file: Path, old: str, new: str) -> tuple[str, str]:
    """Widens a replacement to the lines around it, since a patch cannot change less."""
    text = file.read_text(errors="replace") if file.is_file() else ""
    before, found, after = text.partition(old)
    if not found:
        return old, new
    head = before.rpartition("\n")[2]
    at_line_end = old.endswith("\n") and (new.endswith("\n") or not head + new)
    tail = "" if at_line_end else "".join(after.partition("\n")[:2])
    return head + old + tail, head + new + tail


def _lines(sign: str, text: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    return "".join(f"{sign}{line}\n" for line in lines)
