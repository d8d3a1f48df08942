#!/usr/bin/env python3
"""Runs a real coding-agent CLI against a scripted model and reports what reached the model.

    drive.py --harness NAME --home DIR --project DIR --script steps.json [-- HARNESS_ARGS]

The script is a JSON list. Paths are relative to the project. Each step is one model turn:

    {"read": PATH}
    {"write": PATH, "content": TEXT}
    {"edit": PATH, "old": TEXT, "new": TEXT}
    {"shell": COMMAND}                          on Codex, "workdir" is optional
    {"patch": TEXT}                             a whole apply_patch envelope
    {"parallel": [STEP, ...]}                   several calls in one turn
    {"subagent": [STEP, ...]}                   at most once; Claude Code and Codex
    {"tool": NAME, "input": OBJECT_OR_TEXT}     a native call, untranslated ("namespace" optional)
    {"say": TEXT}                               try to end the turn; goes on if a Stop hook blocks

With "first": COMMAND in a step, the model thinks until that shell command has ended. It runs in
the project, outside the harness, so no hook fires for it.

The report has `start` (the opening request), `steps` (for each step, the `texts` that were new in
the next request, and the same joined as `text`; null if that request never came), `after` (later
requests, as after a blocked Stop), `subagent` (those three again), and the harness's `exit_code`,
`stdout` and `stderr`.

The harness gets a clean environment (PATH, HOME, a dummy key, and whatever --env adds), and the
hook settings in --home stay as they are. Codex wants a --home outside the temporary directory.
Where `unshare` works, all of it runs in a network namespace that has only loopback; the report's
`isolated` says whether it did.

Codex runs in its workspace-write sandbox unless HARNESS_ARGS choose another. Its commands run in a
login shell, whose profile may replace PATH; `-- -c allow_login_shell=false` keeps yours.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

from harnesses import HARNESSES
from protocols import Json, Text, ToolCall, Turn, texts
from run import Run
from scripted_model import Conversation, ScriptedModel


def _turn(run: Run, step: Json) -> Turn:
    if "say" in step:
        return str(step["say"])
    if "tool" in step:
        return [ToolCall(step["tool"], step["input"], step.get("namespace"))]
    return HARNESSES[run.harness].turn(run, step.get("parallel", [step]))


def _think(run: Run, step: Json) -> Turn:
    if command := step.get("first"):
        env, quiet = run.environment(), subprocess.DEVNULL
        subprocess.run(command, shell=True, cwd=run.project, env=env, stdout=quiet, check=False)
    return _turn(run, step)


def _launch(run: Run, url: str) -> Json:
    """Runs the harness to its end. `exit_code` is null if it had to be stopped."""
    argv, env = HARNESSES[run.harness].launch(run, url)
    # Files rather than pipes: a daemon that a hook leaves behind may hold them open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            argv,
            cwd=run.project,
            env=env | run.environment(),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        exit_code = None
        try:
            exit_code = process.wait(run.timeout)
        except subprocess.TimeoutExpired:
            process.terminate()  # An npm launcher can pass this on, unlike SIGKILL.
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
        out.seek(0)
        err.seek(0)
        stdout, stderr = (stream.read().decode(errors="replace") for stream in (out, err))
    return {"exit_code": exit_code, "stdout": stdout, "stderr": stderr}


def _seen(new: list[Text] | None) -> Json:
    if new is None:
        return {"text": None, "texts": None}
    return {"text": "\n".join(t.text for t in new), "texts": [asdict(t) for t in new]}


def _transcript(conversation: Conversation, steps: list[Json]) -> Json:
    new = iter(conversation.new_texts())
    return {
        "start": _seen(next(new, None)),
        "steps": [{"step": step, **_seen(next(new, None))} for step in steps],
        "after": [_seen(rest) for rest in new],
    }


def _play(run: Run) -> Json:
    delegated: list[Json] = next((step["subagent"] for step in run.steps if "subagent" in step), [])
    main, subagent = (
        Conversation([partial(_think, run, step) for step in steps])
        for steps in (run.steps, delegated)
    )

    def route(request: Json) -> Conversation | None:
        if not HARNESSES[run.harness].is_agent_request(request):
            return None
        has_prompt = any(run.prompt in text.text for text in texts(request))
        return subagent if delegated and not has_prompt else main

    with ScriptedModel(route) as model:
        outcome = _launch(run, model.url)
    if run.requests_file:
        Path(run.requests_file).write_text(json.dumps(main.requests + subagent.requests, indent=1))
    return {**_transcript(main, run.steps), "subagent": _transcript(subagent, delegated), **outcome}


def _unshare() -> list[str] | None:
    """A command prefix that enters a new network namespace, if this machine allows one."""
    if shutil.which("unshare"):
        for prefix in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
            probe = subprocess.run([*prefix, "true"], capture_output=True, check=False)
            if probe.returncode == 0:
                return prefix
    return None


def _loopback_up() -> None:
    siocsifflags, iff_up = 0x8914, 0x1
    with socket.socket() as sock:
        fcntl.ioctl(sock, siocsifflags, struct.pack("16sH22x", b"lo", iff_up))


def drive(run: Run) -> Json:
    """Plays the run, cut off from the network where possible, and returns the report."""
    if not shutil.which(run.harness):
        raise FileNotFoundError(f"{run.harness} is not on PATH")
    run.home, run.project = os.path.abspath(run.home), os.path.abspath(run.project)
    for step in run.steps:
        _turn(run, step)  # Rejects a malformed step before anything starts.
    os.makedirs(run.home, exist_ok=True)
    prefix = _unshare()
    if prefix is None:
        return {**_play(run), "isolated": False}
    child = [*prefix, sys.executable, "-B", os.path.abspath(__file__), "--in-namespace"]
    request = json.dumps(asdict(run)).encode()
    done = subprocess.run(child, input=request, stdout=subprocess.PIPE, check=True)
    return {**json.loads(done.stdout), "isolated": True}


def main() -> int:
    if sys.argv[1:] == ["--in-namespace"]:
        _loopback_up()
        json.dump(_play(Run(**json.load(sys.stdin))), sys.stdout)
        return 0
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--harness", required=True, choices=sorted(HARNESSES))
    parser.add_argument("--home", required=True, help="a throwaway HOME for the harness")
    parser.add_argument("--project", required=True)
    parser.add_argument("--script", required=True, type=Path)
    parser.add_argument("--prompt", default=Run.prompt)
    parser.add_argument("--model", help="gpt* edits with patches; on Codex, gpt-5.5 calls directly")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--timeout", type=float, default=Run.timeout, metavar="SECONDS")
    parser.add_argument(
        "--require-hook-trust",
        action="store_true",
        help="Codex: skip hooks that --home has not trusted, as a user's session would",
    )
    parser.add_argument("--requests-file", help="also save the raw model requests here")
    parser.add_argument("args", nargs="*", help="after --: more arguments for the harness")
    options = vars(parser.parse_args())
    options["steps"] = json.loads(options.pop("script").read_text())
    options["env"] = dict(pair.split("=", 1) for pair in options["env"])
    report = drive(Run(**options))
    print(json.dumps(report, indent=2))
    played = all(step["text"] is not None or "say" in step["step"] for step in report["steps"])
    return 0 if report["exit_code"] == 0 and played else 1


if __name__ == "__main__":
    sys.exit(main())
