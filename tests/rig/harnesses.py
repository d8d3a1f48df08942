"""All that differs between harnesses: how each is pointed at the scripted model with no account,
and what it calls its tools. To add one, subclass Harness and list it in HARNESSES."""

from __future__ import annotations

import json
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from patches import envelope
from protocols import Json, ToolCall, Turn, offers_tools
from run import Run

DUMMY_KEY = "dummy-key"
SUBAGENT_PROMPT = "Carry out the delegated part."

Launch = tuple[list[str], dict[str, str]]


class Harness(ABC):
    @abstractmethod
    def launch(self, run: Run, url: str) -> Launch:
        """The command line and the variables that point it at the model at `url`."""

    def call(self, run: Run, step: Json) -> ToolCall | None:
        """The native call that carries out a neutral step, if there is one."""
        return None

    def turn(self, run: Run, steps: list[Json]) -> Turn:
        return self.calls(run, steps)

    def calls(self, run: Run, steps: list[Json]) -> list[ToolCall]:
        calls = [self.call(run, step) for step in steps]
        if None in calls:
            raise ValueError(f"not a step for {run.harness}: {steps[calls.index(None)]}")
        return [call for call in calls if call]

    def is_agent_request(self, request: Json) -> bool:
        """Harnesses also ask for titles and the like; only the agent loop offers tools."""
        return offers_tools(request)


class Claude(Harness):
    def launch(self, run: Run, url: str) -> Launch:
        argv = ["claude", "-p", run.prompt, "--permission-mode", "acceptEdits"]
        argv += ["--allowedTools", "Bash,Read,Write,Edit,NotebookEdit,Agent"]
        argv += ["--model", run.model] if run.model else []
        env = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        return argv + run.args, env

    def call(self, run: Run, step: Json) -> ToolCall | None:
        match step:
            case {"read": path}:
                return ToolCall("Read", {"file_path": run.path(path)})
            case {"write": path, "content": content}:
                return ToolCall("Write", {"file_path": run.path(path), "content": content})
            case {"edit": path, "old": old, "new": new}:
                change = {"old_string": old, "new_string": new}
                return ToolCall("Edit", {"file_path": run.path(path), **change})
            case {"shell": command}:
                return ToolCall("Bash", {"command": command})
            case {"subagent": _}:
                task = {"description": "A part", "prompt": SUBAGENT_PROMPT}
                return ToolCall("Agent", {**task, "run_in_background": False})
        return None


class Codex(Harness):
    """Current models reach their tools through JavaScript ("code mode"); older ones directly."""

    DIRECT_TOOL_MODELS = ("gpt-5.5",)

    def launch(self, run: Run, url: str) -> Launch:
        provider = f'{{name="scripted", base_url="{url}/v1", env_key="SCRIPTED_API_KEY"}}'
        argv = ["codex", "exec", "--skip-git-repo-check"]
        argv += ["-c", "analytics.enabled=false"]  # Offline, its flush delays exit by seconds.
        argv += ["-c", 'model_provider="scripted"', "-c", f"model_providers.scripted={provider}"]
        argv += ["--model", run.model] if run.model else []
        argv += [] if run.require_hook_trust else ["--dangerously-bypass-hook-trust"]
        if not any(a == "-s" or "sandbox" in a or "permissions" in a for a in run.args):
            argv += ["--sandbox", "workspace-write"]
        return [*argv, *run.args, run.prompt], {"SCRIPTED_API_KEY": DUMMY_KEY}

    def turn(self, run: Run, steps: list[Json]) -> Turn:
        calls = self.calls(run, steps)
        if run.model in self.DIRECT_TOOL_MODELS or any(call.namespace for call in calls):
            return calls
        pending = ", ".join(f"tools.{call.name}({json.dumps(call.input)})" for call in calls)
        script = f"for (const r of await Promise.all([{pending}])) text(r?.output ?? r);"
        return [ToolCall("exec", '// @exec: {"yield_time_ms": 120000}\n' + script)]

    def call(self, run: Run, step: Json) -> ToolCall | None:
        if patch := envelope(run, step):
            return ToolCall("apply_patch", patch)
        match step:
            case {"read": path}:
                return self.call(run, {"shell": f"sed -n '1,200p' {shlex.quote(path)}"})
            case {"shell": command, "workdir": folder}:
                return ToolCall("exec_command", {"cmd": command, "workdir": run.path(folder)})
            case {"shell": command}:
                return ToolCall("exec_command", {"cmd": command})
            case {"subagent": _}:
                task = {"task_name": "part", "message": SUBAGENT_PROMPT, "fork_turns": "none"}
                return ToolCall("spawn_agent", task, "collaboration")
        return None


