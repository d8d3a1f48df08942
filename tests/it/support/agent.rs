//! Plays a harness. Each action fires the hooks that the real one fires, in its order, around a
//! real change on disk, and returns what the model was told. Every hook must exit 0 with output
//! that the harness accepts.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::payloads::{Effect, Tool};
use super::{Change, Claude, Codex, Droid, Harness, Output, Sandbox, Text, binary, run};

#[derive(Clone)]
pub struct Agent<'s> {
    sandbox: &'s Sandbox,
    pub harness: Harness,
    pub session: String,
    subagent: Option<String>,
    /// Where the session started. Paths are relative to it.
    folder: PathBuf,
    environment: Vec<(String, PathBuf)>,
    /// Claude Code ends each model turn with `PostToolBatch`.
    ends_batches: bool,
    /// The calls so far, inside [`Self::batch`].
    batch: Option<Arc<Mutex<Vec<Value>>>>,
    record: Option<&'s Mutex<Vec<Fired>>>,
}

/// One run of a hook.
pub struct Fired {
    pub hook: String,
    pub took: Duration,
    pub code: i32,
    /// The harness accepts what it printed.
    pub valid: bool,
}

/// Setting up, and the life of a session.
impl<'s> Agent<'s> {
    pub(super) fn new(sandbox: &'s Sandbox, harness: Harness) -> Self {
        Self {
            sandbox,
            harness,
            session: unique("session"),
            subagent: None,
            folder: sandbox.project.clone(),
            environment: Vec::new(),
            ends_batches: harness == Claude,
            batch: None,
            record: None,
        }
    }

    pub fn in_folder(self, folder: impl AsRef<Path>) -> Self {
        Self { folder: self.sandbox.path(folder), ..self }
    }

    /// A variable for this agent's hooks and shell alone.
    pub fn with_env(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.environment.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Notes each hook here, and goes on after one that fails.
    pub fn recorded_in(self, record: &'s Mutex<Vec<Fired>>) -> Self {
        Self { record: Some(record), ..self }
    }

    /// A version of Claude Code that has no `PostToolBatch`.
    pub fn without_batches(self) -> Self {
        Self { ends_batches: false, ..self }
    }

    /// Starts the session, and waits until its servers are warm.
    #[track_caller]
    pub fn started(self) -> Self {
        self.start();
        self.settle();
        self
    }

    #[track_caller]
    pub fn start(&self) -> Text {
        self.hook("session-start", "SessionStart", json!({"source": "startup"}))
    }

    #[track_caller]
    pub fn resume(&self) -> Text {
        self.hook("session-start", "SessionStart", json!({"source": "resume"}))
    }

    #[track_caller]
    pub fn compact(&mut self) -> Text {
        let mut fields = json!({"source": "compact"});
        if self.harness == Droid {
            self.resume();
            fields["previous_session_id"] = json!(self.session);
            self.session = unique("session");
        }
        self.hook("session-start", "SessionStart", fields)
    }

    #[track_caller]
    pub fn clear(&mut self) -> Text {
        self.hook("session-end", "SessionEnd", json!({"reason": "clear"})).assert_silent();
        self.session = unique("session");
        self.hook("session-start", "SessionStart", json!({"source": "clear"}))
    }

    /// Starts a subagent.
    #[track_caller]
    pub fn subagent(&self) -> Self {
        if self.harness == Droid {
            let child = Self { session: unique("session"), ..self.clone() };
            let fields = json!({"source": "startup", "calling_session_id": self.session});
            child.hook("session-start", "SessionStart", fields);
            return child;
        }
        let child = Self { subagent: Some(unique("agent")), ..self.clone() };
        child.hook("session-start", "SubagentStart", json!({}));
        child
    }

    /// The turn is about to end. Any text continues it.
    #[track_caller]
    pub fn stop(&self) -> Text {
        self.stop_hook(false)
    }

    /// The same, in a turn that a stop hook has already continued.
    #[track_caller]
    pub fn stop_again(&self) -> Text {
        self.stop_hook(true)
    }

    #[track_caller]
    pub fn end(&self) {
        self.hook("session-end", "SessionEnd", json!({"reason": "other"})).assert_silent();
    }
}

/// Tool calls.
impl Agent<'_> {
    #[track_caller]
    pub fn read(&self, path: &str) -> Text {
        if self.harness == Codex {
            return self.shell(&format!("cat {}", shlex::try_quote(path).unwrap()));
        }
        let tool = self.harness.read(&self.path(path), &self.sandbox.read(self.path(path)));
        let call = self.call(&tool);
        self.after("on-read", "PostToolUse", call, json!({"tool_response": tool.response}))
    }

    /// Creates or overwrites a file.
    #[track_caller]
    pub fn write(&self, path: &str, text: &str) -> Text {
        if self.harness == Codex {
            return self.patch(&[Change::Add(path, text)]);
        }
        let path = self.path(path);
        let tool = self.harness.write(&path, fs::read_to_string(&path).ok().as_deref(), text);
        self.use_tool(tool, || self.sandbox.write(&path, text))
    }

