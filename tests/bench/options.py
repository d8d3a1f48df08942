"""What one run was asked for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = Any

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("LSPHOOK_TOOLS") or Path.home() / ".cache/lsphook-tools")
CACHE = Path(os.environ.get("LSPHOOK_BENCH") or Path.home() / ".cache/lsphook-bench")

# What a model leaves between two tool calls, in seconds.
PAUSE = 1.0


@dataclass(frozen=True)
class Options:
    binaries: Path
    seed: int
    # Raise the hooks' budgets, so that a busy machine cannot make an answer late.
    generous: bool