class Droid(Harness):
    """Takes custom models from a settings file only. Its subagents need an account."""

    def launch(self, run: Run, url: str) -> Launch:
        model = {
            "model": run.model or "scripted",
            "displayName": "scripted",
            "provider": "openai" if run.uses_gpt() else "anthropic",
            "baseUrl": f"{url}/v1" if run.uses_gpt() else url,
            "apiKey": DUMMY_KEY,
        }
        settings = Path(run.home, "droid-scripted-model.json")
        settings.write_text(json.dumps({"customModels": [model], "cloudSessionSync": False}))
        argv = ["droid", "exec", "--settings", str(settings), "--model", "custom:scripted-0"]
        return [*argv, "--auto", "high", *run.args, run.prompt], {}

    def call(self, run: Run, step: Json) -> ToolCall | None:
        if run.uses_gpt() and (patch := envelope(run, step)):
            return ToolCall("ApplyPatch", patch)
        match step:
            case {"read": path}:
                return ToolCall("Read", {"file_path": run.path(path)})
            case {"write": path, "content": content}:
                return ToolCall("Create", {"file_path": run.path(path), "content": content})
            case {"edit": path, "old": old, "new": new}:
                change = {"old_str": old, "new_str": new}
                return ToolCall("Edit", {"file_path": run.path(path), **change})
            case {"shell": command}:
                risk = {"riskLevel": "low", "riskLevelReason": "Part of a test script."}
                return ToolCall("Execute", {"summary": "Run a step", "command": command, **risk})
        return None


class Gemini(Harness):
    """Takes its way of signing in from the user's settings, so the run adds it there."""

    def launch(self, run: Run, url: str) -> Launch:
        file = Path(run.home, ".gemini/settings.json")
        file.parent.mkdir(exist_ok=True)
        settings = json.loads(file.read_text()) if file.exists() else {}
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        file.write_text(json.dumps(settings, indent=2))
        env = {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": DUMMY_KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        argv = ["gemini", "--yolo", "--model", run.model or "gemini-2.5-pro"]
        return [*argv, *run.args, "--prompt", run.prompt], env

    def call(self, run: Run, step: Json) -> ToolCall | None:
        match step:
            case {"read": path}:
                return ToolCall("read_file", {"file_path": path})
            case {"write": path, "content": content}:
                return ToolCall("write_file", {"file_path": path, "content": content})
            case {"edit": path, "old": old, "new": new}:
                change = {"instruction": "Change it.", "old_string": old, "new_string": new}
                return ToolCall("replace", {"file_path": path, **change})
            case {"shell": command}:
                return ToolCall("run_shell_command", {"command": command, "description": "A step"})
        return None


class Copilot(Harness):
    def launch(self, run: Run, url: str) -> Launch:
        env = {
            "COPILOT_PROVIDER_TYPE": "openai" if run.uses_gpt() else "anthropic",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1" if run.uses_gpt() else url,
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": run.model or "claude-sonnet-4.5",
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",
        }
        env |= {"COPILOT_PROVIDER_WIRE_API": "responses"} if run.uses_gpt() else {}
        return ["copilot", "--allow-all", *run.args, "--prompt", run.prompt], env

    def call(self, run: Run, step: Json) -> ToolCall | None:
        if run.uses_gpt() and (patch := envelope(run, step)):
            return ToolCall("apply_patch", patch)
        match step:
            case {"read": path}:
                return ToolCall("view", {"path": run.path(path)})
            case {"write": path, "content": content}:
                return ToolCall("create", {"path": run.path(path), "file_text": content})
            case {"edit": path, "old": old, "new": new}:
                return ToolCall("edit", {"path": run.path(path), "old_str": old, "new_str": new})
            case {"shell": command}:
                return ToolCall("bash", {"command": command, "description": "A step"})
        return None


class OpenCode(Harness):
    """With the one argument `--attach`, it outlives its first turn, as its terminal UI does."""

    def launch(self, run: Run, url: str) -> Launch:
        provider = "openai" if run.uses_gpt() else "anthropic"
        model = run.model or "scripted"
        options = {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY}
        config = {
            "provider": {provider: {"options": options, "models": {model: {}}}},
            "model": f"{provider}/{model}",
            "permission": "allow",
            "snapshot": False,
        }
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "true",
            "OPENCODE_DISABLE_AUTOUPDATE": "true",
            # It fetches its plugin kit before it loads any plugin, and retries for over a minute.
            "npm_config_offline": "true",
        }
        if run.args == ["--attach"]:
            return [sys.executable, str(Path(__file__).with_name("attach.py")), run.prompt], env
        return ["opencode", "run", *run.args, run.prompt], env

    def call(self, run: Run, step: Json) -> ToolCall | None:
        if run.uses_gpt() and (patch := envelope(run, step)):
            return ToolCall("apply_patch", {"patchText": patch})
        match step:
            case {"read": path}:
                return ToolCall("read", {"filePath": run.path(path)})
            case {"write": path, "content": content}:
                return ToolCall("write", {"filePath": run.path(path), "content": content})
            case {"edit": path, "old": old, "new": new}:
                change = {"oldString": old, "newString": new}
                return ToolCall("edit", {"filePath": run.path(path), **change})
            case {"shell": command}:
                return ToolCall("bash", {"command": command, "description": "A step"})
        return None