    /// Replaces the first `old` in a file.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Text {
        if self.harness == Codex {
            return self.patch(&[Change::Update(path, old, new)]);
        }
        self.edit_with(path, old, new, |_| {})
    }

    /// An edit on Droid whose result holds a connected IDE's errors, each a line and a message.
    #[track_caller]
    pub fn edit_in_ide(&self, path: &str, old: &str, new: &str, errors: &[(u32, &str)]) -> Text {
        let row = |(line, message): &(u32, &str)| format!("  - Line {line}: {message} (ide)\n");
        let rows: String = errors.iter().map(row).collect();
        self.edit_with(path, old, new, |tool| {
            let mut response: Value = tool.response.as_str().unwrap().parse().unwrap();
            response["systemReminder"] = json!(format!(
                "<system-reminder>\nNew errors detected after editing {path}:\nErrors:\n{rows}</system-reminder>"
            ));
            tool.response = response.to_string().into();
        })
    }

    /// One call that changes many files, on Droid or Codex.
    #[track_caller]
    pub fn patch(&self, changes: &[Change<'_>]) -> Text {
        assert_ne!(self.harness, Claude, "Claude Code has no patch tool; use `batch`");
        let effects: Vec<_> = changes.iter().map(|change| self.effect(*change)).collect();
        self.use_tool(self.harness.patch(&self.folder, &effects), || {
            for Effect { path, moved_to, after, .. } in &effects {
                if after.is_none() || moved_to.is_some() {
                    fs::remove_file(self.path(path)).unwrap();
                }
                if let Some(text) = after {
                    self.sandbox.write(self.path(moved_to.unwrap_or(path)), text);
                }
            }
        })
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn shell(&self, command: &str) -> Text {
        self.shell_as(command, || self.sh(command).assert_code(0))
    }

    /// Runs a command that must fail. Droid fires no hook after it.
    #[track_caller]
    pub fn failing_shell(&self, command: &str) -> Text {
        self.shell_as(command, || {
            let output = self.sh(command);
            assert_ne!(output.code, 0, "expected a failure of {output}");
            output
        })
    }

    /// The hooks see `command`, while `action` is what happens between them.
    #[track_caller]
    pub fn shell_as(&self, command: &str, action: impl FnOnce() -> Output) -> Text {
        let call = self.before(&self.harness.shell(command, ""));
        let output = action();
        match self.harness {
            Droid if output.code != 0 => Text::default(),
            Claude if output.code != 0 => {
                let error =
                    json!({"error": format!("Exit code {}\n{}", output.code, output.all())});
                self.after("on-write", "PostToolUseFailure", call, error)
            }
            _ => {
                let response = self.harness.shell(command, &output.all()).response;
                self.after("on-write", "PostToolUse", call, json!({"tool_response": response}))
            }
        }
    }

    /// Fires the hooks of a command left running. The test then makes its changes.
    #[track_caller]
    pub fn background(&self, command: &str) -> Text {
        let mut tool = self.harness.shell(command, "");
        match self.harness {
            Claude => {
                tool.input["run_in_background"] = json!(true);
                tool.response["backgroundTaskId"] = json!(unique("task"));
            }
            Droid => tool.input["fireAndForget"] = json!(true),
            // A command that outlasts its call has no second hook.
            Codex => {
                self.before(&tool);
                return Text::default();
            }
        }
        self.use_tool(tool, || {})
    }

    /// A call that changes and reads nothing: the next chance to be told something.
    #[track_caller]
    pub fn next_hook(&self) -> Text {
        self.shell("true")
    }

    /// The next hook, once the broker has finished all its checks.
    #[track_caller]
    pub fn later(&self) -> Text {
        self.settle();
        self.next_hook()
    }

    /// Makes `calls` in one model turn of Claude Code. Returns what the batch's end says.
    #[track_caller]
    pub fn batch(&self, calls: impl FnOnce(&Self)) -> Text {
        let made = Arc::default();
        calls(&Self { batch: Some(Arc::clone(&made)), ..self.clone() });
        self.end_batch(made.lock().unwrap().clone())
    }

    /// Runs a script in the agent's shell, with no hooks.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Output {
        let mut shell = self.command("/bin/sh");
        match self.harness {
            Droid => &mut shell,
            Codex => shell
                .env("CODEX_SESSION_ID", &self.session)
                .env("CODEX_THREAD_ID", self.subagent.as_ref().unwrap_or(&self.session)),
            Claude => shell.env("CLAUDE_CODE_SESSION_ID", &self.session).env("CLAUDECODE", "1"),
        };
        run(shell.args(["-c", script]), "")
    }
}

