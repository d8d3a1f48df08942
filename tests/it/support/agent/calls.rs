//! Tool calls: the hooks before and after each, around a real change on disk.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Agent, merged, unique};
use crate::support::payloads::{Effect, Tool};
use crate::support::{Change, Claude, Codex, Droid, Output, Text, run};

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

    /// Like [`Self::edit`], where `write` puts the new text on disk in its own way.
    #[track_caller]
    pub fn edit_as(&self, path: &str, old: &str, new: &str, write: impl FnOnce()) -> Text {
        let before = self.sandbox.read(self.path(path));
        self.use_tool(self.harness.edit(&self.path(path), &before, old, new), write)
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
}
