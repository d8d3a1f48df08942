"""Plays Claude Code: makes tool calls, and runs each installed hook that they fire, as it would."""

import json
import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bench.options import Json
from bench.sandbox import Ran, Sandbox


@dataclass(frozen=True)
class Call:
    tool: str
    input: Json
    # Does the tool's work, and gives its response.
    perform: Callable[[], Json]


@dataclass
class Heard:
    """What the hooks told the model, and each one's time from its start to its exit."""

    texts: list[str] = field(default_factory=list)
    times: list[tuple[str, float]] = field(default_factory=list)

    def __add__(self, other: "Heard") -> "Heard":
        return Heard(self.texts + other.texts, self.times + other.times)

    @property
    def ms(self) -> float:
        return sum(ms for _, ms in self.times)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


class Agent:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._session = str(uuid.uuid4())
        self._calls = 0
        # Give each hook a variable whose value no other has.
        self.changes_environment = False

    def start(self) -> Heard:
        return self._fire("SessionStart", {"source": "startup"})

    def prompt(self) -> Heard:
        return self._fire("UserPromptSubmit", {"prompt": "Go on."})

    def stop(self, again: bool = False) -> Heard:
        return self._fire("Stop", {"stop_hook_active": again, "background_tasks": []})

    def end(self) -> Heard:
        return self._fire("SessionEnd", {"reason": "other"})

    def use(self, *calls: Call) -> Heard:
        """The tool calls of one model turn."""
        heard, batch = Heard(), []
        for call in calls:
            self._calls += 1
            use = {"tool_name": call.tool, "tool_input": call.input}
            use["tool_use_id"] = f"toolu_{self._calls}"
            heard += self._fire("PreToolUse", use)
            heard += self._fire("PostToolUse", {**use, "tool_response": call.perform()})
            batch.append({**use, "tool_response": "Done."})
        return heard + self._fire("PostToolBatch", {"tool_calls": batch})

    def write(self, name: str, text: str) -> Call:
        """An Edit of the lines that differ, or a Write of a new file."""
        path = self.sandbox.root / name
        old = path.read_text() if path.exists() else None
        if old is None:
            tool, given = "Write", {"content": text}
        else:
            before, after = old.splitlines(True), text.splitlines(True)
            head, tail = common_ends(before, after)
            # An Edit quotes some lines around its change.
            head, tail = max(head - 2, 0), max(tail - 2, 0)
            quoted = ["".join(lines[head : len(lines) - tail]) for lines in (before, after)]
            tool, given = "Edit", {"old_string": quoted[0], "new_string": quoted[1]}

        def perform() -> Json:
            path.write_text(text)
            created = {"type": "create"} if old is None else {}
            return {"filePath": str(path), "originalFile": old, "userModified": False, **created}

        return Call(tool, {"file_path": str(path), **given}, perform)

    def read(self, name: str) -> Call:
        path = self.sandbox.root / name
        response = {"type": "text", "file": {"filePath": str(path), "content": path.read_text()}}
        return Call("Read", {"file_path": str(path)}, lambda: response)

    def shell(self, command: str) -> Call:
        def perform() -> Json:
            ran = self.sandbox.must("/bin/sh", "-c", command)
            return {"stdout": ran.out, "stderr": ran.err, "interrupted": False}

        return Call("Bash", {"command": command}, perform)

    def run_as_hook(self, command: str, payload: Json) -> Ran:
        root = str(self.sandbox.root)
        transcripts = self.sandbox.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", root)
        common = {"session_id": self._session, "cwd": root}
        common["transcript_path"] = str(transcripts / f"{self._session}.jsonl")
        env = {
            "AI_AGENT": "claude-code_2-1-358_harness",
            "CLAUDE_CODE_SESSION_ID": self._session,
            "CLAUDE_PROJECT_DIR": root,
        }
        if self.changes_environment:
            env["REQUEST_ID"] = str(uuid.uuid4())
        return self.sandbox.run(["/bin/sh", "-c", command], json.dumps(common | payload), env)

    def time_true(self) -> float:
        """Starts the program `true` as a hook is started. By its bare name it is a built-in."""
        return self.run_as_hook("/usr/bin/true", {}).ms

    def _fire(self, event: str, payload: Json) -> Heard:
        heard, tool = Heard(), payload.get("tool_name", "")
        for group in self.sandbox.hooks.get(event, []):
            for hook in group["hooks"] if re.search(group.get("matcher", ""), tool) else []:
                ran = self.run_as_hook(hook["command"], {"hook_event_name": event, **payload})
                if ran.code != 0:
                    raise RuntimeError(f"{event} exited with {ran.code}: {ran.err}")
                heard.times.append((f"{event} {tool}".strip(), ran.ms))
                answer = json.loads(ran.out or "{}")
                context = answer.get("hookSpecificOutput", {}).get("additionalContext")
                heard.texts += filter(None, [context, answer.get("reason")])
        return heard


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many lines the two share at their start, and then at their end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    tail = next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
    return head, tail