/// The hooks themselves.
impl Agent<'_> {
    /// Fires one hook, with `fields` added to those that every payload has.
    #[track_caller]
    pub fn hook(&self, name: &str, event: &str, fields: Value) -> Text {
        let (payload, started) = (self.payload(event, fields).to_string(), Instant::now());
        let output = self.hook_with_input(name, payload);
        let Some(record) = self.record else { return self.harness.told(event, output) };
        let (took, code, harness) = (started.elapsed(), output.code, self.harness);
        let told = std::panic::catch_unwind(|| harness.told(event, output));
        record.lock().unwrap().push(Fired { hook: name.into(), took, code, valid: told.is_ok() });
        told.unwrap_or_default()
    }

    /// Runs a hook as the harness does, on any input, and checks nothing.
    #[track_caller]
    pub fn hook_with_input(&self, name: &str, input: impl AsRef<[u8]>) -> Output {
        let mut hook = self.command(binary(name));
        let release = if self.ends_batches { "2-1-358" } else { "2-1-100" };
        match self.harness {
            Droid => hook
                .envs(
                    ["DROID", "FACTORY", "CLAUDE"]
                        .map(|it| (format!("{it}_PROJECT_DIR"), &self.folder)),
                )
                .env("session_id", &self.session),
            Codex => &mut hook,
            Claude => hook
                .env("AI_AGENT", format!("claude-code_{release}_harness"))
                .env("CLAUDE_PROJECT_DIR", &self.folder)
                .env("CLAUDE_CODE_SESSION_ID", &self.session)
                .env("CLAUDECODE", "1"),
        };
        run(hook.args(["--harness", self.harness.name()]), input)
    }

    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let (transcripts, own) = match self.harness {
            Droid => (".factory/sessions/project", json!({"permission_mode": "auto-high"})),
            Codex => (".codex/sessions/2026/01/01", json!({"turn_id": "turn", "model": "gpt"})),
            Claude => (".claude/projects/project", json!({"prompt_id": "prompt"})),
        };
        let mut payload = json!({
            "session_id": self.session,
            "transcript_path": self.sandbox.home.join(format!("{transcripts}/{}.jsonl", self.session)),
            "cwd": self.folder,
            "hook_event_name": event,
        });
        if let Some(id) = &self.subagent {
            payload = merged(payload, json!({"agent_id": id, "agent_type": "general-purpose"}));
        }
        merged(merged(payload, own), fields)
    }

    #[track_caller]
    fn settle(&self) {
        run(self.command(binary("lsphook")).args(["status", "--wait"]), "").ok();
    }

    #[track_caller]
    fn stop_hook(&self, repeated: bool) -> Text {
        let event = if self.subagent.is_some() { "SubagentStop" } else { "Stop" };
        self.hook("on-stop", event, json!({"stop_hook_active": repeated}))
    }

    #[track_caller]
    fn edit_with(&self, path: &str, old: &str, new: &str, adjust: impl FnOnce(&mut Tool)) -> Text {
        let Effect { before, after, .. } = self.effect(Change::Update(path, old, new));
        let mut tool = self.harness.edit(&self.path(path), &before.unwrap(), old, new);
        adjust(&mut tool);
        self.use_tool(tool, || self.sandbox.write(self.path(path), after.unwrap()))
    }

    #[track_caller]
    fn use_tool(&self, tool: Tool, action: impl FnOnce()) -> Text {
        let call = self.before(&tool);
        action();
        self.after("on-write", "PostToolUse", call, json!({"tool_response": tool.response}))
    }

    #[track_caller]
    fn before(&self, tool: &Tool) -> Value {
        let call = self.call(tool);
        self.hook("on-write", "PreToolUse", call.clone()).assert_silent();
        call
    }

    #[track_caller]
    fn after(&self, hook: &str, event: &str, call: Value, outcome: Value) -> Text {
        let told = self.hook(hook, event, merged(call.clone(), outcome));
        let call = merged(call, json!({"tool_response": "Done."}));
        match &self.batch {
            Some(calls) => {
                calls.lock().unwrap().push(call);
                told
            }
            None => told.and(self.end_batch(vec![call])),
        }
    }

    #[track_caller]
    fn end_batch(&self, calls: Vec<Value>) -> Text {
        if !self.ends_batches {
            return Text::default();
        }
        self.hook("on-write", "PostToolBatch", json!({"tool_calls": calls}))
    }

    fn call(&self, tool: &Tool) -> Value {
        let mut call = json!({"tool_name": tool.name, "tool_input": tool.input});
        if self.harness != Droid {
            call["tool_use_id"] = json!(unique("call"));
        }
        call
    }

    #[track_caller]
    fn effect<'a>(&self, change: Change<'a>) -> Effect<'a> {
        let text = |path| Some(self.sandbox.read(self.path(path)));
        let (path, moved_to, before, after) = match change {
            Change::Add(path, new) => (path, None, None, Some(new.to_owned())),
            Change::Update(path, old, new) => {
                let after = text(path).filter(|text| text.contains(old));
                assert!(after.is_some(), "{path} does not hold {old:?}");
                (path, None, text(path), after.map(|text| text.replacen(old, new, 1)))
            }
            Change::Move(path, target) => (path, Some(target), text(path), text(path)),
            Change::Delete(path) => (path, None, text(path), None),
        };
        Effect { path, moved_to, before, after }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.sandbox.path(self.folder.join(path))
    }

    fn command(&self, program: impl AsRef<Path>) -> std::process::Command {
        let mut command = self.sandbox.command(program);
        command.current_dir(&self.folder).envs(self.environment.iter().cloned());
        command
    }
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn unique(kind: &str) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("{kind}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