class Cline(Harness):
    """Takes a provider's address only from what `cline auth` saves."""

    def launch(self, run: Run, url: str) -> Launch:
        env = {"CLINE_SESSION_BACKEND_MODE": "local", "CLINE_NO_AUTO_UPDATE": "1"}
        provider = ["--provider", "openai", "--apikey", DUMMY_KEY, "--baseurl", f"{url}/v1"]
        auth = ["cline", "auth", *provider, "--modelid", run.model or "scripted"]
        subprocess.run(auth, env=run.environment() | env, check=True, stdout=subprocess.DEVNULL)
        return ["cline", "--act", "--auto-approve", "true", *run.args, run.prompt], env

    def call(self, run: Run, step: Json) -> ToolCall | None:
        match step:
            case {"read": path}:
                return ToolCall("read_files", {"files": [{"path": run.path(path)}]})
            case {"write": path, "content": content}:
                return ToolCall("editor", {"path": run.path(path), "new_text": content})
            case {"edit": path, "old": old, "new": new}:
                change = {"old_text": old, "new_text": new}
                return ToolCall("editor", {"path": run.path(path), **change})
            case {"shell": command}:
                return ToolCall("run_commands", {"commands": [command]})
        return None


class Aider(Harness):
    """Has no tools: the model's reply holds its edits, and only a lint error gets an answer."""

    def launch(self, run: Run, url: str) -> Launch:
        argv = ["aider", "--model", "anthropic/scripted", "--edit-format", "diff", "--yes-always"]
        switched_off = ["auto-commits", "gitignore", "check-update", "analytics", "pretty"]
        argv += [f"--no-{name}" for name in [*switched_off, "show-model-warnings"]]
        argv += ["--map-tokens", "0", *run.args, "--message", run.prompt]
        files = sorted({s["edit"] for step in run.steps for s in step.get("parallel", [step])})
        env = {
            "ANTHROPIC_API_BASE": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        return argv + files, env

    def turn(self, run: Run, steps: list[Json]) -> Turn:
        block = "{edit}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"
        return "\n".join(block.format_map(step) for step in steps)

    def is_agent_request(self, request: Json) -> bool:
        return "SEARCH/REPLACE" in json.dumps(request.get("system"))


HARNESSES: dict[str, Harness] = {
    harness.__name__.lower(): harness()
    for harness in (Droid, Codex, Claude, Gemini, Copilot, OpenCode, Cline, Aider)
}
