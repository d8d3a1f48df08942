//! Plays a harness. Each action fires the hooks that the real one fires, in its order, around a
//! real change on disk, and returns what the model was told. Every hook must exit 0 with output
//! that the harness accepts.

mod calls;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Claude, Codex, Droid, Harness, Output, Sandbox, Text, binary, run};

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
