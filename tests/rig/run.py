"""One session to play."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from protocols import Json


@dataclass
class Run:
    """Plain JSON types only, since it is handed to a child process."""

    harness: str
    home: str
    project: str
    steps: list[Json]
    prompt: str = "Carry out the task."
    model: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    args: list[str] = field(default_factory=list)
    timeout: float = 120
    require_hook_trust: bool = False
    requests_file: str | None = None

    def environment(self) -> dict[str, str]:
        """All that the harness inherits."""
        base = {"PATH": os.environ["PATH"], "HOME": self.home}
        return {**base, "LANG": "C.UTF-8", "SHELL": "/bin/bash", **self.env}

    def path(self, name: str) -> str:
        return os.path.join(self.project, name)

    def uses_gpt(self) -> bool:
        """Most harnesses give these models a patch tool in place of the editing tools."""
        return (self.model or "").startswith("gpt")
