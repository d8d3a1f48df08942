#!/usr/bin/env python3
"""Checks, on a real harness, something that only that harness does.

behaviours.py BEHAVIOUR HARNESS
"""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path

from harnesses import HARNESSES
from projects import PROJECTS
from protocols import Json
from trial import Place, Trial, edit, errors_in, installed, once_warm

PROJECT = PROJECTS["python"]
LIB, CALLER, BROKEN = PROJECT.lib, PROJECT.caller, PROJECT.broken
SPOIL = edit(LIB, PROJECT.good, PROJECT.bad)
MEND = edit(LIB, PROJECT.bad, PROJECT.good)
WIDEN = edit(LIB, *PROJECT.signature)
SPOILED = (LIB, PROJECT.line_of(LIB, PROJECT.good))
CALL = (CALLER, PROJECT.line_of(CALLER, "(2, 3)"))
WARM_READ = once_warm(PROJECT, {"read": LIB})
STOP: Json = {"say": "All done."}


def expect(transcript: Json, *wanted: list[Place] | None) -> None:
    """Each step was answered with exactly these errors, or for None, ended the conversation."""
    answers = [step["text"] for step in transcript["steps"] + transcript["after"]]
    seen = [None if text is None else errors_in([text]) for text in answers]
    assert seen == list(wanted), f"wanted {wanted}, saw {seen} in {_shown(transcript)}"
    assert transcript.get("exit_code", 0) == 0, _shown(transcript)


def _shown(transcript: Json) -> str:
    texts = [(step["text"] or "")[-1500:] for step in transcript["steps"] + transcript["after"]]
    return json.dumps([*texts, transcript.get("stderr", "")[-1500:]], indent=1)


def one_report_per_batch(trial: Trial) -> None:
    """The caller is broken only between two of the turn's edits, so it is never mentioned."""
    follow = edit(CALLER, "(2, 3)", "(2, 3, 4)")
    run = trial.play([WARM_READ, {"parallel": [WIDEN, SPOIL, follow]}, MEND, STOP])
    expect(run, [], [SPOILED], [], None)
    assert run["steps"][1]["text"].count("lsphook: the change was applied") == 1, _shown(run)


def subagent_answers_for_its_errors(trial: Trial) -> None:
    steps = [WARM_READ, {"subagent": [{"read": LIB}, SPOIL, STOP, MEND, STOP]}]
    if trial.run.harness == "codex":  # Its subagents run alongside their parent.
        steps += [{"tool": "wait_agent", "namespace": "collaboration", "input": {}}]
    run = trial.play([*steps, STOP])
    expect(run["subagent"], [], [SPOILED], [SPOILED], [], None)
    expect(run, *[[] for _ in steps], None)


def one_report_from_two_sets_of_hooks(trial: Trial) -> None:
    """Copilot runs a project's Claude Code hooks as well as its own."""
    trial.lsphook("install", "--harness", "claude", "--project")
    run = trial.play([WARM_READ, {"read": BROKEN}, SPOIL, STOP, STOP])
    expect(run, [], [(BROKEN, 2)], [SPOILED], [SPOILED], None)
    assert run["start"]["text"].count("lsphook definition") == 1, run["start"]["text"]

    trial.lsphook("uninstall", "--harness", "copilot")
    expect(trial.play([WARM_READ, MEND, SPOIL, MEND, STOP]), [SPOILED], [], [SPOILED], [], None)


def command_that_outlasts_its_wait(trial: Trial) -> None:
    """Copilot leaves it running. It writes only once its call is over, and no other is open."""
    gate, done = (Path(trial.run.home, name) for name in ("gate", "done"))
    os.mkfifo(gate)
    os.mkfifo(done)
    command = f"cat {gate}; echo 'late: int = None' > late.py; echo > {done}"
    slow = {"command": command, "description": "A step", "mode": "sync", "initial_wait": 30}
    late_stop = {**STOP, "first": f"echo > {gate}; cat {done}"}
    run = trial.play([WARM_READ, {"tool": "bash", "input": slow}, late_stop, STOP, STOP])
    assert "is still running after" in run["steps"][1]["text"], _shown(run)
    # Copilot answers the first stop itself, with the news that the command has ended.
    expect(run, [], [], [], [("late.py", 1)], None)


def shell_patches_and_workdirs(trial: Trial) -> None:
    """Paths stay relative to the session's folder, wherever a command runs."""
    folder = Path(trial.run.project, "sub")
    folder.mkdir()
    (folder / BROKEN).write_text("fine = 1\n")
    (folder / "old.py").write_text("old: int = ''\n")

    def add(name: str, then: str) -> Json:
        patch = f"*** Begin Patch\n*** Add File: {name}\n+v: int = ''\n*** End Patch"
        return {"shell": f"cd sub && apply_patch <<'EOF'\n{patch}\nEOF{then}"}

    trial.run.args = ["-c", "allow_login_shell=false"]  # A login shell loses `apply_patch`.
    reads = [{"shell": f"cat {name}", "workdir": "sub"} for name in (BROKEN, "old.py")]
    cleanup = {"shell": "rm sub/a.py sub/b.py"}
    run = trial.play([WARM_READ, *reads, add("a.py", ""), add("b.py", "\ntrue"), cleanup, STOP])
    expect(run, [], [], [("sub/old.py", 1)], [("sub/a.py", 1)], [("sub/b.py", 1)], [], None)


def second_turn_for_standing_errors(trial: Trial) -> None:
    """OpenCode's plugin cannot hold a turn open, so it starts another."""
    trial.run.args = ["--attach"]
    expect(trial.play([WARM_READ, SPOIL, STOP, MEND, STOP]), [], [SPOILED], [SPOILED], [], None)


def lint_command(trial: Trial) -> None:
    """Aider goes back to the model only while the lint command has errors to tell."""
    swap = {"parallel": [MEND, WIDEN]}
    undo = edit(LIB, *reversed(PROJECT.signature))
    run = trial.play([once_warm(PROJECT, SPOIL), swap, undo])
    # Aider moves a reminder to its newest message, which makes the one before look new again.
    for step in run["steps"]:
        step["text"] = step["texts"] and step["texts"][-1]["text"]
    expect(run, [SPOILED], [CALL], None)


BEHAVIOURS: dict[str, Callable[[Trial], None]] = {
    behaviour.__name__: behaviour
    for behaviour in (
        one_report_per_batch,
        subagent_answers_for_its_errors,
        one_report_from_two_sets_of_hooks,
        command_that_outlasts_its_wait,
        shell_patches_and_workdirs,
        second_turn_for_standing_errors,
        lint_command,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("behaviour", choices=list(BEHAVIOURS))
    parser.add_argument("harness", choices=list(HARNESSES))
    options = parser.parse_args()
    with installed(options.harness, PROJECT, patient=True) as trial:
        BEHAVIOURS[options.behaviour](trial)


if __name__ == "__main__":
    main()
