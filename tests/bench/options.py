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
class Sizes:
    """How much each part does. `--size NAME=N` sets one."""

    # Of each history: its first so many steps from one release to the next.
    releases: int = 99
    files_per_turn: int = 8
    stops: int = 5
    # Of the part on cost, after one that warms up.
    turns: int = 6
    rounds: int = 30
    edits: int = 60
    breaking_edits: int = 10
    confined_edits: int = 100
    symbols: int = 5
    renames: int = 50
    moves: int = 10
    # Of each: deletions, moves of a symbol, and changed signatures.
    restructurings: int = 20
    # How many of a project's refactorings are followed by its own tests.
    tested: int = 120
    trees: int = 10
    session_edits: int = 10_000


@dataclass(frozen=True)
class Options:
    binaries: Path
    seed: int
    # Raise the hooks' budgets, so that a busy machine cannot make an answer late.
    generous: bool
    sizes: Sizes
